"""Anomalies that have not gone away, and whether one follows another."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise
from statistics import median, quantiles
from typing import Self

from .detector import THRESHOLD, WARM_UP, on_earlier_days, scores
from .series import Series, figure

MOST_LAG = 15
"""In steps of the series, as are the lengths below."""
_LASTS = 3
_BASELINE = 120
_BEFORE, _AFTER = 30, 30
"""The stretch around a symptom's start in which it is compared with another."""
_SCATTERS = 4
_LEAST_CHANGE = 0.1
_MOSTLY = 0.7
_RELAPSE = 2


@dataclass(frozen=True)
class Symptom:
    series: Series
    start: int
    """The index of its first point."""
    usual: float
    now: float

    @property
    def began(self) -> float:
        return self.series.times[self.start]

    @property
    def step(self) -> float:
        return median(later - at for at, later in pairwise(self.series.times[-_BASELINE:])) or 1.0

    @property
    def change(self) -> str:
        verb = "rose" if self.now > self.usual else "fell"
        return f"{self.series.metric} {verb} from {figure(self.usual)} to {figure(self.now)}"


@dataclass(frozen=True)
class Echo:
    correlation: float
    """From 0 to 1: a fall that mirrors a rise counts as much as another rise."""
    lag: float
    """Seconds by which the second series follows the first. Below zero, it leads."""


def symptom_of(series: Series, since: float) -> Symptom | None:
    """The first anomaly after `since` from which the series has not come back. A blip wakes nobody."""
    values, first = series.values, max(WARM_UP, bisect_left(series.times, since))
    now = median(values[-_LASTS:])
    # Most series are where they were, and need no detector.
    if len(values) - first < _LASTS or not _Band.before(values, first).side_of(now):
        return None
    scored, common = scores(series.times, values), quantiles(values[:first], n=20, method="inclusive")
    for index in range(first, len(values) - _LASTS + 1):
        if scored[index] >= THRESHOLD or _relapses(series, index, common[0], common[-1]):
            band = _Band.before(values, index)
            if side := band.side_of(now):
                away = [band.side_of(value) == side for value in values]
                start = _start(away, index)
                if sum(away[start:]) >= max(_LASTS, _MOSTLY * (len(values) - start)):
                    return Symptom(series, start, band.usual, now)
    return None


def shift_of(series: Series, first: int) -> Symptom | None:
    """A lasting change from where the series was before the point `first`, even one that is not novel."""
    band, now = _Band.before(series.values, first), median(series.values[-_LASTS:])
    side = band.side_of(now)
    if not side:
        return None
    away = [band.side_of(value) == side for value in series.values]
    # The earliest point from which it has been mostly away, and which is no lone blip.
    starts = (
        index
        for index in range(first, len(away))
        if all(away[index : index + _LASTS]) and sum(away[index:]) >= _MOSTLY * (len(away) - index)
    )
    return Symptom(series, _start(away, next(starts, len(away) - _LASTS)), band.usual, now)


@dataclass(frozen=True)
class _Band:
    usual: float
    margin: float

    @classmethod
    def before(cls, values: list[float], index: int) -> Self:
        earlier = values[max(0, index - _BASELINE) : index]
        usual = median(earlier)
        scatter = 1.48 * median(abs(value - usual) for value in earlier)  # a standard deviation, robustly
        return cls(usual, max(_SCATTERS * scatter, _LEAST_CHANGE * abs(usual)))

    def side_of(self, value: float) -> int:
        """1 above, -1 below, 0 within."""
        return (value > self.usual + self.margin) - (value < self.usual - self.margin)


def _relapses(series: Series, index: int, low: float, high: float) -> bool:
    """A fault that comes back is no novelty, but it is far from common and no part of the daily round."""
    value = series.values[index]
    excess = max(value - high, low - value)
    earlier = on_earlier_days(series.times, series.values, index)
    return excess > _RELAPSE * (high - low) and all(abs(value - other) > excess / 2 for other in earlier)


def _start(away: list[bool], noticed: int) -> int:
    """A slow rise is noticed some way in, or a little before it matters."""
    start = away.index(True, noticed)
    while start > 0 and away[start - 1]:
        start -= 1
    return start


def echo(first: Symptom, second: Symptom) -> Echo:
    """The lag at which the two correlate best, around the start of the first."""
    import numpy as np

    step = max(first.step, second.step)
    grid = first.began + step * np.arange(-_BEFORE, _AFTER)
    best = Echo(0.0, 0.0)
    for lag in sorted(range(-MOST_LAG, MOST_LAG + 1), key=abs):
        at = grid[(grid <= first.series.times[-1]) & (grid + lag * step <= second.series.times[-1])]
        if len(at) <= _BEFORE:
            continue
        one = np.interp(at, first.series.times, first.series.values)
        other = np.interp(at + lag * step, second.series.times, second.series.values)
        if np.ptp(one) and np.ptp(other):
            correlation = abs(float(np.corrcoef(one, other)[0, 1]))
            if correlation > best.correlation + 1e-3:
                best = Echo(correlation, lag * step)
    return best
