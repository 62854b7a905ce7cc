"""Finding a price in a line, and the words that say what it is the price of."""

import re
from itertools import pairwise
from typing import NamedTuple

from prao.tables import CURRENCY

from .noise import MARK

_AMOUNT = r"\d{1,3}(?:[,.' ]\d{3}(?!\d)){1,4}(?:[.,]\d\d?)?|\d{1,12}(?:[.,]\d{1,6})?"
_SIGN = rf"(?!R ?\d|R\b){CURRENCY}"
_MONEY = re.compile(
    rf"(?<![\w.,])(?:{_SIGN} ?(?:{_AMOUNT})"
    rf"|(?:{_AMOUNT})(?:,-)? ?(?:{_SIGN}|(?i:euros?|dollars?))(?!\w| ?\d))"
    rf"|[$€£](?:{_AMOUNT})"
)
_MAGNITUDE = re.compile(r"[MB]\b|bn\b| ?(?i:million|billion)")
_FILLERS = re.compile(
    r"\b(?:the|our|prices?|pricing|priced|costs?|is|are|now|only|just|from|starts?|starting|at|for|ab)\b",
    re.IGNORECASE,
)
_EDGES = f" :,-\u2013\u2014|(*{MARK}"
_LONGEST_NAME = 6
_NEXT_OFFER = re.compile(r",|\band\b")


class Price(NamedTuple):
    name: str
    """Empty if the line does not say."""
    value: str
    """With its terms: `$29 per user/month`."""


def prices_in(line: str) -> list[Price]:
    """None from prose, in which an amount is seldom a price."""
    found = [one for one in _MONEY.finditer(line) if not _MAGNITUDE.match(line, one.end())]
    if not found or len((name := _words_of(line[: found[0].start()])).split()) > _LONGEST_NAME:
        return []
    starts, names = [(found[0].start(), 0)], [name]
    # In "Basic $9, Pro $29" the second amount has a name of its own. In "$9, or $90 a year" it has none.
    for before, one in pairwise(found):
        parts = list(_NEXT_OFFER.finditer(line, before.end(), one.start()))
        if name and parts and (other := _words_of(line[parts[-1].end() : one.start()]))[:1].isupper():
            starts.append((one.start(), parts[-1].start()))
            names.append(other)
    ends = [end for _, end in starts[1:]] + [len(line)]
    values = (line[start:end].rstrip(f"{_EDGES}.") for (start, _), end in zip(starts, ends, strict=True))
    return [Price(*pair) for pair in zip(names, values, strict=True)]


def _words_of(text: str) -> str:
    return " ".join(_FILLERS.sub("", text.rpartition(MARK)[2]).split()).strip(_EDGES)


def same_value(one: str, other: str) -> bool:
    """`$1,200.00 / month` is `$1200 per month`."""
    return _plain(one) == _plain(other)


def _plain(value: str) -> str:
    value = re.sub(r"(?<=\d)[.,]00(?!\d)|(?<=\d)[,' ](?=\d{3}(?!\d))", "", value)
    value = re.sub(r"\b(?:per|a)\b", "/", value.casefold())
    return re.sub(r"\bmo\b", "month", re.sub(r"\byr\b", "year", value)).replace(" ", "")
