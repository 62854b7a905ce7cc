"""What has been said in a subject's earlier runs."""

import json
import math
from collections.abc import Iterator, Sequence

from prao.domain.scratchpad import RunState
from prao.domain.values import as_json
from prao.state.connection import Command, Connection, unversioned, versioned
from prao.state.keys import Keys

_KEPT = 20


def commands(
    keys: Keys, run: RunState, said: Sequence[dict[str, str]], retention: float
) -> Iterator[Command]:
    if said:
        history = keys.of("history", run.agent, run.signal.subject)
        yield "RPUSH", history, *(versioned(as_json(line)) for line in said[-_KEPT:])
        yield "LTRIM", history, -_KEPT, -1
        yield "EXPIRE", history, math.ceil(retention)


def history(connection: Connection, keys: Keys, agent: str, subject: str) -> list[dict[str, str]]:
    stored = connection.call("LRANGE", keys.of("history", agent, subject), 0, -1)
    return [json.loads(unversioned(line, "A conversation")) for line in stored]
