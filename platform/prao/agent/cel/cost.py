"""Whether an evaluation is sure to be brief. The estimate errs on the high side."""

import math
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from prao.agent.cel.tokens import Group, Tokens, arguments_at, flat, macro_at, tokens_of
from prao.base.results import DecimalText

_MOST_VALUES = 2_000
"""CEL takes about 10 ms to convert so many."""
_MOST_COPIES = 300_000
"""Of one value. CEL copies a map to read a field of it, and a list to add to it."""
_CHARACTERS_IN_A_VALUE = 100
_COPIES_IN_A_REGEX = 200
_COMPARE_ALL_PAIRS = {"distinct", "contains", "equivalent", "intersects"}


@dataclass
class Size:
    values: float = 0
    longest: int = 1
    """The most items in one list or map."""
    has_decimals: bool = False


def size_of(variables: dict[str, Any]) -> Size:
    """Stops counting once the data is too large to be cheap."""
    size, level = Size(), [*variables.values()]
    for value in level:
        if isinstance(value, str):
            size.values += len(value) / _CHARACTERS_IN_A_VALUE
            size.has_decimals |= type(value) is DecimalText
        elif isinstance(value, dict | list | tuple):
            size.longest = max(size.longest, len(value))
            if len(level) + len(value) > _MOST_VALUES:
                return Size(math.inf)
            level += value.values() if isinstance(value, dict) else value
    size.values += len(level)
    return size


@dataclass
class _Shape:
    """What is known of the cost from the source alone."""

    length: float
    depth: int = 0
    """Of loops within loops."""
    literal_items: int = 1
    additions: int = 0
    factor: float = 1
    regroups: bool = False
    """It can make a list that is longer than any in the data."""
    expansions: int = 0
    """Calls whose result can be as large as the product of their arguments."""


def is_cheap(source: str, size: Size) -> bool:
    shape = _shape_of(source)
    if size.values > _MOST_VALUES or shape.depth + shape.expansions > 8:
        return False
    values = size.values + shape.length
    characters = values * _CHARACTERS_IN_A_VALUE
    items = characters if shape.regroups else max(size.longest, shape.literal_items) * (1 + shape.additions)
    work = values * max(shape.length / 10, 1) * items**shape.depth * characters**shape.expansions
    return work * shape.factor * (10 if size.has_decimals else 1) <= _MOST_COPIES


@lru_cache(maxsize=2048)
def _shape_of(source: str) -> _Shape:
    shape = _Shape(length=len(source) / 5)
    _study(tokens_of(source), shape, 0)
    return shape


def _study(tokens: Tokens, shape: _Shape, depth: int) -> None:
    shape.depth = max(shape.depth, depth)
    shape.literal_items = max(shape.literal_items, tokens.count(",") + 1)
    shape.additions += tokens.count("+")
    for at, token in enumerate(tokens):
        if isinstance(token, Group):
            macro = macro_at(tokens, at - 2) if at >= 2 else None
            if macro and macro[0] == "map":  # `.map(x, x + x)` doubles, each time
                shape.factor *= max([*flat(macro[2])].count(macro[1]), 1)
            _study(token.tokens, shape, depth + bool(macro))
            continue
        arguments = arguments_at(tokens, at + 1)
        if arguments is None:
            continue
        if token == "range":
            shape.factor = math.inf
        elif token == "matches":
            shape.factor *= _regex_factor(arguments)
        elif token in ("replace", "join"):
            literal = _last_literal(arguments)
            shape.factor *= max(len(literal) - 2, 1) if literal else 1
            shape.expansions += bool(arguments) and not literal
        elif token in ("split", "flatten"):
            shape.regroups = True
        elif token in _COMPARE_ALL_PAIRS and not _last_literal(arguments):
            shape.depth = max(shape.depth, depth + 1)


def _last_literal(arguments: Tokens) -> str | None:
    """The last argument, if it is written out as a string."""
    if arguments and arguments[-2:-1] in ((), (",",)) and isinstance(arguments[-1], str):
        return arguments[-1] if arguments[-1].endswith(("'", '"')) else None
    return None


def _regex_factor(arguments: Tokens) -> float:
    """A pattern is compiled at each use, and `\\w{200}` takes a tenth of a second."""
    pattern = _last_literal(arguments)
    if pattern is None:
        return math.inf
    repeats = [float(count) for count in re.findall(r"(\d+),?\s*}", pattern)]
    return _COPIES_IN_A_REGEX * math.prod(max(count, 1) for count in repeats)
