"""Reading runs."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from prao.base.durations import moment
from prao.base.errors import NotFound
from prao.base.values import shortened
from prao.run.calls import Call, CallRecord, StoredValue
from prao.run.state import RunState
from prao.run.views import ENDED, Run
from prao.store.connection import Connection
from prao.store.keys import Keys
from prao.store.paging import page, pages
from prao.store.runs.ledger import read_result
from prao.store.runs.run_data import RunData, parse_calls
from prao.store.scheduling.leases import parse_owed, parse_run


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
        for run in self._load([keys.run(run_id)]) or self._load([self.locate(keys, run_id)]):
            return run
        raise NotFound(f'Run "{run_id}" has just expired.')

    def by_key(self, keys: Keys, agent: str, key: str) -> Run | None:
        stored = self.connection.call("GET", keys.of("key", agent, key))
        return next(iter(self._load([stored.decode().split()[1]])), None) if stored else None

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

    def find(
        self, keys: Keys, *, agent: str | None, status: str | None, subject: str | None
    ) -> Iterator[Run]:
        """Newest first."""
        wanted = {"subject": subject, "status": status, "agent": agent}
        for run_keys in pages(self.connection, self._indexes(keys, wanted)[0], newest_first=True):
            for run in self._load(run_keys):
                found = {"subject": run.signal.subject, "status": run.status, "agent": run.agent}
                if all(value in (None, found[name]) for name, value in wanted.items()):
                    yield run

    def page(
        self, keys: Keys, cursor: str | None, limit: int, wanted: dict[str, str | None]
    ) -> tuple[list[Run], str | None]:
        """Newest first. `wanted` may have an agent, a status and a subject."""
        narrowest, *others = self._indexes(keys, wanted)

        def in_the_others(run_keys: list[str]) -> list[bool]:
            scores = [self.connection.call("ZMSCORE", index, *run_keys) for index in others]
            return [all(each[place] is not None for each in scores) for place in range(len(run_keys))]

        run_keys, following = page(
            self.connection, narrowest, cursor, limit, in_the_others, newest_first=True
        )
        return self._load(run_keys), following

    def _indexes(self, keys: Keys, wanted: dict[str, str | None]) -> list[str]:
        """The narrowest first."""
        indexes = [keys.of("runs", name, value) for name, value in wanted.items() if value is not None]
        return sorted(indexes, key=lambda index: self.connection.call("ZCARD", index)) or [keys.of("runs")]

    @contextmanager
    def watching(self, channel: str) -> Iterator[Any]:
        """A run's key is the channel of each new status, and the key of its trace that of new entries."""
        with self.connection.reaching() as client, client.pubsub() as subscription:
            subscription.subscribe(channel)
            subscription.get_message(timeout=5)  # the confirmation: from here on, nothing is missed
            yield subscription

    def _load(self, run_keys: Sequence[str]) -> list[Run]:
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
