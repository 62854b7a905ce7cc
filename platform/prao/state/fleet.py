"""Reading the state of the whole installation."""

from collections import defaultdict

from prao.domain.fleet import Backlog, Fleet
from prao.domain.memory_questions import LANES
from prao.domain.priority import LEVELS
from prao.state.connection import Connection
from prao.state.outbox import Outbox
from prao.state.registry import Registry

_BOXES_SAMPLED = 100


def read_fleet(connection: Connection) -> Fleet:
    keys, now = connection.keys(), connection.now()
    queues = sorted(name.decode() for name in connection.call("SMEMBERS", keys.fleet("queues")))
    totals: dict[str, dict[str, float]] = defaultdict(dict)
    for field, amount in connection.call("HGETALL", keys.fleet("totals")).items():
        agent, _, name = field.decode().rpartition(" ")
        totals[agent][name] = float(amount)

    def standing(queue: str) -> Backlog:
        lanes = [keys.fleet("lane", queue, str(level)) for level in range(LEVELS)]
        return _backlog(connection, [keys.fleet("backlog", queue), *lanes], now)

    return Fleet(
        workers=Registry(connection).workers(),
        queues={queue: standing(queue) for queue in queues},
        inbox=_backlog(connection, [keys.fleet("escalated")], now),
        outbox={lane: _undrained(Outbox(connection), lane, now) for lane in LANES},
        totals=totals,
    )


def _backlog(connection: Connection, sets: list[str], now: float) -> Backlog:
    """Of sorted sets whose scores are the times at which their members came."""
    replies = connection.batch(
        [read for key in sets for read in (("ZCARD", key), ("ZRANGE", key, 0, 0, "WITHSCORES"))]
    )
    oldest = min((float(first[1]) for first in replies[1::2] if first), default=now)
    return Backlog(size=sum(replies[::2]), oldest_seconds=max(0, now - oldest))


def _undrained(outbox: Outbox, lane: str, now: float) -> Backlog:
    heads = outbox.read(outbox.members(lane, _BOXES_SAMPLED), 1)
    oldest = min((head.item.queued for head in heads), default=now)
    return Backlog(size=outbox.size(lane), oldest_seconds=max(0, now - oldest))
