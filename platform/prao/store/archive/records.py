"""A run as the archive holds it."""

from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import ConfigDict

from prao.base.records import Record
from prao.run.calls import CallRecord
from prao.run.escalations import Escalation
from prao.run.views import Run, TraceEntry
from prao.store.connection import loads
from prao.store.inbox.escalations import Inbox
from prao.store.runs.reader import Runs
from prao.store.runs.run_data import RunData, parse_calls, parse_trace
from prao.store.tenants import keys_of

FORMAT = 1
"""Of each archived run. The tables have a revision of their own, in migrations/."""

Version = tuple[float, int]
"""When a run ended, and how often it has changed after an end: by a late result, or by an undo."""


class ArchivedRun(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    format: int = FORMAT
    amended: int = 0
    run: Run
    trace: list[TraceEntry]
    calls: list[CallRecord]
    values: dict[str, Any]
    """Large results, and what the model was sent and answered."""
    escalations: list[Escalation]
    names: list[str]
    """Its aliases and idempotency keys, each as its key in Redis, less the namespace and the tenant."""
    files: dict[str, bytes]

    @property
    def version(self) -> Version:
        assert self.run.ended_at
        return self.run.ended_at.timestamp(), self.amended


def read_ended(runs: Runs, inbox: Inbox, key: str) -> ArchivedRun | None:
    """From Redis. None if the run is live or gone."""
    connection = runs.connection
    (ended, amended), trace, calls, values, owned = connection.batch(
        [
            ("HMGET", key, "ended", "amended"),
            ("LRANGE", f"{key}:trace", 0, -1),
            ("HVALS", f"{key}:calls"),
            ("HGETALL", f"{key}:values"),
            ("SMEMBERS", f"{key}:owns"),
        ]
    )
    run = next(iter(runs.load([key])), None)
    if not (ended and run and run.ended_at and run.ended_at.timestamp() == float(ended)):
        return None
    home = keys_of(connection.namespace, key).home
    names: Sequence[str] = sorted(each.decode().removeprefix(home) for each in owned)
    escalations = inbox.load([home + name for name in names if name.startswith("escalation:")])
    files: Mapping[str, bytes] = RunData(connection, key).files() if run.files else {}
    return ArchivedRun(
        amended=int(amended or 0),
        run=run,
        trace=parse_trace(trace, 0),
        calls=parse_calls(calls),
        values={name.decode(): loads(value) for name, value in values.items()},
        escalations=[each for each in escalations if each and each.closed_at],
        names=[name for name in names if name.startswith(("alias:", "key:"))],
        files=dict(files),
    )
