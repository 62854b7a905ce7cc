"""Waiting on a run. Redis tells of each change."""

import math
import re
import time
from collections.abc import Iterator
from contextlib import suppress

from prao.base.errors import NotFound
from prao.run.views import ENDED, TraceEntry
from prao.store.keys import Keys
from prao.store.runs.streams import StreamReader
from prao.store.store import Store

_SETTLED = (*ENDED, "escalated")
_TASK_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ARRIVAL = 10
"""How long a wait with no timeout believes in a run that is not there."""
_RECHECK = 2
"""Redis does not keep what is published while a connection is down, so silence is not trusted for long."""


class NotThereYet(NotFound, TimeoutError):
    """A wrong id and a job that is still in the broker look alike, so a caller may catch either."""


def wait_until_settled(store: Store, keys: Keys, run_id: str, timeout: float | None) -> bool:
    """Until the run has ended or needs a person. Returns False if the time runs out first."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    key = _await_arrival(store, keys, run_id, time.monotonic() + _ARRIVAL if timeout is None else deadline)
    if _is_settled(store, key):
        return True
    with store.runs.watching(key) as changes:
        while not _is_settled(store, key):
            if (left := deadline - time.monotonic()) <= 0:
                return False
            changes.get_message(timeout=min(left, _RECHECK))
    return True


def _await_arrival(store: Store, keys: Keys, run_id: str, deadline: float) -> str:
    """A job sent with `send_task` has an id before it has a run."""
    if not _TASK_ID.fullmatch(run_id):
        return store.runs.locate(keys, run_id)
    with suppress(NotFound):
        return store.runs.locate(keys, run_id)
    with store.runs.watching(keys.run(run_id)) as changes:
        while (left := deadline - time.monotonic()) > 0:
            with suppress(NotFound):
                return store.runs.locate(keys, run_id)
            changes.get_message(timeout=min(left, 0.2))  # an alias is not announced
    try:
        return store.runs.locate(keys, run_id)
    except NotFound as error:
        raise NotThereYet(f"{error} If it was sent with send_task, no worker has taken it yet.") from None


def follow(store: Store, reader: StreamReader) -> Iterator[TraceEntry]:
    key = reader.key
    with store.runs.watching(f"{key}:trace") as changes:
        while True:
            # Read first, so that the entries which settled it are not missed.
            settled = _is_settled(store, key)
            yield from reader.read()
            if settled:
                return
            changes.get_message(timeout=_RECHECK)


def _is_settled(store: Store, key: str) -> bool:
    if (status := store.runs.status(key)) is None:
        raise NotFound("The run has expired, or was erased.")
    return status in _SETTLED
