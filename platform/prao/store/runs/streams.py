"""A model's text on its way to whoever follows the run. Its pieces are kept for an hour."""

import json
from dataclasses import dataclass
from typing import Any

from prao.base.durations import moment
from prao.base.values import as_json
from prao.run.chat import HeldReply
from prao.run.spending import Spending
from prao.run.views import TraceEntry
from prao.store.connection import Connection
from prao.store.runs.run_data import parse_trace
from prao.store.scheduling.leases import Lease

_KEPT_FOR = 3_600


class StreamWriter:
    """For one step."""

    def __init__(self, connection: Connection, lease: Lease) -> None:
        self._connection, self._lease = connection, lease
        self._count = 0
        self._unsent: list[tuple[int, str]] = []

    def add(self, kind: str, **data: Any) -> None:
        self._count += 1
        self._unsent.append((self._count, f"{as_json(kind)},{as_json(data)}"))

    def flush(self, reply: HeldReply | None = None, cost: Spending | None = None) -> bool:
        """Returns False if another worker has taken the step over. The run then gets the reply's `cost`."""
        if not (self._unsent or reply):
            return True
        lease = self._lease
        ours = self._connection.script(
            "stream",
            run=lease.key,
            token=lease.token,
            pieces=self._unsent,
            keep=_KEPT_FOR,
            reply=reply and reply.model_dump_json(exclude_defaults=True),
            bill=cost and as_json([lease.token, dict(cost)]),
            wait=bool(reply),
        )
        self._unsent = []
        return bool(ours)


@dataclass
class StreamReader:
    """Reads on from where it last stopped."""

    connection: Connection
    key: str
    seq: int = 0
    _piece: int = 0

    def read(self) -> list[TraceEntry]:
        """New trace entries, with the text between them. A piece of text has the `seq` that it follows."""
        trace, pieces = self.connection.batch(
            [
                ("LRANGE", f"{self.key}:trace", self.seq, -1),
                ("ZRANGEBYSCORE", f"{self.key}:text", f"({self._piece}", "+inf", "WITHSCORES"),
            ]
        )
        entries = parse_trace(trace, self.seq)
        text = [
            TraceEntry(seq=seq, at=moment(at), phase=phase, type=kind, data=data)
            for at, seq, phase, kind, data in map(json.loads, pieces[::2])
            if seq >= self.seq
        ]
        self.seq += len(entries)
        self._piece = int(pieces[-1]) if pieces else self._piece
        return sorted(entries + text, key=lambda entry: entry.seq)
