"""Cutting an expression's data down to the parts that it reads, since CEL converts all that it is given."""

import re
import sys
from collections import defaultdict
from typing import Any

from prao.agent.cel.tokens import Group, Tokens, arguments_at, macro_at, tokens_of, written

_PLAIN_INDEX = re.compile(r"""(\d+)|'([^'\\]*)'|"([^"\\]*)\"""")
_ITEMS = "*"
_ROW = "prao row"


class _Need:
    """What is read of a value: all of it, or some of its fields, or something of each of its items."""

    def __init__(self) -> None:
        self.whole = False
        self.parts: defaultdict[str, _Need] = defaultdict(_Need)
        self.reach = 0
        """How far into a list its items are read."""

    def items(self, reach: int = sys.maxsize) -> "_Need":
        self.reach = max(self.reach, reach)
        return self.parts[_ITEMS]

    def cut(self, value: Any) -> Any:
        if self.whole or not isinstance(value, dict | list):
            return value
        if isinstance(value, list):
            items = self.parts.get(_ITEMS)
            return [items.cut(item) for item in value[: self.reach]] if items else []
        if _ITEMS in self.parts:
            return value
        return {name: need.cut(value[name]) for name, need in self.parts.items() if name in value}


class Narrowed:
    """The same expression over less data. A path such as `steps.a.result.rows` becomes one variable."""

    def __init__(self, source: str, variables: dict[str, Any]) -> None:
        self._given = variables
        self._found: dict[str, tuple[Any, _Need]] = {}
        self._rows: list[Any] | None = None
        tokens = self._walk(tokens_of(source), {}, "top")
        if self._rows is not None:  # the last `filter(r, test)` becomes `map(r, test, the number of r)`
            inside = tokens[-1].tokens
            tokens[-2:] = ["map", Group("(", (*inside, ",", f"{inside[0]}['{_ROW}']"))]
        self.source = written(tokens)
        self.variables = {name: need.cut(value) for name, (value, need) in self._found.items()}
        if self._rows:
            for number, row in enumerate(self.variables["prao_0"]):
                row[_ROW] = number

    def restored(self, value: Any) -> Any:
        """The expression's value. If it only filters rows, CEL has seen no more of them than it had to."""
        return value if self._rows is None else [self._rows[number] for number in value]

    def _walk(self, tokens: Tokens, bound: dict[str, _Need], within: str = "") -> list[Any]:
        """`bound` has the variables of the enclosing macros. `within` is has, size, top or nothing."""
        out: list[Any] = []
        at = 0
        while at < len(tokens):
            token, macro = tokens[at], macro_at(tokens, at)
            if macro:
                out += self._macro(macro, bound, _Need())
                at += 3
            elif isinstance(token, Group):
                is_function = token.bracket == "(" and out[-1:] in (["has"], ["size"]) and out[-2:-1] != ["."]
                inside = self._walk(token.tokens, bound, out[-1] if is_function else "")
                out.append(Group(token.bracket, tuple(inside)))
                at += 1
            elif (token in bound or token in self._given) and self._is_variable(tokens, at):
                at = self._chain(tokens, at, bound, within, out)
            else:
                out.append(token)
                at += 1
        return out

    @staticmethod
    def _is_variable(tokens: Tokens, at: int) -> bool:
        return (at == 0 or tokens[at - 1] != ".") and arguments_at(tokens, at + 1) is None

    def _macro(self, macro: tuple[str, str, Tokens], bound: dict[str, _Need], items: _Need) -> list[Any]:
        name, variable, body = macro
        return [".", name, Group("(", (variable, ",", *self._walk(body, bound | {variable: items})))]

    def _chain(self, tokens: Tokens, start: int, bound: dict[str, _Need], within: str, out: list[Any]) -> int:
        """Follow a variable through its fields, indexes and macros. Returns the place after them."""
        name, at, value = tokens[start], start + 1, None
        if name in bound:
            need = bound[name]
        else:
            value, at = _looked_up(self._given[name], tokens, at, keep_last=within == "has")
            name, need = f"prao_{len(self._found)}", _Need()
            self._found[name] = value, need
        out.append(name)
        root = need
        while at < len(tokens):
            macro, field = macro_at(tokens, at), _field_at(tokens, at)
            if macro:
                out += self._macro(macro, bound, need.items())
                at += 3
                if macro[0] != "filter":
                    return at
            elif field:
                out += tokens[at : at + 2]
                need, at = need.parts[field], at + 2
            elif isinstance(tokens[at], Group) and tokens[at].bracket == "[":
                out.append(Group("[", (*self._walk(tokens[at].tokens, bound),)))
                index = written(tokens[at].tokens)
                need, at = need.items(int(index) + 1) if index.isdigit() else need.items(), at + 1
            else:
                break
        alone = within if start == 0 and at == len(tokens) else ""
        if alone == "size" or tokens[at : at + 3] == (".", "size", Group("(", ())):
            if need is root and isinstance(value, list) and not need.parts:
                # As many characters as there are items: one value to convert.
                self._found[name] = "." * len(value), need
            need.items()
        elif alone == "top" and need is root and _can_number(value, need):
            self._rows = value
        elif alone != "has":
            need.whole = True
        return at


def _can_number(rows: Any, need: _Need) -> bool:
    row = need.parts.get(_ITEMS)
    if not row or row.whole or _ITEMS in row.parts:
        return False
    return isinstance(rows, list) and all(isinstance(each, dict) for each in rows)


def _field_at(tokens: Tokens, at: int) -> str | None:
    if tokens[at] == "." and tokens[at + 1].isidentifier() and arguments_at(tokens, at + 2) is None:
        return str(tokens[at + 1])
    return None


def _looked_up(value: Any, tokens: Tokens, at: int, *, keep_last: bool) -> tuple[Any, int]:
    """Follow fields and literal indexes for as long as they are there. CEL reports one that is not."""
    while at < len(tokens):
        token, width = tokens[at], 2
        key: str | int | None = _field_at(tokens, at)
        if isinstance(token, Group) and token.bracket == "[":
            index = _PLAIN_INDEX.fullmatch(written(token.tokens))
            key, width = (int(index[1]) if index[1] else index[2] or index[3]) if index else None, 1
        if isinstance(value, list):
            is_there = isinstance(key, int) and key < len(value)
        else:
            is_there = isinstance(value, dict) and key in value
        if not is_there or (keep_last and at + width == len(tokens)):
            break
        value, at = value[key], at + width
    return value, at
