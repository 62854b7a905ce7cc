"""Listing writes, from the traces of runs."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from prao.base.errors import NotFound
from prao.run.audit import Write, writes_of
from prao.run.queries import Query
from prao.store.history import History
from prao.store.keys import Keys


def writes(history: History, keys: Keys, query: Query) -> Iterator[Write]:
    since, until = query.since or 0, math.inf if query.until is None else query.until
    # A run that began long before `since` may have written after it.
    for run in history.runs(keys, replace(query, since=None, wrote_since=since)):
        if run.ended_at and run.ended_at.timestamp() < since:
            continue
        trace = []
        with suppress(NotFound):  # it has just been erased
            trace = history.run_data(Keys(keys.namespace, run.tenant), run.id).trace()
        yield from (each for each in writes_of(run, trace) if since <= each.at.timestamp() < until)
