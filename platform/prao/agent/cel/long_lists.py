"""Macros over long lists, in linear time and little memory.

The library copies the whole result of `filter` or `map` for each new item, and a list takes several times
more memory in CEL than in Python. So each list gets a number and stays in Python: CEL reads it a chunk at a
time, and adds to it an item at a time. `rows.map(r, f(r))` becomes, with list 1 for `rows`:

    true.prao_chunks(1).all(prao_at, prao_chunk(1, prao_at).all(r, prao_add(2, f(r)))).prao_take(2)
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from prao.agent.cel.tokens import Group, Tokens, flat, macro_at, tokens_of, written

CHUNK = 500
_SIZE = (".", "size", Group("(", ()))


class LongLists:
    def __init__(self, source: str, variables: dict[str, Any]) -> None:
        self._lists: defaultdict[int, list[Any]] = defaultdict(list)
        self._count = 0
        self._words = [*flat(tokens_of(source))]
        self.variables = dict(variables)
        tokens, self._result = self._rewrite(tokens_of(source), in_loop=False)
        self.source = written(tokens)
        self.functions: dict[str, Callable[..., Any]] = {
            "prao_chunks": lambda _, number: [*range(0, len(self._lists[number]), CHUNK)],
            "prao_chunk": lambda number, at: self._lists[number][at : at + CHUNK],
            "prao_add": self._add,
            "prao_take": lambda _, number: self._lists[number],
            "prao_size": lambda _, number: len(self._lists[number]),
            "prao_clear": self._clear,
        }

    def result(self, value: Any) -> Any:
        """What the expression gave, from what its rewritten source gave."""
        return self._lists[self._result] if self._result else value

    def _add(self, number: int, item: Any) -> bool:
        self._lists[number].append(item)
        return True

    def _clear(self, value: Any, number: int) -> Any:
        self._lists[number] = []
        return value

    def _number(self) -> int:
        self._count += 1
        return self._count

    def _rewrite(self, tokens: Tokens, *, in_loop: bool) -> tuple[list[Any], int]:
        """Also gives the number of a list that is the value of all these tokens, and is left in Python."""
        out: list[Any] = []
        at = held = 0  # `held` numbers the list that the tokens just before `at` stand for
        is_one_chain = True
        while at < len(tokens):
            token, macro = tokens[at], macro_at(tokens, at)
            if macro and (macro[0] in ("filter", "map") or (held and macro[0] in ("all", "exists"))):
                text, held = self._macro(*macro, held, in_loop)
                out, at = [*out, text], at + 3
            elif held and tokens[at : at + 3] == _SIZE:
                out, at, held = [*out, f".prao_size({held})"], at + 3, 0
            elif held:
                out, held = [*out, f".prao_take({held})"], 0
            elif isinstance(token, Group):
                repeats = in_loop or (at >= 2 and macro_at(tokens, at - 2) is not None)
                inside, inner = self._rewrite(token.tokens, in_loop=repeats)
                if inner and token.bracket == "(" and out[-1:] == ["size"] and out[-2:-1] != ["."]:
                    out[-1] = f"({written(inside)}).prao_size({inner})"
                else:
                    out.append(Group(token.bracket, _taken(inside, inner)))
                at += 1
            elif not in_loop and macro_at(tokens, at + 1) and self._is_long(token):
                held = self._number()
                self._lists[held] = self.variables.pop(token)
                out, at = [*out, "true"], at + 1
            else:
                is_one_chain &= token == "." or (token.isidentifier() and token != "in")
                out, at = [*out, token], at + 1
        return (out, held) if is_one_chain else ([*_taken(out, held)], 0)

    def _is_long(self, name: str) -> bool:
        value = self.variables.get(name)
        return isinstance(value, list) and len(value) > CHUNK and self._words.count(name) == 1

    def _macro(self, name: str, variable: str, body: Tokens, held: int, in_loop: bool) -> tuple[str, int]:
        body, made = _taken(*self._rewrite(body, in_loop=True)), 0
        step, clear = written(body), ""
        if name in ("filter", "map"):
            test, item = (body, (variable,)) if name == "filter" else (("true",), body)
            if "," in body:  # map(x, test, item)
                test, item = body[: body.index(",")], body[body.index(",") + 1 :]
            name, made = "all", self._number()
            step = f"({written(test)}) ? prao_add({made}, {written(item)}) : true"
            clear = f".prao_clear({made})" if in_loop else ""
        loop = f".{name}({variable}, {step})"
        if held:
            loop = f".prao_chunks({held}).{name}(prao_at, prao_chunk({held}, prao_at){loop})"
        return clear + loop, made


def _taken(tokens: list[Any], held: int) -> Tokens:
    return (*tokens, f".prao_take({held})") if held else tuple(tokens)
