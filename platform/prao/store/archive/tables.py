"""The archive's tables. A change here needs a migration, and a test compares the two.

A `ref` is a hash of a key in Redis, and a `scope` of a namespace and a tenant. Users' text is indexed only by
its hash, since it may be longer than PostgreSQL can index.
"""

from sqlalchemy import Column, Double, Index, Integer, LargeBinary, MetaData, String, Table, Text

REVISION = "1"
VERSION_TABLE = "prao_revision"
"""Not Alembic's default, which the user's own application may have in the same database."""

metadata = MetaData()
_HASH = String(32)

identity = Table("prao_archive", metadata, Column("id", _HASH, primary_key=True))

runs = Table(
    "prao_runs",
    metadata,
    Column("ref", _HASH, primary_key=True),
    Column("key", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("scope", _HASH, nullable=False),
    Column("agent", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("subject_ref", _HASH),
    Column("created", Double, nullable=False),
    Column("ended", Double, nullable=False),
    Column("amended", Integer, nullable=False),
    Column("writes", Integer, nullable=False),
    Column("ids", Text, nullable=False),
    Column("words", Text, nullable=False),
    Index("prao_runs_by_time", "scope", "created"),
    Index("prao_runs_by_agent", "scope", "agent", "created"),
    Index("prao_runs_by_status", "scope", "status", "created"),
    Index("prao_runs_by_agent_and_status", "scope", "agent", "status", "created"),
    Index("prao_runs_by_subject", "subject_ref", "created"),
    Index("prao_runs_across_tenants", "namespace", "created"),
    Index("prao_runs_across_tenants_by_agent", "namespace", "agent", "created"),
    Index("prao_runs_across_tenants_by_status", "namespace", "status", "created"),
    Index("prao_runs_by_ending", "namespace", "ended"),
)

# Apart from `runs`, so that a search reads narrow rows. Each column is JSON.
records = Table(
    "prao_records",
    metadata,
    Column("run_ref", _HASH, primary_key=True),
    Column("format", Integer, nullable=False),
    Column("run", Text, nullable=False),
    Column("trace", Text, nullable=False),
    Column("calls", Text, nullable=False),
    Column("kept_values", Text, nullable=False),
)

files = Table(
    "prao_files",
    metadata,
    Column("run_ref", _HASH, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

names = Table(
    "prao_names",
    metadata,
    Column("run_ref", _HASH, primary_key=True),
    Column("ref", _HASH, primary_key=True),
    Column("name", Text, nullable=False),
    Index("prao_names_by_ref", "ref"),
)

escalations = Table(
    "prao_escalations",
    metadata,
    Column("run_ref", _HASH, primary_key=True),
    Column("ref", _HASH, primary_key=True),
    Column("key", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("scope", _HASH, nullable=False),
    Column("agent", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("closed", Double, nullable=False),
    Column("ids", Text, nullable=False),
    Column("words", Text, nullable=False),
    Column("record", Text, nullable=False),
    Index("prao_escalations_by_ref", "ref"),
    Index("prao_escalations_by_time", "scope", "closed"),
    Index("prao_escalations_across_tenants", "namespace", "closed"),
)

OF_A_RUN = (records, files, names, escalations)
