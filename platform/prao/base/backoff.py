"""How long to wait before trying again."""

import random

from prao.base.durations import parse_duration

MAX_RETRIES_PER_RUN = 100
_LONGEST = 86_400


def delay(tries: int, asked: float | str | None = None) -> float:
    """What the service asked for, or else about 1, 2, 4… seconds, spread so that runs do not move in step."""
    try:
        return min(max(parse_duration(asked), 0.001), _LONGEST)
    except ValueError:
        return min(2.0 ** (tries - 1), 60) * random.uniform(0.75, 1.25)
