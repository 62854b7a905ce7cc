"""What a listing of runs or escalations is narrowed to, and the text that a search looks in."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from urllib.parse import quote

from prao.base.durations import in_utc, moment, parse_duration
from prao.base.errors import InvalidInput, suggest
from prao.base.values import as_json, shortened
from prao.run.escalations import REASONS, Escalation
from prao.run.signals import Signal, check_label
from prao.run.views import check_status

When = datetime | date | timedelta | str | float
"""A time, or how long ago it was: `"2026-01-31 14:30"`, `"yesterday"`, `"7d"`."""

CLOSED = ("resolved", "expired", "withdrawn")

_DAY = 86_400
_FIRST_TIMESTAMP = 1e9
"""A smaller number is seconds ago."""


def words_of(*texts: str | None) -> list[str]:
    """Each word once, in the form in which a search compares it."""
    text = " ".join(filter(None, texts)).replace("\0", " ")
    return list(dict.fromkeys(unicodedata.normalize("NFKC", text).casefold().split()))


def _tag(name: str, value: str) -> str:
    return f"\t{name}:{quote(value, safe='', errors='surrogatepass')}"


def _search_text(created: float, ids: Iterable[str], tags: Mapping[str, str], words: list[str]) -> str:
    """A line of the time, ids and tags, and then a line of words. lua/search.lua reads it too."""
    head = [*(_tag("id", each.casefold()) for each in ids), *(_tag(*each) for each in tags.items())]
    return f"{created!r}{''.join(head)}\t\n{' '.join(words)}"


def run_search_text(run_id: str, signal: Signal) -> str:
    """It needs no time and no tags, since runs have an index for each."""
    texts = (message.text for message in (signal, *signal.messages))
    return _search_text(0, [run_id], {}, words_of(signal.subject, *texts))


def escalation_search_text(escalation: Escalation, signal: Signal | None) -> str:
    """`signal` is its run's."""
    call = escalation.call
    texts = [escalation.summary, escalation.question, *([call.tool, as_json(call.args)] if call else [])]
    if signal:
        texts += [signal.subject, signal.text, *(message.text for message in signal.messages)]
    tags = {"agent": escalation.agent, "reason": escalation.reason}
    ids = [escalation.id, escalation.run_id]
    return _search_text(escalation.created_at.timestamp(), ids, tags, words_of(*texts))


@dataclass(frozen=True)
class Search:
    """What a search text must have: every tag, a time in the span, and every word or else the id's start."""

    words: list[str] = field(default_factory=list)
    id: str | None = None
    tags: list[str] = field(default_factory=list)
    since: float | None = None
    until: float | None = None

    def __bool__(self) -> bool:
        return bool(self.words or self.tags or self.since is not None or self.until is not None)

    def matches(self, search_text: str) -> bool:
        head, _, words = search_text.partition("\n")
        created = float(head.partition("\t")[0])
        return (
            all(tag in head for tag in self.tags)
            and (self.since is None or created >= self.since)
            and (self.until is None or created < self.until)
            and (all(word in words for word in self.words) or bool(self.id and self.id in head))
        )


@dataclass(frozen=True)
class Query:
    all_tenants: bool = False
    agent: str | None = None
    statuses: tuple[str, ...] = ()
    """Any of these. With none, any status."""
    subject: str | None = None
    reason: str | None = None
    words: list[str] = field(default_factory=list)
    id_start: str | None = None
    since: float | None = None
    until: float | None = None
    archived: bool = True
    """Whether the runs that are only in the archive are wanted too."""
    wrote_since: float | None = None
    """Runs that have made no write since then may be left out."""

    @property
    def run_search(self) -> Search:
        return Search(self.words, self.id_start)

    @property
    def escalation_search(self) -> Search:
        wanted = {"agent": self.agent, "reason": self.reason}
        tags = [f"{_tag(name, value)}\t" for name, value in wanted.items() if value is not None]
        return Search(self.words, self.id_start, tags, self.since, self.until)


def run_query(
    now: float,
    *,
    agent: str | None = None,
    status: str | None = None,
    subject: str | None = None,
    search: str | None = None,
    since: When | None = None,
    until: When | None = None,
    all_tenants: bool = False,
) -> Query:
    """From a caller's input. Raises InvalidInput."""
    check_status(status)
    statuses = (status,) if status else ()
    return Query(all_tenants, agent, statuses, subject, None, *_sought(search), *_span(since, until, now))


def escalation_query(
    now: float,
    *,
    agent: str | None = None,
    status: str = "open",
    reason: str | None = None,
    search: str | None = None,
    since: When | None = None,
    until: When | None = None,
    all_tenants: bool = False,
) -> Query:
    """From a caller's input. Raises InvalidInput."""
    known = ("open", "closed", *CLOSED)
    if status not in known:
        raise InvalidInput(f'"{status}" is not a status of an escalation. {suggest(str(status), known)}')
    if reason is not None and reason not in REASONS:
        raise InvalidInput(f'"{reason}" is not a reason to escalate. {suggest(str(reason), REASONS)}')
    statuses = CLOSED if status == "closed" else (status,)
    return Query(all_tenants, agent, statuses, None, reason, *_sought(search), *_span(since, until, now))


def _sought(search: str | None) -> tuple[list[str], str | None]:
    check_label(search or None, "The search")
    words = words_of(search)
    return words, _tag("id", search.strip().casefold()) if search and words else None


def _span(since: When | None, until: When | None, now: float) -> tuple[float | None, float | None]:
    first = None if since is None else _timestamps("since", since, now)[0]
    last = None if until is None else _timestamps("until", until, now)[1]
    if first is not None and last is not None and first > last:
        raise InvalidInput(
            f"since ({since}) is later than until ({until}), so nothing could match. Swap them."
        )
    return first, last


def _timestamps(name: str, when: When, now: float) -> tuple[float, float]:
    """When it begins and ends, which differ for a whole day."""
    if isinstance(when, str):
        when = _read(name, when, now)
    if isinstance(when, datetime):
        at = in_utc(when).timestamp()
    elif isinstance(when, date):
        midnight = in_utc(datetime.combine(when, time())).timestamp()
        return midnight, midnight + _DAY
    elif isinstance(when, timedelta):
        at = now - abs(when.total_seconds())
    elif isinstance(when, int | float) and math.isfinite(when) and when >= 0:
        at = when if when >= _FIRST_TIMESTAMP else now - when
    else:
        raise _unreadable(name, when)
    return at, at


def _read(name: str, given: str, now: float) -> date | timedelta | float:
    text = given.strip()
    if text.lower() in ("today", "yesterday"):
        return moment(now - _DAY * (text.lower() == "yesterday")).date()
    with suppress(ValueError):
        return date.fromisoformat(text)
    if re.fullmatch(r"[\d.]*", text) and text.count(".") < 2:
        # 7 could be days or seconds, and 2026 a year.
        if re.fullmatch(r"\d{10}(\.\d+)?", text):
            return float(text)
        raise _unreadable(name, given)
    with suppress(ValueError):
        return timedelta(seconds=parse_duration(text.lower().removesuffix("ago")))
    # In a URL, the + before a zone arrives as a space.
    text = re.sub(r"(T\d\d:\d\d[\d:.]*) (\d\d:?\d\d)$", r"\1+\2", text)
    with suppress(ValueError):
        return datetime.fromisoformat(text)

    from prao.tables.faults import BadCell
    from prao.tables.moments import moment_of

    try:
        read = moment_of(text, None)
    except BadCell:
        raise _unreadable(name, given) from None
    return read.date() if read.time() == time() and ":" not in text else read


def _unreadable(name: str, when: object) -> InvalidInput:
    return InvalidInput(
        f'{name} is "{shortened(str(when), 60)}", which is no time or could be more than one. Write how long '
        "ago, as 90m or 7d, or a time in UTC, as 2026-01-31 or 2026-01-31T14:30."
    )
