"""How often deals advance and are won, and how sure that is."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from math import sqrt
from typing import Any

from prao.connectors.crm import Deal, Pipeline

_Z = 1.96
_MOST_UNPLACED = 0.1


@dataclass(frozen=True)
class Share:
    hits: int
    of: int

    @property
    def rate(self) -> float:
        return self.hits / self.of

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%, which stays honest for a handful of deals."""
        middle = self.hits + _Z**2 / 2
        reach = _Z * sqrt(self.hits * (1 - self.rate) + _Z**2 / 4)
        return max(0, middle - reach) / (self.of + _Z**2), (middle + reach) / (self.of + _Z**2)

    def row(self, counted: str) -> dict[str, Any]:
        figures = [round(each, 2) for each in (self.rate, *self.interval)] if self.of else [None] * 3
        return {counted: self.hits, "of": self.of, **dict(zip(("rate", "low", "high"), figures, strict=True))}

    def __str__(self) -> str:
        low, high = self.interval
        return f"{self.hits} of {self.of} ({self.rate:.0%}, likely {low:.0%} to {high:.0%})"


def win_rate(deals: Iterable[Deal]) -> Share:
    counts = Counter(deal.status for deal in deals)
    return Share(counts["won"], counts["won"] + counts["lost"])


def win_rates(deals: Iterable[Deal], by: Callable[[Deal], Iterable[str]]) -> dict[str, Share]:
    """The surest first: 9 of 10 ranks above 1 of 1."""
    groups = defaultdict(list)
    for deal in deals:
        for name in filter(None, by(deal) if deal.status != "open" else ()):
            groups[name].append(deal)
    shares = {name: win_rate(group) for name, group in groups.items()}
    return dict(sorted(shares.items(), key=lambda pair: (-pair[1].interval[0], pair[0])))


def strategies(deals: Iterable[Deal]) -> dict[str, Share]:
    return win_rates(deals, lambda deal: [deal.strategy])


class Funnel:
    """A deal has passed every stage before its own, and a won deal has passed them all."""

    def __init__(self, pipeline: Pipeline) -> None:
        self.stages, self.overall = pipeline.stages, win_rate(pipeline.deals)
        self._at = Counter((deal.status, deal.stage) for deal in pipeline.deals)
        self._lost = self.overall.of - self.overall.hits
        self._unplaced = self._lost - self._count("lost", self.stages)

    @property
    def blind_spot(self) -> str | None:
        """Why conversion cannot be told. Leaving such lost deals out would flatter every stage."""
        if not self.stages:
            return "the order of the stages is not known. List them in `stages`"
        if self._unplaced > self._lost * _MOST_UNPLACED:
            return (
                f"{self._unplaced} of {self._lost} lost deals do not say at which stage they were lost. "
                'Add a column "Lost at stage", or import the pipeline every week'
            )
        return None

    def conversion(self, stage: str) -> Share:
        """Of the deals that have left the stage, those that went on."""
        later = self.stages[self.stages.index(stage) + 1 :]
        advanced = self.overall.hits + self._count("open", later) + self._count("lost", later)
        return Share(advanced, advanced + self._lost_at(stage))

    def wins_from(self, stage: str) -> Share:
        """Of the closed deals that reached the stage, those that were won."""
        if self.blind_spot or stage not in self.stages:
            return Share(0, 0)
        lost = sum(map(self._lost_at, self.stages[self.stages.index(stage) :]))
        return Share(self.overall.hits, self.overall.hits + lost)

    def _lost_at(self, stage: str) -> int:
        return self._at["lost", stage] + (self._unplaced if stage == self.stages[0] else 0)

    def _count(self, status: str, stages: list[str]) -> int:
        return sum(count for (kind, stage), count in self._at.items() if kind == status and stage in stages)
