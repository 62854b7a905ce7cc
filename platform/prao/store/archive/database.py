"""Reading and writing the archive. Runs are named by their keys in Redis."""

import json
import math
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, delete, func, insert, select, update
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from prao.base.errors import ArchiveUnavailable
from prao.base.secrets import hide_password
from prao.run.calls import CallRecord
from prao.run.escalations import Escalation
from prao.run.queries import Query
from prao.run.views import Run, TraceEntry
from prao.store.archive import tables
from prao.store.archive.engines import engine_for, migrate
from prao.store.archive.records import FORMAT, ArchivedRun, Version
from prao.store.archive.rows import conditions, ref, rows_of
from prao.store.archive.tables import escalations, files, names, records, runs
from prao.store.connection import check_format
from prao.store.keys import Keys
from prao.store.search import Place, batches

_SLOW_FAILURE, _PAUSE = 1, 5
"""After a failure that took this many seconds, calls fail at once for this many."""
_AT_ONCE = 500


class Archive:
    """Raises ArchiveUnavailable. Threads may share it."""

    def __init__(self, url: str, namespace: str) -> None:
        self.where, self._namespace = hide_password(url), namespace
        self._engine = engine_for(url)
        self._migrated = False
        self._paused_until, self._fault = -math.inf, ""

    def identity(self) -> str:
        """Made with the tables, so another database has another, and so has one that was emptied."""
        return str(self._rows(select(tables.identity.c.id))[0].id)

    def check_writable(self) -> None:
        with self._connected(writes=True) as connection:
            connection.execute(update(tables.identity).values(id=tables.identity.c.id))

    def put(self, archived: Sequence[ArchivedRun]) -> None:
        """All or none. Each replaces what the archive has of its run, unless that is as new."""
        by_ref = {ref(self._keys(each).run(each.run.id)): each for each in archived}
        with self._connected(writes=True) as connection:
            stored = self._versions(connection, list(by_ref))
            newer = {name: each for name, each in by_ref.items() if each.version > stored.get(name, (0, 0))}
            self._delete(connection, [name for name in newer if name in stored])
            rows = defaultdict(list)
            for each in newer.values():
                for table, row in rows_of(self._keys(each), each):
                    rows[table].append(row)
            for table, its_rows in rows.items():
                connection.execute(insert(table), its_rows)
            for each in newer.values():
                original = each.run.undo_of and ref(self._keys(each).run(each.run.undo_of))
                if original and original not in newer:
                    self._note_undo(connection, original, each.run.id)

    def versions(self, run_keys: Sequence[str]) -> list[Version | None]:
        with self._connected() as connection:
            stored = self._versions(connection, [ref(key) for key in run_keys])
        return [stored.get(ref(key)) for key in run_keys]

    def delete(self, run_keys: Sequence[str]) -> None:
        for some in batches(run_keys, _AT_ONCE):
            with self._connected(writes=True) as connection:
                self._delete(connection, [ref(key) for key in some])

    def ended_before(self, at: float) -> list[str]:
        """Some of those runs."""
        old = select(runs.c.key).where(runs.c.namespace == self._namespace, runs.c.ended < at)
        return [row.key for row in self._rows(old.order_by(runs.c.ended).limit(_AT_ONCE))]

    def locate(self, run_key: str) -> str | None:
        return run_key if self._rows(select(runs.c.ref).where(runs.c.ref == ref(run_key))) else None

    def named(self, name: str) -> str | None:
        """The latest run to have owned this key in Redis: an alias, or an idempotency key."""
        owners = select(runs.c.key).join(names, names.c.run_ref == runs.c.ref).where(names.c.ref == ref(name))
        return next((row.key for row in self._rows(owners.order_by(runs.c.created.desc()).limit(1))), None)

    def runs(self, run_keys: Sequence[str]) -> dict[str, Run]:
        by_ref, found = {ref(key): key for key in run_keys}, {}
        wanted = select(records.c.run_ref, records.c.format, records.c.run).where(
            records.c.run_ref.in_(by_ref)
        )
        for row in self._rows(wanted):
            check_format(row.format, "The archived run", FORMAT)
            found[by_ref[row.run_ref]] = Run.model_validate_json(row.run)
        return found

    def escalations(self, escalation_keys: Sequence[str]) -> dict[str, Escalation]:
        wanted = select(escalations.c.key, escalations.c.record)
        rows = self._rows(wanted.where(escalations.c.ref.in_([ref(key) for key in escalation_keys])))
        return {row.key: Escalation.model_validate_json(row.record) for row in rows}

    def run_data(self, run_key: str) -> "ArchivedData":
        return ArchivedData(self, ref(run_key))

    def run_places(self, keys: Keys, query: Query, after: Place | None, at_once: int) -> Iterator[Place]:
        """In the order of the indexes in Redis."""
        for score, key in self._newest_first(runs, runs.c.created, keys, query, after, at_once):
            if after is None or (score, key) < after[:2]:
                yield Place(score, key, key)

    def escalation_places(
        self, keys: Keys, query: Query, after: Place | None, at_once: int
    ) -> Iterator[Place]:
        for score, key in self._newest_first(escalations, escalations.c.closed, keys, query, after, at_once):
            member = key.rpartition(":")[2]
            if after is None or (score, member) < after[:2]:
                yield Place(score, member, key)

    def count_escalations(self, keys: Keys, query: Query, also: Sequence[str]) -> int:
        """Those that match, and those of the keys in `also` that the archive lacks."""
        counting = select(func.count()).select_from(escalations)
        total = self._rows(counting.where(*conditions(escalations, keys, query)))[0][0] + len(also)
        for some in batches(also, _AT_ONCE):
            total -= self._rows(counting.where(escalations.c.ref.in_([ref(key) for key in some])))[0][0]
        return int(total)

    def everything(self) -> Iterator[ArchivedRun]:
        """Of this namespace, for a backup."""
        every = self.run_places(Keys(self._namespace), Query(all_tenants=True), None, _AT_ONCE)
        for places in batches(every, 20):
            refs, parts = [ref(place.key) for place in places], defaultdict(list)
            with self._connected() as connection:
                versions = self._versions(connection, refs)
                for table in (records, names, escalations):
                    for row in connection.execute(select(table).where(table.c.run_ref.in_(refs))):
                        parts[table, row.run_ref].append(row)
            for run_ref, row in (
                (each, row) for each in refs if each in versions for row in parts[records, each]
            ):
                check_format(row.format, "An archived run", FORMAT)
                run = Run.model_validate_json(row.run)
                yield ArchivedRun(
                    amended=versions[run_ref][1],
                    run=run,
                    trace=json.loads(row.trace),
                    calls=json.loads(row.calls),
                    values=json.loads(row.kept_values),
                    escalations=[json.loads(each.record) for each in parts[escalations, run_ref]],
                    names=[each.name for each in parts[names, run_ref]],
                    files=dict(_Files(self, run_ref)) if run.files else {},
                )

    def close(self) -> None:
        self._engine.dispose()

    def _newest_first(
        self,
        table: Table,
        score: ColumnElement[Any],
        keys: Keys,
        query: Query,
        after: Place | None,
        at_once: int,
    ) -> Iterator[tuple[float, str]]:
        """Ties are read whole and ordered here, since the database's collation is not that of Redis."""
        matching = select(score, table.c.key).where(*conditions(table, keys, query))
        bound = [score <= after.score] if after else []
        while True:
            rows = self._rows(matching.where(*bound).order_by(score.desc()).limit(at_once + 2))
            if len(rows) < at_once + 2:
                yield from sorted(((row[0], row[1]) for row in rows), reverse=True)
                return
            last = rows[-1][0]
            yield from sorted(((row[0], row[1]) for row in rows if row[0] > last), reverse=True)
            yield from sorted(
                ((row[0], row[1]) for row in self._rows(matching.where(score == last))), reverse=True
            )
            bound = [score < last]

    def _keys(self, archived: ArchivedRun) -> Keys:
        return Keys(self._namespace, archived.run.tenant)

    def _versions(self, connection: Connection, refs: list[str]) -> dict[str, Version]:
        rows = connection.execute(
            select(runs.c.ref, runs.c.ended, runs.c.amended).where(runs.c.ref.in_(refs))
        )
        return {row.ref: (row.ended, row.amended) for row in rows}

    def _note_undo(self, connection: Connection, original: str, undo_id: str) -> None:
        """The original may have left Redis, so that no new copy of it will come."""
        its_own = records.c.run_ref == original
        for stored in connection.scalars(select(records.c.run).where(its_own)).all():
            changed = json.dumps(json.loads(stored) | {"undone_by": undo_id}, ensure_ascii=False)
            connection.execute(update(records).where(its_own).values(run=changed))

    def _delete(self, connection: Connection, refs: list[str]) -> None:
        if refs:
            connection.execute(delete(runs).where(runs.c.ref.in_(refs)))
            for table in tables.OF_A_RUN:
                connection.execute(delete(table).where(table.c.run_ref.in_(refs)))

    def _rows(self, statement: Any) -> Sequence[Any]:
        with self._connected() as connection:
            return connection.execute(statement).all()

    @contextmanager
    def _connected(self, *, writes: bool = False) -> Iterator[Connection]:
        began = time.monotonic()
        if began < self._paused_until:
            raise ArchiveUnavailable(self._fault)
        try:
            if not self._migrated:
                migrate(self._engine)
                self._migrated = True
            with self._engine.connect() as connection, connection.execution_options(writes=writes).begin():
                yield connection
        except (SQLAlchemyError, OSError) as error:
            cause = str(error.orig if isinstance(error, DBAPIError) else error).partition("\n")[0]
            self._fault = (
                f"The archive at {self.where} did not answer, or refused ({hide_password(cause)}). "
                "Check that it is up, and that PRAO_ARCHIVE_URL is right."
            )
            self._migrated = False
            if time.monotonic() - began > _SLOW_FAILURE:
                self._paused_until = time.monotonic() + _PAUSE
            raise ArchiveUnavailable(self._fault) from None


class ArchivedData:
    """What `RunData` gives of a run in Redis."""

    def __init__(self, archive: Archive, run_ref: str) -> None:
        self._archive, self._ref = archive, run_ref
        self._read: dict[str, Any] = {}

    def calls(self) -> list[CallRecord]:
        return [CallRecord.model_validate(each) for each in self._part("calls") or []]

    def values(self, names: Sequence[str]) -> list[Any]:
        return [(self._part("kept_values") or {}).get(name) for name in names]

    def trace(self, after: int = 0) -> list[TraceEntry]:
        return [TraceEntry.model_validate(each) for each in (self._part("trace") or [])[after:]]

    def files(self) -> Mapping[str, bytes]:
        return _Files(self._archive, self._ref)

    def _part(self, column: str) -> Any:
        if column not in self._read:
            wanted = select(records.c.format, records.c[column]).where(records.c.run_ref == self._ref)
            for version, stored in self._archive._rows(wanted):
                check_format(version, "The archived run", FORMAT)
                self._read[column] = json.loads(stored)
        return self._read.get(column)


class _Files(Mapping[str, bytes]):
    """Fetched one at a time, since each may be 50 MiB."""

    def __init__(self, archive: Archive, run_ref: str) -> None:
        self._rows, self._its_own = archive._rows, files.c.run_ref == run_ref

    def __getitem__(self, name: str) -> bytes:
        if name not in iter(self):
            raise KeyError(name)
        return bytes(
            self._rows(select(files.c.content).where(self._its_own, files.c.name == name))[0].content
        )

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(row.name for row in self._rows(select(files.c.name).where(self._its_own))))

    def __len__(self) -> int:
        return len(list(iter(self)))
