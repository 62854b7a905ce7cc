"""Decimals stay text inside CEL, so that they are passed on exactly. Operators take them as numbers."""

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import cache, partial
from typing import Any

from prao.agent.cel.tokens import Group, Tokens, written
from prao.base.results import DecimalText
from prao.base.values import map_strings

_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": operator.mod,
}
_SEPARATORS = (",", "?", ":", "&&", "||")
_LOOSEST_FIRST = (_SEPARATORS, (*_COMPARISONS, "in"), ("+", "-"), ("*", "/", "%"))
_OPERATORS = {"!", *(each for level in _LOOSEST_FIRST for each in level)}
_PICK = {"min": min, "max": max, "math.least": min, "math.greatest": max}


def with_operators_as_calls(tokens: Tokens) -> str:
    """`a > b` becomes `prao_apply('>', a, b)`, since the library lets no operator be overloaded."""
    parts, start = [], 0
    for at, token in enumerate(tokens):
        if token in _SEPARATORS:
            parts += [_operation(tokens[start:at]), token]
            start = at + 1
    return " ".join([*parts, _operation(tokens[start:])])


def _operation(tokens: Tokens) -> str:
    for level in _LOOSEST_FIRST[1:]:
        for at in range(len(tokens) - 1, 0, -1):
            if tokens[at] in level and tokens[at - 1] not in _OPERATORS:
                return (
                    f"prao_apply('{tokens[at]}', {_operation(tokens[:at])}, {_operation(tokens[at + 1 :])})"
                )
    if tokens[:1] == ("-",) and not (isinstance(tokens[1], str) and tokens[1][0].isdigit()):
        return f"prao_negate({_operation(tokens[1:])})"
    return written(
        [
            Group(each.bracket, (with_operators_as_calls(each.tokens),)) if isinstance(each, Group) else each
            for each in tokens
        ]
    )


class Decimals:
    """Those in one evaluation's data. CEL hands back plain strings, so they are known by their text."""

    def __init__(self, variables: dict[str, Any]) -> None:
        self.texts: set[str] = set()
        level = [*variables.values()]
        while level:
            value = level.pop()
            if type(value) is DecimalText:
                self.texts.add(value)
            elif isinstance(value, dict | list):
                level += value.values() if isinstance(value, dict) else value

    def marked(self, value: Any) -> Any:
        return map_strings(value, lambda text: DecimalText(text) if text in self.texts else text)

    def functions(self, standard: dict[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
        numeric = {
            name: partial(self._call, name, function)
            for name, function in standard.items()
            if name in ("sum", "sort", *_PICK) or name.startswith("math.")
        }
        return standard | numeric | {"prao_apply": self._apply, "prao_negate": self._negate}

    def _numbers(self, values: list[Any]) -> list[Decimal] | None:
        """None unless some are Decimals, and all the others are numbers."""
        others = [each for each in values if not (isinstance(each, str) and each in self.texts)]
        if len(others) == len(values) or any(type(each) not in (int, float) for each in others):
            return None
        return [Decimal(str(each)) for each in values]

    def _apply(self, symbol: str, left: Any, right: Any) -> Any:
        if symbol == "in":
            pairs = (self._numbers([left, each]) for each in right) if isinstance(right, list) else ()
            if any(pair and pair[0] == pair[1] for pair in pairs):
                return True
        elif numbers := self._numbers([left, right]):
            if symbol in _COMPARISONS:
                return _COMPARISONS[symbol](*numbers)
            if symbol in "/%" and not numbers[1]:
                raise ZeroDivisionError("division by zero")
            return float(_ARITHMETIC[symbol](*numbers))
        return _program(f"a {symbol} b").execute({"a": left, "b": right})

    def _negate(self, value: Any) -> Any:
        return -float(value) if self._numbers([value]) else _program("-a").execute({"a": value})

    def _call(self, name: str, function: Callable[..., Any], *args: Any) -> Any:
        values = args[0] if len(args) == 1 and isinstance(args[0], list) else list(args)
        numbers = self._numbers(values)
        if not numbers:
            return function(*args)
        if name == "sum":
            return float(sum(numbers))
        if name == "sort" or name in _PICK:
            return _PICK.get(name, sorted)(values, key=lambda each: Decimal(str(each)))
        return function(*map(float, numbers))


@cache
def _program(source: str) -> Any:
    import cel

    return cel.compile(source)
