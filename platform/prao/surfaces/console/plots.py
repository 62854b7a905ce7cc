"""An agent's figures as bars, measured in percent so that a plot fits any width."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import date
from math import ceil, floor, log10

from prao.run.calls import SUCCEEDED
from prao.run.views import ENDED
from prao.store.stats import AgentStats
from prao.surfaces.wording import dollars

_MOST_DAYS = 31


@dataclass(frozen=True)
class Bar:
    series: str
    x: float
    y: float
    width: float
    height: float
    title: str


@dataclass(frozen=True)
class Plot:
    title: str
    series: list[str]
    bars: list[Bar]
    top: str
    first: date
    last: date


def plots_of(days: Mapping[date, AgentStats]) -> list[Plot]:
    recent = dict(list(days.items())[-_MOST_DAYS:])

    def plot(
        title: str, amounts: Callable[[AgentStats], Mapping[str, float]], *, money: bool = False
    ) -> Plot:
        return _stacked(title, {day: amounts(stats) for day, stats in recent.items()}, money=money)

    return [
        plot("Outcomes", lambda day: {status: day.outcomes[status] for status in ENDED}),
        plot("Cost per resolved job", lambda day: {"cost": day.usd_per_resolved or 0}, money=True),
        plot("Tool calls", _calls),
    ]


def _calls(day: AgentStats) -> dict[str, float]:
    """They add up to the day's calls. The others wait, are in doubt, or were counted by release 0.1."""
    ended = day.tool_outcomes
    amounts: dict[str, float] = {"worked": sum(ended.get(status, 0) for status in SUCCEEDED)}
    amounts |= {status: ended.get(status, 0) for status in ("drafted", "denied", "failed")}
    return amounts | {"other": max(0, day.tool_calls - sum(amounts.values()))}


def _stacked(title: str, days: dict[date, Mapping[str, float]], *, money: bool) -> Plot:
    spelled: Callable[[float], str] = dollars if money else "{:,.0f}".format
    top = _rounded_up(max(sum(amounts.values()) for amounts in days.values()))
    slot, bars = 100 / len(days), []
    for place, (day, amounts) in enumerate(days.items()):
        y = 100.0
        for series, amount in amounts.items():
            if amount:
                height = 100 * amount / top
                y -= height
                said = f"{day:%d %b}, {series}: {spelled(amount)}"
                bars.append(Bar(series, (place + 0.15) * slot, y, 0.7 * slot, height, said))
    return Plot(
        title, list(dict.fromkeys(bar.series for bar in bars)), bars, spelled(top), min(days), max(days)
    )


def _rounded_up(amount: float) -> float:
    """To one significant digit."""
    unit = 10.0 ** floor(log10(amount)) if amount > 0 else 1
    return max(1, ceil(amount / unit)) * unit
