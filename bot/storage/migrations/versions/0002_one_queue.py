"""Removes the queue's columns from `pulls`. The deliveries of a job that was due, queued or running are new again."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("deliveries", sa.Column("status", sa.String))
    op.execute("""
        UPDATE deliveries SET status = CASE
            WHEN handled THEN 'done'
            WHEN pull IN (SELECT id FROM pulls WHERE due IS NOT NULL OR job IS NOT NULL) THEN 'new'
            ELSE 'failed'
        END""")
    op.execute("UPDATE pulls SET lease = NULL")
    with op.batch_alter_table("deliveries") as deliveries:
        deliveries.drop_index("unhandled_deliveries")
        deliveries.drop_column("handled")
        deliveries.alter_column("status", nullable=False)
        deliveries.create_index("deliveries_by_status", ["status", "pull"])
    with op.batch_alter_table("pulls") as pulls:
        pulls.drop_index("ix_pulls_due")
        pulls.drop_index("ix_pulls_job")
        for column in ("due", "job", "queued", "failures"):
            pulls.drop_column(column)
