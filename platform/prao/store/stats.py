"""An agent's figures over the retention period."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date

from prao.base.durations import moment
from prao.base.records import Record
from prao.run.state import RunState
from prao.run.transitions import Changes
from prao.run.views import ENDED
from prao.store.connection import Command, Connection
from prao.store.keys import Keys


class AgentStats(Record):
    agent: str
    runs: int
    """That have ended."""
    outcomes: dict[str, int]
    escalations: int
    escalation_rate: float | None
    """The share of runs taken up that have needed a person."""
    replans: int
    model_calls: int
    tool_calls: int
    tool_errors: int
    input_tokens: int
    output_tokens: int
    usd: float | None
    """None if a model without a known price was called."""
    usd_per_resolved: float | None
    """All that was spent, failures included, over the runs that succeeded."""

    @classmethod
    def of(cls, agent: str, counts: Mapping[str, float]) -> "AgentStats":
        def count(name: str) -> int:
            return round(counts.get(name, 0))

        outcomes = {status: count(status) for status in ENDED}
        usd = None if count("unpriced_calls") else round(counts.get("usd", 0), 8)
        plain = ("escalations", "replans", "model_calls", "tool_calls", "tool_errors")
        return cls(
            agent=agent,
            runs=sum(outcomes.values()),
            outcomes=outcomes,
            escalation_rate=count("escalated_runs") / count("taken_up") if count("taken_up") else None,
            usd=usd,
            usd_per_resolved=usd / count("succeeded") if usd is not None and count("succeeded") else None,
            **{name: count(name) for name in (*plain, "input_tokens", "output_tokens")},
        )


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
