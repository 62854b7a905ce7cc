"""A subject's conversation: the runs that it is made of, and the last things that were said."""

import json
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from prao.base.values import as_json
from prao.run.state import RunState
from prao.store.connection import Command, Connection, unversioned, versioned
from prao.store.keys import Keys
from prao.store.scheduling.leases import parse_run

_MESSAGES_KEPT = 20
_RUNS_KEPT = 100


class EarlierRun(NamedTuple):
    state: RunState
    status: str


def commands(
    keys: Keys, run: RunState, said: Sequence[dict[str, str]] | None, retention: float
) -> Iterator[Command]:
    """`said` is None unless a run of a conversation is ending."""
    if said:
        history = keys.of("history", run.agent, run.signal.subject)
        yield "RPUSH", history, *(versioned(as_json(line)) for line in said[-_MESSAGES_KEPT:])
        yield "LTRIM", history, -_MESSAGES_KEPT, -1
        yield "EXPIRE", history, math.ceil(retention)
    if said is not None and run.planner and not run.parent_id:
        runs = keys.of("conversation", run.agent, run.signal.subject)
        yield "LREM", runs, 0, run.id  # a failed run that is retried ends twice
        yield "RPUSH", runs, run.id
        yield "LTRIM", runs, -_RUNS_KEPT, -1
        yield "EXPIRE", runs, math.ceil(retention)


def history(connection: Connection, keys: Keys, agent: str, subject: str) -> list[dict[str, str]]:
    stored = connection.call("LRANGE", keys.of("history", agent, subject), 0, -1)
    return [json.loads(unversioned(line, "A conversation")) for line in stored]


def earlier_ids(connection: Connection, keys: Keys, run: RunState, timeout: float) -> list[str]:
    """The runs before this one, oldest first, as far back as the last silence of `timeout` seconds."""
    stored = connection.call("LRANGE", keys.of("conversation", run.agent, run.signal.subject), 0, -1)
    ids = [each.decode() for each in reversed(stored) if each.decode() != run.id]
    if not ids:
        return []
    (began, _), *times = connection.batch(
        [("HMGET", keys.run(each), "created", "ended") for each in (run.id, *ids)]
    )
    found = []
    for run_id, (created, ended) in zip(ids, times, strict=True):
        if not ended or float(began) - float(ended) > timeout:
            break
        found.append(run_id)
        began = created
    return found[::-1]


def earlier_runs(connection: Connection, keys: Keys, run_ids: Sequence[str]) -> list[EarlierRun]:
    """Those that have not expired."""
    reads = [
        command
        for key in map(keys.run, run_ids)
        for command in (
            ("HMGET", key, "status", "format", "state", "signal"),
            ("LRANGE", f"{key}:messages", 0, -1),
        )
    ]
    replies = connection.batch(reads)
    return [
        EarlierRun(parse_run(version, state, signal, messages), status.decode())
        for (status, version, state, signal), messages in zip(replies[::2], replies[1::2], strict=True)
        if status
    ]
