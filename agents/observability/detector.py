"""A streaming anomaly detector: a point is anomalous if it shows something that the series never has.

The series is seen in six views: its value, its mean over 4, 16 and 64 points, its roughness, and its
difference from the same time on earlier days. A view's novelty is the distance from its reading to the
nearest earlier one, less its usual noise, as a share of their range. Nothing is assumed of units or of the
distribution.
"""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import sqrt

WARM_UP = 20
"""Points that only teach."""
THRESHOLD = 0.5
"""The score from which a point is anomalous."""

_MEMORY = 10_000
_DAY = 86_400
_DAYS_BACK = (1, 2, 7)
_ROUNDING = 1e-9
_ESCALATION = 3
_SPIKES_APART = 16


@dataclass(frozen=True)
class Tuning:
    novelty: float = 0.065
    """What scores THRESHOLD."""
    caution: float = 100
    """A view with this many independent readings counts half: a short history has seen too little."""
    quiet: int = 100
    """For this many points, what follows an anomaly is taken to be part of it."""
    spike: float = 0.4
    """A value this far from all but two earlier ones is reported even so."""


DEFAULT = Tuning()


@dataclass(frozen=True)
class Anomaly:
    index: int
    score: float


class _View:
    """The mean of the last `width` inputs, beside the earlier means that share no input with it."""

    def __init__(self, width: int, caution: float) -> None:
        self._width, self._caution = width, caution
        self._inputs: deque[float] = deque(maxlen=width)
        self._readings: deque[float] = deque()
        self._known: list[float] = []
        self._moves, self._usual_move = 0, 0.0

    def novelty(self, value: float, resolution: float) -> float:
        if self._inputs:
            self._moves = min(self._moves + 1, _MEMORY)
            self._usual_move += (abs(value - self._inputs[-1]) - self._usual_move) / self._moves
        self._inputs.append(value)
        if len(self._inputs) < self._width:
            return 0.0
        readings, known = self._readings, self._known
        readings.append(sum(self._inputs) / self._width)
        if len(readings) > self._width:
            insort(known, readings[-self._width - 1])
        if len(known) > _MEMORY:
            del known[bisect_left(known, readings.popleft())]
        return self.distance(1, resolution)

    def distance(self, rank: int, resolution: float) -> float:
        """From the latest reading to the known one that is `rank`th nearest."""
        known = self._known
        if len(known) < WARM_UP:
            return 0.0
        reading = self._readings[-1]
        place = bisect_left(known, reading)
        gap = sorted([abs(reading - other) for other in known[max(0, place - rank) : place + rank]])[rank - 1]
        noise = self._usual_move / sqrt(self._width)
        trust = len(known) / (len(known) + self._caution * self._width)
        return trust * max(0, gap - noise) / max(known[-rank] - known[rank - 1], resolution)


def detect(times: Sequence[float], values: Sequence[float], tuning: Tuning = DEFAULT) -> list[Anomaly]:
    """The start of each anomaly, and any point at which it turns far worse."""
    found: list[Anomaly] = []
    reported = 0.0
    for index, (novelty, rarity) in enumerate(_novelties(times, values, tuning)):
        since = index - found[-1].index if found else _MEMORY
        is_new = novelty >= tuning.novelty and (since > tuning.quiet or novelty > _ESCALATION * reported)
        if is_new or (rarity >= tuning.spike and since > _SPIKES_APART):
            reported = max(novelty, rarity)
            found.append(Anomaly(index, _score(reported, tuning)))
    return found


def scores(times: Sequence[float], values: Sequence[float]) -> list[float]:
    """For each point, from 0 to 1."""
    return [_score(novelty, DEFAULT) for novelty, _ in _novelties(times, values, DEFAULT)]


def _score(novelty: float, tuning: Tuning) -> float:
    return novelty / (novelty + tuning.novelty)


def _novelties(
    times: Sequence[float], values: Sequence[float], tuning: Tuning
) -> Iterator[tuple[float, float]]:
    """For each point, the most that any view finds, and how rare its bare value is."""
    levels = [_View(width, tuning.caution) for width in (1, 4, 16, 64)]
    roughness, habit = _View(16, tuning.caution), _View(4, tuning.caution)
    resolution = 1e-100
    for index, value in enumerate(values):
        resolution = max(resolution, abs(value) * _ROUNDING)
        found = [view.novelty(value, resolution) for view in levels]
        if index:
            found.append(roughness.novelty(abs(value - values[index - 1]), resolution))
        # The nearest of several days, so that an anomaly does not come back as an echo the day after.
        if len(earlier := on_earlier_days(times, values, index)) > 1:
            found.append(habit.novelty(min([value - other for other in earlier], key=abs), resolution))
        yield max(found), levels[0].distance(3, resolution)


def on_earlier_days(times: Sequence[float], values: Sequence[float], index: int) -> list[float]:
    """The values at this time of day one, two and seven days before, as far as the series goes back."""
    moments = [time for days in _DAYS_BACK if (time := times[index] - days * _DAY) >= times[0]]
    return [values[bisect_right(times, time, hi=index) - 1] for time in moments]
