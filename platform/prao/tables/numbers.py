"""Numbers as people and accountants write them. The decimal mark is decided for a whole column."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal
from functools import cache
from typing import NamedTuple

from prao.tables.faults import BadCell

MISSING = frozenset({"", "-", "--", "\u2013", "\u2014", "n/a", "#n/a", "na", "n.a.", "nan", "null", "none"})

CURRENCY = (
    r"(?:(?:AU|US|CA|NZ) \$|[A-Z]{0,3}[$£¥฿৳֏៛﷼\u20a0-\u20c0]|USD|EUR|GBP|JPY|CHF|CAD|AUD|NZD"
    r"|CNY|RMB|INR|SEK|NOK|DKK|PLN|CZK|HUF|RON"
    r"|BRL|MXN|ZAR|SGD|HKD|KRW|TRY|RUB|UAH|ILS|AED|SAR|THB|IDR|MYR|PHP|VND|TWD|NGN|KES|EGP|ARS|CLP|COP"
    r"|[Kk]r\.?|zł|Kč|Ft|Fr\.|Rs\.?|Rp|RM|R|lei|TL|KSh|S/|\u043b\u0432\.?|\u0433\u0440\u043d\.?|\u0440\u0443\u0431\.?|円|元|원)"
)
"""A regular expression that matches a currency's sign, such as €, or a common code, such as EUR."""
_LOCAL_SIGNS = {"US$": "USD", "AU$": "AUD", "S$": "SGD", "zł": "PLN", "Kč": "CZK", "Ft": "HUF", "lei": "RON"}
_LOCAL_SIGNS |= {
    "₽": "RUB",
    "₺": "TRY",
    "TL": "TRY",
    "₴": "UAH",
    "₦": "NGN",
    "฿": "THB",
    "R": "ZAR",
    "S/": "PEN",
}
_LOCAL_SIGNS |= {"Rp": "IDR", "RM": "MYR", "Fr": "CHF", "KSh": "KES", "RMB": "CNY", "円": "JPY", "원": "KRW"}
_SIGNS = r"[-+(\s]*"
_WRITTEN = re.compile(
    rf"({_SIGNS})({CURRENCY}|[A-Z]{{3}})?({_SIGNS})(\d(?:[\d.,' ]*\d)?|[.,]\d+)"
    rf"([eE][+-]?\d{{1,2}})?(?:[.,]-{{0,2}})?"
    rf"([)\s]*)({CURRENCY}|[A-Z]{{3}}|%)?([-)\s]*)"
)
_CENTS = re.compile(r"-?\d{1,30}\.\d\d?")
_DASH_FOR_ZERO = re.compile(rf"({CURRENCY})\s*-|-\s*({CURRENCY})")
_NEGATIVE = {"": False, "+": False, "-": True, "()": True, "(-)": True}
_LOOK_ALIKES = str.maketrans("\u2212\u2013\u2019", "--'")


def _digits(mark: str, other: str) -> re.Pattern[str]:
    # Groups of two are Indian: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{other}' ]\d{{3}})+|[1-9]\d?(?:[{other}]\d\d)+[{other}]\d{{3}}"
    return re.compile(rf"({grouped}|\d*)(?:[{mark}](\d+))?")


_DIGITS = {".": _digits(".", ","), ",": _digits(",", ".")}
_UNGROUPED = str.maketrans("", "", ".,' ")


class Exact(str):
    """A workbook's numeric cell. Its point is decimal, however the text around it is spelled."""

    __slots__ = ()


class Written(NamedTuple):
    """What a cell means if the decimal mark is a point, and if it is a comma."""

    cell: str
    point: Decimal | None
    comma: Decimal | None
    currency: str = ""


@cache
def is_currency(unit: str) -> bool:
    """Return whether `unit` is a currency's sign, such as €, or its ISO code."""
    from babel.numbers import is_currency as is_code

    return bool(re.fullmatch(CURRENCY, unit)) or is_code(unit)


def currency_code(unit: str) -> str | None:
    """Return the ISO code for `unit`, a sign or a code. None if it is unknown or shared, as $ is."""
    from babel.numbers import is_currency as is_code

    unit = unicodedata.normalize("NFKC", unit).replace(" ", "").rstrip(".")
    return unit.upper() if is_code(unit.upper()) else _codes_by_sign().get(unit)


@cache
def _codes_by_sign() -> dict[str, str]:
    from babel import Locale

    codes = {sign: code for code, sign in Locale("en").currency_symbols.items() if sign not in ("$", "¥")}
    return codes | _LOCAL_SIGNS


def parse(cell: str) -> Written | None:
    """Read the text `cell` as a number, or return None if it is not one.

    `1,234` means different things in different countries, so the result has both: `point` is the value if the
    decimal mark is a point, and `comma` if it is a comma. One that is impossible is None.
    """
    if isinstance(cell, Exact) or cell.isdecimal():
        return Written(cell, value := Decimal(cell), value)
    if _CENTS.fullmatch(cell):  # most cells, for a fraction of the work
        return Written(cell, Decimal(cell), None)
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_LOOK_ALIKES)
    if not (found := _WRITTEN.fullmatch(text.removeprefix("'")) if len(text) < 64 else None):
        zero = _DASH_FOR_ZERO.fullmatch(text)
        return zero and Written(cell, Decimal(0), Decimal(0), zero[1] or zero[2])
    opening, before, inner, digits, exponent, closing, after, last = found.groups("")
    if (negative := _NEGATIVE.get("".join((opening + inner + closing + last).split()))) is None:
        return None
    if not all(is_currency(unit) for unit in (before, after.strip("%")) if unit):
        return None
    readings: list[Decimal | None] = []
    for pattern in _DIGITS.values():
        if parts := pattern.fullmatch(digits):
            value = Decimal(f"{parts[1].translate(_UNGROUPED)}.{parts[2] or ''}{exponent}")
            value = value / 100 if after == "%" else value
            readings.append(-value if negative else value)
        else:
            readings.append(None)
    point, comma = readings
    currency = max(before, after.strip("%"), key=len)  # in $12 CAD, the code says more than the sign
    return None if point is comma is None else Written(cell, point, comma, currency)


def parse_column(cells: Iterable[str]) -> list[Written | None]:
    """None where there is no value. Raises BadCell."""
    column = []
    for cell in cells:
        if not (written := parse(cell)) and cell.lower() not in MISSING:
            raise BadCell(cell, "is not a number. Correct it, or leave the cell empty")
        column.append(written)
    return column


def evident_mark(column: Iterable[Written | None]) -> str | None:
    """The decimal mark, from the first number that can be read in only one way."""
    telling = next((one for one in column if one and (one.point is None or one.comma is None)), None)
    return telling and ("," if telling.point is None else ".")


def value_of(written: Written, mark: str | None, separator: str) -> Decimal:
    """Raises BadCell if it goes against the column's `mark`, or needs one and there is none."""
    cell, point, comma, currency = written
    if point != comma and not mark:
        if currency and ("," in cell or currency in ("€", "EUR")):
            mark = "." if "," in cell else ","  # such prices have no third decimal place
        elif separator == ",":
            mark = "."
        else:
            raise BadCell(cell, f'could be {point} or {comma}. Set `decimal` to "." or ","')
    if (value := comma if mark == "," else point) is None:
        raise BadCell(cell, f'does not fit a column whose decimal mark is "{mark}". Write them all alike')
    return value
