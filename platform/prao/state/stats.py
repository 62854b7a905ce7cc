"""Counters by tenant, agent and day (UTC), and the fleet's totals by agent."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import date

from prao.domain.durations import moment
from prao.domain.scratchpad import RunState
from prao.domain.stats import AgentStats
from prao.domain.transitions import Changes
from prao.state.connection import Command, Connection
from prao.state.keys import Keys

_DAY = 86_400


def _key(keys: Keys, agent: str, time: float) -> str:
    return keys.of("stats", agent, str(int(time // _DAY)))


def commands(keys: Keys, run: RunState, changes: Changes, now: float, retention: float) -> Iterator[Command]:
    agent, spent, counts = run.agent, changes.spent, changes.counts
    amounts = [(name, amount) for name, amount in (*spent, *counts.items()) if amount and name != "seconds"]
    if amounts:
        key = _key(keys, agent, now)
        for name, amount in amounts:
            yield "HINCRBYFLOAT", key, name, amount
            # Any text can be sent as an agent's name, and must not become a metric of its own.
            if run.version:
                yield "HINCRBYFLOAT", keys.fleet("totals"), f"{agent} {name}", amount
        yield "EXPIRE", key, int(retention) + _DAY


def usd_today(connection: Connection, keys: Keys, agent: str, now: float) -> float:
    return float(connection.call("HGET", _key(keys, agent, now), "usd") or 0)


def read(connection: Connection, keys: Keys, agent: str, period: float) -> AgentStats:
    totals: dict[str, float] = defaultdict(float)
    for counts in by_day(connection, keys, agent, period + _DAY).values():
        for name, amount in counts.items():
            totals[name] += amount
    return AgentStats.of(agent, totals)


def by_day(connection: Connection, keys: Keys, agent: str, period: float) -> dict[date, dict[str, float]]:
    """The oldest first, and today last."""
    now = connection.now()
    times = [now - back * _DAY for back in range(int(period // _DAY), -1, -1)]
    days = connection.batch([("HGETALL", _key(keys, agent, time)) for time in times])
    return {
        moment(time).date(): {name.decode(): float(amount) for name, amount in counts.items()}
        for time, counts in zip(times, days, strict=True)
    }
