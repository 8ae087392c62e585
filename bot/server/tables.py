"""The App's tables, beside the journal and the remembered reviews."""

from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, Integer, MetaData, String, Table

TABLES = MetaData()
PULLS = Table(
    "pulls",
    TABLES,
    Column("id", String, primary_key=True),
    Column("repository_id", BigInteger, nullable=False),
    Column("repository", String, nullable=False),
    Column("number", Integer, nullable=False),
    Column("installation", BigInteger, nullable=False),
    Column("touched", Double, nullable=False),
    Column("due", Double, index=True),
    Column("job", String, index=True),
    Column("queued", Double),
    Column("lease", String),
    Column("failures", Integer, nullable=False, default=0),
    Column("summary", BigInteger),
    Column("state", JSON(none_as_null=True)),
)
DELIVERIES = Table(
    "deliveries",
    TABLES,
    Column("id", String, primary_key=True),
    Column("pull", String, nullable=False),
    Column("at", Double, nullable=False),
    Column("trigger", JSON, nullable=False),
    Column("handled", Boolean, nullable=False, default=False),
    Index("unhandled_deliveries", "handled", "pull"),
)
WORKERS = Table("workers", TABLES, Column("id", String, primary_key=True), Column("seen", Double, nullable=False))
DAYS = Table(
    "days",
    TABLES,
    Column("day", String, primary_key=True),
    Column("spent", Double, nullable=False, default=0),
    Column("reserved", Double, nullable=False, default=0),
)
