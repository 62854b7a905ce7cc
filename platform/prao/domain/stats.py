"""An agent's figures over the retention period."""

from collections.abc import Mapping

from prao.domain.records import Record
from prao.domain.runs import ENDED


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
