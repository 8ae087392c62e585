"""Creates the tables of format 1. That format made some of them on first use, so any of them may exist already."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    _table("format", {"version": sa.Integer}, {})
    _table(
        "events",
        {"run": sa.String, "seq": sa.Integer},
        {"at": sa.Double, "kind": sa.String, "task": sa.String, "data": sa.JSON},
    )
    _table("memory", {"repository": sa.String, "key": sa.String}, {"at": sa.Double, "value": sa.JSON})
    _table("objectives", {"id": sa.String}, {"state": sa.JSON})
    _table("reviews", {"repository": sa.String, "name": sa.String}, {"at": sa.Double, "state": sa.JSON})
    _table("workers", {"id": sa.String}, {"seen": sa.Double})
    _table("days", {"day": sa.String}, {"spent": sa.Double, "reserved": sa.Double})
    _table(
        "deliveries", {"id": sa.String}, {"pull": sa.String, "at": sa.Double, "trigger": sa.JSON, "handled": sa.Boolean}
    )
    _table(
        "pulls",
        {"id": sa.String},
        {"repository_id": sa.BigInteger, "repository": sa.String, "number": sa.Integer, "installation": sa.BigInteger},
        sa.Column("touched", sa.Double, nullable=False),
        sa.Column("due", sa.Double),
        sa.Column("job", sa.String),
        sa.Column("queued", sa.Double),
        sa.Column("lease", sa.String),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("summary", sa.BigInteger),
        sa.Column("state", sa.JSON),
    )
    op.create_index("ix_pulls_due", "pulls", ["due"], if_not_exists=True)
    op.create_index("ix_pulls_job", "pulls", ["job"], if_not_exists=True)
    op.create_index("unhandled_deliveries", "deliveries", ["handled", "pull"], if_not_exists=True)


def _table(table: str, key: dict[str, type], required: dict[str, type], *others: sa.schema.SchemaItem) -> None:
    columns = (sa.Column(name, kind(), nullable=False) for name, kind in (key | required).items())
    op.create_table(table, *columns, *others, sa.PrimaryKeyConstraint(*key), if_not_exists=True)
