"""Reading runs."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from prao.base.durations import moment
from prao.base.errors import NotFound
from prao.base.values import shortened
from prao.run.calls import Call, CallRecord, StoredValue
from prao.run.queries import Query, run_search_text
from prao.run.state import RunState
from prao.run.views import ENDED, Run
from prao.store.connection import Connection
from prao.store.keys import Keys
from prao.store.runs.ledger import read_result
from prao.store.runs.run_data import RunData, parse_calls
from prao.store.scheduling.leases import parse_owed, parse_run
from prao.store.search import Place, Scan, merged
from prao.store.tenants import every_tenant


def states_at(connection: Connection, run_keys: Sequence[str]) -> list[RunState | None]:
    """With the messages that have joined each."""
    reads = [
        read
        for key in run_keys
        for read in (("HMGET", key, "format", "state", "signal"), ("LRANGE", f"{key}:messages", 0, -1))
    ]
    replies = connection.batch(reads)
    return [
        parse_run(version, state, signal, messages) if state else None
        for (version, state, signal), messages in zip(replies[::2], replies[1::2], strict=True)
    ]


@dataclass(frozen=True)
class Runs:
    connection: Connection

    def locate(self, keys: Keys, run_id: str) -> str:
        """The key of the run that has this id, or this alias."""
        key = keys.run(run_id)
        exists, aliased = self.connection.batch([("EXISTS", key), ("GET", keys.of("alias", run_id))])
        if not (exists or aliased):
            raise NotFound(
                f'There is no run "{shortened(run_id, 80)}" in this tenant. `prao runs` lists them.'
            )
        return key if exists else str(aliased.decode())

    def get(self, keys: Keys, run_id: str) -> Run:
        for run in self.load([keys.run(run_id)]) or self.load([self.locate(keys, run_id)]):
            return run
        raise NotFound(f'Run "{run_id}" has just expired.')

    def by_key(self, keys: Keys, agent: str, key: str) -> Run | None:
        stored = self.connection.call("GET", keys.of("key", agent, key))
        return next(iter(self.load([stored.decode().split()[1]])), None) if stored else None

    def states(self, keys: Keys, run_ids: Sequence[str]) -> list[tuple[str, RunState] | None]:
        """Each run's status and working state, or None where it is gone."""
        reads = [("HMGET", keys.run(run_id), "status", "format", "state", "signal") for run_id in run_ids]
        return [
            (status.decode(), parse_run(version, state, signal, [])) if status else None
            for status, version, state, signal in self.connection.batch(reads)
        ]

    def existing(self, keys: Keys, run_ids: Collection[str]) -> set[str]:
        found = self.connection.batch([("EXISTS", keys.run(run_id)) for run_id in run_ids])
        return {run_id for run_id, exists in zip(run_ids, found, strict=True) if exists}

    def status(self, key: str) -> str | None:
        status = self.connection.call("HGET", key, "status")
        return str(status.decode()) if status else None

    def is_parked(self, key: str) -> bool:
        """Whether it waits for a worker that has what it needs."""
        return bool(self.connection.call("HEXISTS", key, "need"))

    def places(self, keys: Keys, query: Query, after: Place | None, at_once: int) -> Iterator[Place]:
        """Of the runs that match, newest first."""
        scans = (
            self._scan(tenant, query, status)
            for tenant in (every_tenant(self.connection) if query.all_tenants else [keys])
            for status in query.statuses or [None]
        )
        return merged((scan.places(self.connection, after, at_once) for scan in scans), backwards=True)

    def _scan(self, keys: Keys, query: Query, status: str | None) -> Scan:
        wanted = {"subject": query.subject, "status": status, "agent": query.agent}
        indexes = [keys.of("runs", name, value) for name, value in wanted.items() if value is not None]
        if len(indexes) > 1:
            indexes.sort(key=lambda index: self.connection.call("ZCARD", index))
        narrowest, *others = indexes or [keys.of("runs")]
        return Scan(
            narrowest,
            True,
            query.run_search,
            self._search_texts,
            also=others,
            low=query.since,
            high=query.until,
        )

    def _search_texts(self, run_keys: list[str]) -> list[str | None]:
        runs = states_at(self.connection, run_keys)
        return [run_search_text(run.id, run.signal) if run else None for run in runs]

    @contextmanager
    def watching(self, channel: str) -> Iterator[Any]:
        """A run's key is the channel of each new status, and the key of its trace that of new entries."""
        with self.connection.reaching() as client, client.pubsub() as subscription:
            subscription.subscribe(channel)
            subscription.get_message(timeout=5)  # the confirmation: from here on, nothing is missed
            yield subscription

    def load(self, run_keys: Sequence[str]) -> list[Run]:
        """Those that are still there."""
        reads = [
            command
            for key in run_keys
            for command in (
                ("HGETALL", key),
                ("LRANGE", f"{key}:messages", 0, -1),
                ("HVALS", f"{key}:calls"),
                ("LRANGE", f"{key}:children", 0, -1),
                ("HKEYS", f"{key}:files"),
            )
        ]
        replies = self.connection.batch(reads)
        parts = (replies[start : start + 5] for start in range(0, len(replies), 5))
        return [self._public(key, *part) for key, part in zip(run_keys, parts, strict=True) if part[0]]

    def _public(
        self,
        key: str,
        record: dict[bytes, bytes],
        messages: list[bytes],
        calls: list[bytes],
        children: list[bytes],
        files: list[bytes],
    ) -> Run:
        run = parse_run(record[b"format"], record[b"state"], record[b"signal"], messages)
        status = record[b"status"].decode()
        records = parse_calls(calls)
        kept = [call.result for call in records] + [run.output or StoredValue()]
        names = [each.name for each in kept if each.name]
        large = dict(zip(names, RunData(self.connection, key).values(names), strict=True))
        *results, output = (large[each.name] if each.name else each.value for each in kept)
        waiting_for = record.get(b"waiting_for", b"").decode() or None
        if status == "queued" and b"gate" in record and b"window" not in record and b"lease" not in record:
            waiting_for = f"a free slot: {run.agent} runs at most {int(record[b'slots'])} at a time"
        return Run(
            **run.model_dump(
                include={"id", "agent", "tenant", "key", "score", "replans", "parent_id", "reply"}
            ),
            agent_version=run.version,
            status=status,
            signal=run.signal,
            output=output,
            failure=run.failure if status == "failed" else None,
            waiting_for=waiting_for,
            escalation_id=record.get(b"escalation", b"").decode() or None,
            cancelling=record.get(b"cancel", b"").decode() or None,
            undo_of=run.signal.data["run_id"] if run.planner == "undo" else None,
            undone_by=record.get(b"undone_by", b"").decode() or None,
            decisions=run.decisions,
            calls=[self._call(key, call, result) for call, result in zip(records, results, strict=True)],
            usage=(run.spent + parse_owed(record.get(b"owed"))).public(),
            children=[child.decode() for child in children],
            files=sorted(name.decode() for name in files),
            created_at=moment(float(record[b"created"])),
            ended_at=moment(float(record[b"ended"])) if status in ENDED else None,
        )

    def _call(self, key: str, call: CallRecord, result: Any) -> Call:
        # A result can come after the run has ended, when no step is left to record it.
        late = read_result(self.connection, key, call.id) if call.status == "uncertain" else None
        if late is None:
            return call.public(result)
        return call.public(late.result).model_copy(update={"status": late.status, "error": late.error})
