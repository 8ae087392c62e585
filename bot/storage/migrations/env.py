"""Alembic runs this file: on dagflow's connection, or on the scratch database that `make migration` names."""

from alembic import context
from sqlalchemy import create_engine

from bot.storage.tables import TABLES

connection = context.config.attributes.get("connection") or create_engine(context.get_x_argument(True)["url"]).connect()
# Batch mode copies a table where SQLite cannot alter it.
context.configure(connection, target_metadata=TABLES, render_as_batch=True)
with context.begin_transaction():
    context.run_migrations()
