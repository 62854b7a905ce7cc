"""When a timed trigger is next due."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError


def check_cron(line: str) -> str:
    try:
        next(CronSim(line, datetime.now(UTC)))
    except (CronSimError, StopIteration) as error:
        why = str(error) or "it never comes due"
        raise ValueError(f'"{line}" is not a cron line ({why}). Write one such as "0 9 * * 1-5"') from None
    return line


def check_timezone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Write an IANA name such as Europe/Berlin') from None
    return name


def next_by_cron(line: str, timezone: str, now: float) -> float:
    return next(CronSim(line, datetime.fromtimestamp(now, ZoneInfo(timezone)))).timestamp()


def next_by_period(every: float, last: float, now: float) -> float:
    """The first tick after `now` that keeps the beat, so that missed ticks collapse and none drifts."""
    return last + every * ((now - last) // every + 1)
