"""Durations, written as seconds or as text such as `90s`, `10m`, `48h` and `5d`."""

import math
import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from prao.base.errors import InvalidInput

_UNITS = {"w": 604_800.0, "d": 86_400.0, "h": 3_600.0, "m": 60.0, "s": 1.0, "ms": 0.001}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|[wdhms])\s*"
_LONGEST = 100 * 365 * _UNITS["d"]


def parse_duration(value: object) -> float:
    """Return the duration `value` in seconds. It is a number, a timedelta, or text such as `90s` or `5d`.

    Raises ValueError for anything else.
    """
    length = math.nan
    if isinstance(value, timedelta):
        length = value.total_seconds()
    elif isinstance(value, int | float) and not isinstance(value, bool):
        length = value
    elif isinstance(value, str):
        text = value.strip()
        if re.fullmatch(r"\d+(\.\d+)?", text):
            length = float(text)
        elif re.fullmatch(f"({_PART})+", text):
            length = sum(float(count) * _UNITS[unit] for count, unit in re.findall(_PART, text))
    if not 0 <= length <= _LONGEST:
        raise ValueError(f"{value!r} is not a duration. Write seconds, or text such as 90s, 10m, 48h or 5d")
    return float(length)


def format_duration(length: float) -> str:
    """Write `length` seconds in the largest unit that fits evenly: 172800 becomes `2d`."""
    unit = next((unit for unit in "dhm" if length and length % _UNITS[unit] == 0), "s")
    return f"{length / _UNITS[unit]:.4g}{unit}"


def moment(timestamp: float) -> datetime:
    """The UTC time of a Unix timestamp."""
    return datetime.fromtimestamp(timestamp, UTC)


Duration = Annotated[float, BeforeValidator(parse_duration), WithJsonSchema({"type": ["string", "number"]})]
"""The type of a pydantic field or a tool's parameter that takes text such as `10m`, and holds seconds."""


class OffTheCalendar(InvalidInput, ValueError):
    """A ValueError too, so that a validator names the field."""


def in_utc(time: datetime) -> datetime:
    """Convert `time` to UTC. A time with no zone is taken to be in UTC already."""
    try:
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except OverflowError:
        raise OffTheCalendar(f"{time} is outside the years 1 to 9999 in UTC. Give a nearer time.") from None
