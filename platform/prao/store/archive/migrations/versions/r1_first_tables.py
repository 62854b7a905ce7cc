"""The first tables."""

import secrets
from contextlib import suppress
from typing import Any

from alembic import op
from sqlalchemy import Column, Double, Integer, LargeBinary, String, Text
from sqlalchemy.exc import DBAPIError

revision = "1"
down_revision = None

_HASH = String(32)
_INDEXES = {
    "runs": {
        "by_time": "scope created",
        "by_agent": "scope agent created",
        "by_status": "scope status created",
        "by_agent_and_status": "scope agent status created",
        "by_subject": "subject_ref created",
        "across_tenants": "namespace created",
        "across_tenants_by_agent": "namespace agent created",
        "across_tenants_by_status": "namespace status created",
        "by_ending": "namespace ended",
    },
    "names": {"by_ref": "ref"},
    "escalations": {"by_ref": "ref", "by_time": "scope closed", "across_tenants": "namespace closed"},
}


def _columns(kind: Any, names: str, **options: Any) -> list[Column[Any]]:
    return [Column(name, kind, nullable=False, **options) for name in names.split()]


def upgrade() -> None:
    identity = op.create_table("prao_archive", *_columns(_HASH, "id", primary_key=True))
    op.bulk_insert(identity, [{"id": secrets.token_hex(16)}])
    op.create_table(
        "prao_runs",
        *_columns(_HASH, "ref", primary_key=True),
        *_columns(Text, "key namespace agent status"),
        *_columns(_HASH, "scope"),
        Column("subject_ref", _HASH),
        *_columns(Double, "created ended"),
        *_columns(Integer, "amended writes"),
        *_columns(Text, "ids words"),
    )
    op.create_table(
        "prao_records",
        *_columns(_HASH, "run_ref", primary_key=True),
        *_columns(Integer, "format"),
        *_columns(Text, "run trace calls kept_values"),
    )
    op.create_table(
        "prao_files",
        *_columns(_HASH, "run_ref", primary_key=True),
        *_columns(Text, "name", primary_key=True),
        *_columns(LargeBinary, "content"),
    )
    op.create_table("prao_names", *_columns(_HASH, "run_ref ref", primary_key=True), *_columns(Text, "name"))
    op.create_table(
        "prao_escalations",
        *_columns(_HASH, "run_ref ref", primary_key=True),
        *_columns(Text, "key namespace agent status reason"),
        *_columns(_HASH, "scope"),
        *_columns(Double, "created closed"),
        *_columns(Text, "ids words record"),
    )
    for table, indexes in _INDEXES.items():
        for name, columns in indexes.items():
            op.create_index(f"prao_{table}_{name}", f"prao_{table}", columns.split())
    if op.get_bind().dialect.name == "postgresql":
        # A role that may not add extensions still gets an archive, whose searches read every row.
        with suppress(DBAPIError), op.get_bind().begin_nested():
            op.execute("CREATE EXTENSION IF NOT EXISTS pg_trgm")
            op.execute(
                "CREATE INDEX prao_runs_by_words ON prao_runs "
                "USING gin (ids gin_trgm_ops, words gin_trgm_ops)"
            )
