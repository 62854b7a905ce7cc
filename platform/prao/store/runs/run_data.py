"""What is kept beside one run's record: calls, large values, files and the trace."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from prao.base.durations import moment
from prao.run.calls import CallRecord
from prao.run.views import TraceEntry
from prao.store.connection import Connection, loads


def parse_calls(stored: Sequence[bytes | None]) -> list[CallRecord]:
    return sorted(
        (CallRecord.model_validate_json(each) for each in stored if each), key=lambda call: call.number
    )


def parse_trace(stored: Sequence[bytes], after: int) -> list[TraceEntry]:
    return [
        TraceEntry(seq=seq, at=moment(at), phase=phase, type=kind, data=data)
        for seq, (at, phase, kind, data) in enumerate(map(json.loads, stored), after + 1)
    ]


class RunParts(Protocol):
    """`RunData`, or the same from the archive."""

    def calls(self) -> list[CallRecord]: ...

    def values(self, names: Sequence[str]) -> list[Any]: ...

    def trace(self, after: int = 0) -> list[TraceEntry]: ...

    def files(self) -> Mapping[str, bytes]: ...


@dataclass(frozen=True)
class RunData:
    connection: Connection
    key: str

    def calls(self, numbers: Sequence[int] | None = None) -> list[CallRecord]:
        if numbers is None:
            return parse_calls(self.connection.call("HVALS", f"{self.key}:calls"))
        return parse_calls(self.connection.call("HMGET", f"{self.key}:calls", *numbers)) if numbers else []

    def values(self, names: Sequence[str]) -> list[Any]:
        stored = self.connection.call("HMGET", f"{self.key}:values", *names) if names else []
        return [loads(value) for value in stored]

    def trace(self, after: int = 0) -> list[TraceEntry]:
        return parse_trace(self.connection.call("LRANGE", f"{self.key}:trace", after, -1), after)

    def files(self) -> Mapping[str, bytes]:
        return _Files(self.connection, f"{self.key}:files")


@dataclass(frozen=True, eq=False)
class _Files(Mapping[str, bytes]):
    """Fetched one at a time, since each may be 50 MiB."""

    connection: Connection
    key: str

    def __getitem__(self, name: str) -> bytes:
        content: bytes | None = self.connection.call("HGET", self.key, name)
        if content is None:
            raise KeyError(name)
        return content

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(name.decode() for name in self.connection.call("HKEYS", self.key)))

    def __len__(self) -> int:
        return int(self.connection.call("HLEN", self.key))
