"""One evaluation, in whichever process it is made."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic_core import to_jsonable_python

from prao.agent.cel.decimals import Decimals, with_operators_as_calls
from prao.agent.cel.long_lists import LongLists
from prao.agent.cel.tokens import tokens_of
from prao.base.values import shortened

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
        # A uint would come back from Python as an int.
        lists = LongLists(source, variables) if is_large and not _UNSIGNED.search(source) else None
        if lists:
            source, variables, functions = lists.source, lists.variables, functions | lists.functions
        if decimals or lists:
            program, _ = compiled(source)
        value = program.execute(cel.Context(variables, functions))
        value = to_jsonable_python(lists.result(value) if lists else value, inf_nan_mode="null")
        return decimals.marked(value) if decimals and decimals.texts else value
    except KeyError as error:
        raise Failure(f"reads {error}, which is not there") from None
    except BaseException as error:  # a panic in CEL's Rust code is no Exception
        if isinstance(error, KeyboardInterrupt | SystemExit):
            raise
        if isinstance(error, MemoryError) or "failed: MemoryError" in str(error):
            raise Failure(f"needs too much memory. {ADVICE}") from None
        raise Failure(f"failed: {shortened(str(error), 300)}") from None
