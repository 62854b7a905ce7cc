"""Dates and times in any ordinary spelling. The order of day and month is decided for a whole column."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from prao.tables.faults import BadCell

if TYPE_CHECKING:
    from dateutil.parser import parser

_YEAR_LAST = re.compile(r"(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?:[ ,T]+(.+))?")
_YEAR_FIRST = re.compile(r"(\d{4})[./年년-] ?(\d\d?)(?:[./月월-] ?(\d\d?))?[.日일月월]?(?:[ ,T]+(.+))?")
_MONTH_AND_YEAR = re.compile(r"([^\W\d]+)\.?[-' ]+(\d\d)")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:[eE]\+?\d\d?)?")
_SERIAL_ZERO, _EPOCH = datetime.fromisoformat("1899-12-30"), datetime.fromisoformat("1970-01-01T00:00Z")
_DEFAULTS = (datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2004-03-01"))
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "JST": 9, "EST": -5}
_ZONES |= {"EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_LANGUAGES = ("en", "de", "fr", "es", "it", "pt", "nl", "sv", "da", "nb")


def evident_order(cells: Iterable[str]) -> bool | None:
    """Whether the day comes first, from the first date that can be read in only one way."""
    for found in filter(None, map(_YEAR_LAST.fullmatch, cells)):
        if max(int(found[1]), int(found[3])) > 12:
            return int(found[1]) > 12
    return None


def parse_date(text: str, day_first: bool | None = None) -> date | None:
    """Return the day that `text` names, or None if it names none. A month is its first day.

    `day_first` says whether 01/02/2026 is 1 February. Without it, such a date gives None as well.
    """
    text = text.strip()
    try:
        return moment_of(text, evident_order([text]) if day_first is None else day_first).date()
    except BadCell:
        return None


def moment_of(cell: str, day_first: bool | None) -> datetime:
    """It has a zone only if the cell names one. Raises BadCell."""
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell)
    try:
        if len(text) > 100:
            raise ValueError(text)
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        if found := _YEAR_FIRST.fullmatch(text):
            return _at(int(found[1]), int(found[2]), int(found[3] or 1), found[4])
        if not (found := _YEAR_LAST.fullmatch(text)):
            return _from_words(text)
        first, second, year = int(found[1]), int(found[3]), _full_year(found[4])
        # Nobody who writes dates with points puts the month first.
        if day_first is not None or found[2] == "." or first == second:
            day, month = (second, first) if day_first is False else (first, second)
            return _at(year, month, day, found[5])
    except (ValueError, OverflowError):
        order = {None: "", True: " with the day first", False: " with the month first"}[day_first]
        raise BadCell(cell, f"is not a date{order}. Write it as 2026-01-31 or 2026-01-31 14:30") from None
    raise BadCell(cell, "could have the day or the month first. Set `day_first` to true or false")


def _full_year(digits: str) -> int:
    return int(digits) + (0 if len(digits) == 4 else 2000 if int(digits) < 69 else 1900)


def _at(year: int, month: int, day: int, clock: str | None) -> datetime:
    return datetime.combine(_EPOCH.date().replace(year, month, day), _time_of(clock) if clock else time())


@lru_cache(maxsize=2048)
def _time_of(clock: str) -> time:
    with suppress(ValueError):
        return time.fromisoformat(clock)
    return _from_words(f"2000-01-01 {clock}").timetz()


def _from_number(text: str) -> datetime:
    if re.fullmatch(r"(19|20)\d\d(\d\d|\d{4}|\d{10})", text):
        return _at(int(text[:4]), int(text[4:6]), int(text[6:8] or 1), text[8:])
    if found := re.fullmatch(r"(\d\d?)\.(\d{4})", text):
        return _at(int(found[2]), int(found[1]), 1, None)
    number = float(text.replace(",", "."))
    if 10_000 <= number < 80_000:  # a spreadsheet's days, from 1927 to 2119
        return _SERIAL_ZERO + timedelta(seconds=round(number * 86_400))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < 1e10:
            return _EPOCH + timedelta(seconds=number / per_second)
    raise ValueError(text)


def _from_words(text: str) -> datetime:
    if found := _MONTH_AND_YEAR.fullmatch(text):  # Jan-26, as spreadsheets show a month
        text = f"{found[1]} {_full_year(found[2])}"
    text = text.replace(" @ ", " ")  # Kibana
    # dateutil reads GMT+2 as POSIX does, two hours behind, which is not what people mean.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)| \([^)]*\)$", "", text)
    # It also fills in what is missing. A year or a month that differs between two defaults was not given.
    one, other = (_parser().parse(text, default=default, tzinfos=_offset) for default in _DEFAULTS)
    if one != other:
        raise ValueError(text)
    return one


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if seconds is None and zone and zone not in _ZONES:
        raise ValueError(zone)
    return _ZONES[zone] * 3600 if seconds is None and zone else seconds


@cache
def _parser() -> "parser":
    from babel.dates import get_month_names
    from dateutil.parser import parser, parserinfo

    tables = [get_month_names(width, locale=each) for each in _LANGUAGES for width in ("wide", "abbreviated")]
    months = [{table[number].rstrip(".") for table in tables} for number in range(1, 13)]
    months[2].add("Mrz")  # Windows' own German for March

    class Words(parserinfo):
        MONTHS = [tuple(names) for names in months]
        JUMP = [*parserinfo.JUMP, "de", "uhr"]

    return parser(Words())
