"""One evaluation, in whichever process it is made."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic_core import to_jsonable_python

from prao.domain.cel.decimals import Decimals, with_operators_as_calls
from prao.domain.cel.tokens import Group, Tokens, macro_at, tokens_of, written
from prao.domain.values import shortened

ADVICE = "Give it less data, or do this work in a tool"
_UNSIGNED = re.compile(r"\buint\b|\b(\d+|0x\w+)[uU]\b")


class Failure(Exception):
    """Its message goes on from the expression, as in "failed: …"."""


@lru_cache(maxsize=2048)
def compiled(source: str) -> tuple[Any, dict[str, Callable[..., Any]]]:
    """The program, and the functions that it names. Raises ValueError."""
    import cel
    from cel.stdlib import STDLIB_FUNCTIONS

    program = cel.compile(source)
    named = set(program.functions())
    return program, {
        name: code for name, code in STDLIB_FUNCTIONS.items() if name.rpartition(".")[2] in named
    }


def evaluate(source: str, variables: dict[str, Any], *, has_decimals: bool, is_large: bool = False) -> Any:
    """The value as JSON data. Raises Failure."""
    import cel

    try:
        program, functions = compiled(source)
        decimals = Decimals(variables) if has_decimals else None
        if decimals and decimals.texts:
            source, functions = with_operators_as_calls(tokens_of(source)), decimals.functions(functions)
        if is_large and not _UNSIGNED.search(source):  # a uint would come back from Python as an int
            lists = _Lists()
            source, functions = written(lists.rewritten(tokens_of(source))), functions | lists.functions
        if has_decimals or is_large:
            program, _ = compiled(source)
        value = to_jsonable_python(program.execute(cel.Context(variables, functions)), inf_nan_mode="null")
        return decimals.marked(value) if decimals and decimals.texts else value
    except KeyError as error:
        raise Failure(f"reads {error}, which is not there") from None
    except BaseException as error:  # a panic in CEL's Rust code is no Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        if isinstance(error, MemoryError) or "failed: MemoryError" in str(error):
            raise Failure(f"needs too much memory. {ADVICE}") from None
        raise Failure(f"failed: {shortened(str(error), 300)}") from None


class _Lists:
    """Makes `filter` and `map` take linear time. The library copies their whole result for each new item.

    `rows.map(r, f(r))` becomes `rows.all(r, prao_add(0, f(r))).prao_take(0)`, where 0 numbers the macro.
    """

    def __init__(self) -> None:
        self._items: defaultdict[int, list[Any]] = defaultdict(list)
        self._count = 0
        self.functions: dict[str, Callable[..., Any]] = {
            "prao_clear": self._clear,
            "prao_add": self._add,
            "prao_take": self._take,
        }

    def rewritten(self, tokens: Tokens, *, in_loop: bool = False) -> Tokens:
        out: list[Any] = []
        for at, token in enumerate(tokens):
            macro = macro_at(tokens, at - 2) if at >= 2 else None
            if not isinstance(token, Group):
                out.append(token)
            elif macro and macro[0] in ("filter", "map"):
                out[-2:] = [
                    self._collecting(macro[0], macro[1], self.rewritten(macro[2], in_loop=True), in_loop)
                ]
            else:
                out.append(Group(token.bracket, self.rewritten(token.tokens, in_loop=in_loop or bool(macro))))
        return tuple(out)

    def _collecting(self, name: str, variable: str, body: Tokens, in_loop: bool) -> str:
        number = self._count = self._count + 1
        test, item = (body, (variable,)) if name == "filter" else (("true",), body)
        if "," in body:  # map(x, test, item)
            test, item = body[: body.index(",")], body[body.index(",") + 1 :]
        # An earlier round may have left items behind, if it failed and `||` passed over that.
        clear = f".prao_clear({number})" if in_loop else ""
        add = f"({written(test)}) ? prao_add({number}, {written(item)}) : true"
        return f"{clear}.all({variable}, {add}).prao_take({number})"

    def _clear(self, items: Any, number: int) -> Any:
        self._items.pop(number, None)
        return items

    def _add(self, number: int, item: Any) -> bool:
        self._items[number].append(item)
        return True

    def _take(self, _: bool, number: int) -> list[Any]:
        return self._items.pop(number, [])
