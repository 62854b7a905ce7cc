"""An agent's figures over the retention period."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import date
from typing import get_args

from prao.base.durations import moment
from prao.base.records import Record
from prao.run.calls import CallStatus
from prao.run.state import RunState
from prao.run.transitions import Changes
from prao.run.views import ENDED
from prao.store.connection import Command, Connection
from prao.store.keys import Keys


class AgentStats(Record):
    agent: str
    runs: int
    """That have ended. One that was retried counts once, as it ended last. An undo is not counted."""
    outcomes: dict[str, int]
    escalations: int
    escalation_rate: float | None
    """The share of runs taken up that have needed a person."""
    replans: int
    model_calls: int
    tool_calls: int
    tool_errors: int
    """Failed calls, those of meta tools too, and each try whose outcome was in doubt."""
    tool_outcomes: dict[str, int] = {}
    """How many of `tool_calls` ended in each status. The others wait, are in doubt or were dropped."""
    input_tokens: int
    output_tokens: int
    usd: float | None
    """What this agent itself spent. None if a model without a known price was called."""
    reflection_usd: float = 0
    """The part of `usd` that went to learning from runs after they had ended. No run's `usage` has it."""
    delegated_usd: float | None = 0
    """What other agents spent on its child runs. That is in their `usd`, and in its runs' `usage`."""
    usd_per_resolved: float | None
    """`total_usd`, failures included, over the runs that succeeded."""

    @property
    def total_usd(self) -> float | None:
        """What its jobs cost, whichever agent did the work."""
        return None if self.usd is None or self.delegated_usd is None else self.usd + self.delegated_usd

    @classmethod
    def of(cls, agent: str, counts: Mapping[str, float]) -> "AgentStats":
        def count(name: str) -> int:
            return round(counts.get(name, 0))

        outcomes = {status: count(status) for status in ENDED}
        usd = None if count("unpriced_calls") else round(counts.get("usd", 0), 8)
        delegated = None if count("delegated_unpriced_calls") else round(counts.get("delegated_usd", 0), 8)
        total = None if usd is None or delegated is None else usd + delegated
        plain = ("escalations", "replans", "model_calls", "tool_calls", "tool_errors")
        return cls(
            agent=agent,
            runs=sum(outcomes.values()),
            outcomes=outcomes,
            escalation_rate=count("escalated_runs") / count("taken_up") if count("taken_up") else None,
            usd=usd,
            reflection_usd=round(counts.get("reflection_usd", 0), 8),
            delegated_usd=delegated,
            usd_per_resolved=total / count("succeeded") if total is not None and count("succeeded") else None,
            tool_outcomes={
                each: count(f"calls_{each}") for each in get_args(CallStatus) if count(f"calls_{each}")
            },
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
        if counts.get("failed"):  # so that a retry can take it back
            yield "HSET", keys.run(run.id), "failed_in", key.removeprefix(keys.home)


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
