"""The CRM for those who have none: one SQLite file for each tenant."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pydantic import TypeAdapter

from prao import RetryLater, ToolError
from prao.connectors.crm.records import Activity, Contact, NoDeals, Pipeline, updated

_FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS contacts (email TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS by_campaign ON contacts (lower(json_extract(record, '$.campaign')));
CREATE TABLE IF NOT EXISTS activities (
    email TEXT NOT NULL, kind TEXT NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL,
    UNIQUE (email, kind, key));
CREATE TABLE IF NOT EXISTS pipeline (only INTEGER PRIMARY KEY, record BLOB NOT NULL);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""
_MERGE = """
INSERT INTO contacts VALUES (?, ?) ON CONFLICT DO UPDATE SET record = json_patch(record, excluded.record)
"""


class LocalCrm:
    name = "the local CRM"

    def __init__(self, folder: Path) -> None:
        self._file = folder / "crm.sqlite"

    def contact(self, email: str) -> Contact | None:
        found = self._column("SELECT record FROM contacts WHERE email = ?", email)
        return Contact.model_validate_json(found[0]) if found else None

    def leads(self, campaign: str) -> list[str]:
        query = "SELECT email FROM contacts WHERE lower(json_extract(record, '$.campaign')) = lower(?)"
        return self._column(query, campaign)

    def save(self, contact: Contact) -> None:
        self.load_contacts([updated(self.contact(contact.email), contact)])

    def load_contacts(self, contacts: Iterable[Contact]) -> None:
        """What each says replaces what was known. What it leaves blank stays."""
        with self._opened() as database:
            rows = ((each.email, each.model_dump_json(exclude_defaults=True)) for each in contacts)
            database.executemany(_MERGE, rows)

    def log(self, email: str, kind: Activity, text: str, key: str) -> None:
        with self._opened() as database:
            database.execute("INSERT OR IGNORE INTO activities VALUES (?, ?, ?, ?)", (email, kind, key, text))

    def activities(self, email: str, kind: Activity) -> list[str]:
        return self._column(
            "SELECT text FROM activities WHERE email = ? AND kind = ? ORDER BY rowid", email, kind
        )

    def pipeline(self) -> Pipeline:
        if not (found := self._pipeline()):
            raise NoDeals("There are no deals yet. Give a pipeline export with --file, or set hubspot_token.")
        return found

    def load_pipeline(self, pipeline: Pipeline) -> None:
        """Few exports say where a deal was lost, but the last import may have seen it there."""
        earlier = self._pipeline()
        stages = {deal.id: deal.stage for deal in earlier.deals if deal.id} if earlier else {}
        for deal in pipeline.deals:
            if deal.status == "lost":
                deal.stage = deal.stage or stages.get(deal.id, "")
        record = TypeAdapter(Pipeline).dump_json(pipeline, exclude_defaults=True)
        with self._opened() as database:
            database.execute("INSERT OR REPLACE INTO pipeline VALUES (1, ?)", [record])

    def _pipeline(self) -> Pipeline | None:
        found = self._column("SELECT record FROM pipeline")
        return TypeAdapter(Pipeline).validate_json(found[0]) if found else None

    def _column(self, query: str, *values: str) -> list[str]:
        with self._opened() as database:
            return [value for (value,) in database.execute(query, values)]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        """One transaction."""
        try:
            self._file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._file, timeout=20)) as database, database:
                (version,) = database.execute("PRAGMA user_version").fetchone()
                if version > _FORMAT:
                    raise ToolError(f"{self._file} was written by a later release. Upgrade prao.")
                if version < _FORMAT:
                    database.executescript(_SCHEMA)
                yield database
        except (sqlite3.DatabaseError, OSError) as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
                raise RetryLater("The local CRM is busy with an import.") from None
            raise ToolError(
                f"The local CRM, {self._file}, cannot be used: {error}. Check the disk and its permissions; "
                "if the file is damaged, move it away and import again."
            ) from None
