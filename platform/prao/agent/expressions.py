"""Conditions and `${…}` templates, in CEL."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import getitem
from typing import Any

from pydantic_core import to_jsonable_python

from prao.agent.cel.cost import is_cheap, size_of
from prao.agent.cel.evaluation import Failure, compiled, evaluate
from prao.agent.cel.narrowing import Narrowed
from prao.agent.cel.processes import MAX_VALUE, evaluate_apart
from prao.base.errors import PraoError
from prao.base.results import decimals_in, with_decimals
from prao.base.values import MIB, as_text, map_strings, shortened

MAX_ITEMS = 1_000
"""The most items that one `for_each` may go through."""
_MODEL_LENGTH = 500
_MACROS = re.compile(r"\b(all|exists|exists_one|existsOne|map|filter|range)(\s|//.*)*\(")
_PATH = re.compile(r"\w+(\.\w+)*")
_STEP = re.compile(r"""(?<![\w.])steps\b(?:\.(\w+)|\[['"]([^'"]+)['"]\])?(?:\.(\w+))?""")


class ExpressionError(PraoError):
    """An expression does not parse, or cannot be evaluated."""


Scope = Mapping[str, Any | Callable[["Expression"], Any]]
"""Variables by name. A function is called only if the expression reads it: CEL converts all it is given."""


@dataclass(frozen=True)
class Expression:
    source: str
    variables: frozenset[str]

    def value(self, scope: Scope) -> Any:
        given = {name: scope[name] for name in self.variables if name in scope}
        variables = {name: part(self) if callable(part) else part for name, part in given.items()}
        if _PATH.fullmatch(self.source):
            # Looked up here, since CEL would convert all that is around the value, and shuffle its keys.
            with suppress(KeyError, TypeError):
                return _copy(reduce(getitem, self.source.split("."), variables))
        try:
            return self._evaluate(variables)
        except Failure as failure:
            raise ExpressionError(f"`{self.source}` {failure}") from None

    def _evaluate(self, variables: dict[str, Any]) -> Any:
        size = size_of(variables)
        if not size.has_decimals and is_cheap(self.source, size):
            return evaluate(self.source, variables, has_decimals=False)
        narrowed = Narrowed(self.source, variables)
        size = size_of(narrowed.variables)
        if is_cheap(self.source, size):
            value = evaluate(narrowed.source, narrowed.variables, has_decimals=size.has_decimals)
        else:
            value = evaluate_apart(narrowed.source, narrowed.variables)
        return narrowed.restored(value)

    @property
    def step_fields(self) -> set[tuple[str, str]]:
        """Each (id, field) read from `steps`. The id is empty where it cannot be told in advance."""
        if "steps" not in self.variables:
            return set()
        return {(dotted or quoted, field) for dotted, quoted, field in _STEP.findall(self.source)}

    def check_written_by_model(self) -> None:
        if len(self.source) > _MODEL_LENGTH:
            raise ExpressionError(f"an expression is longer than the limit of {_MODEL_LENGTH} characters")
        if macro := _MACROS.search(self.source):
            raise ExpressionError(f"`{self.source}` uses {macro[1]}(); the only macro allowed is has()")


def _copy(value: Any) -> Any:
    return with_decimals(to_jsonable_python(value, inf_nan_mode="null"), decimals_in(value))


@lru_cache(maxsize=2048)
def parse(source: str) -> Expression:
    try:
        program, _ = compiled(source)
    except ValueError as error:
        raise ExpressionError(f"`{shortened(source, 200)}` is not valid CEL: {_first_line(error)}") from None
    return Expression(source, frozenset(program.variables()))


def _first_line(error: Exception) -> str:
    return shortened(str(error).rpartition("ERROR: <input>:")[2].splitlines()[0], 200)


def parse_condition(source: str) -> Expression:
    """Parse the CEL condition `source`, with or without `${…}` around it. Raises ExpressionError."""
    source = source.strip()
    return parse(source[2:-1] if source.startswith("${") and source.endswith("}") else source)


def condition_holds(rule: str | bool, scope: Scope) -> bool:
    """Evaluate the CEL condition `rule` with the variables in `scope`. Raises ExpressionError."""
    value = rule if isinstance(rule, bool) else parse_condition(rule).value(scope)
    if not isinstance(value, bool):
        raise ExpressionError(f"`{rule}` gave {shortened(value, 80)}, not true or false")
    return value


def _parts(template: str) -> Iterator[str | Expression]:
    """Split at each `${…}`. The expression ends at the first brace at which it parses."""
    while (start := template.find("${")) >= 0:
        error = ExpressionError(f"`{shortened(template[start:], 80)}` has no closing brace")
        for brace in list(re.finditer("}", template[start:]))[:50]:
            end = start + brace.start()
            try:
                expression = parse(template[start + 2 : end].strip())
                break
            except ExpressionError as unparsed:
                error = unparsed
        else:
            raise error
        if start:
            yield template[:start]
        yield expression
        template = template[end + 1 :]
    if template:
        yield template


def fill(template: Any, scope: Scope) -> Any:
    """Fill in every `${…}`, once. A string that is one expression keeps the value's type."""

    room = MAX_VALUE

    def value_of(expression: Expression) -> Any:
        nonlocal room
        value = expression.value(scope)
        if (room := room - len(as_text(value))) < 0:
            raise ExpressionError(f"what is filled in comes to more than the limit of {MAX_VALUE // MIB} MiB")
        return value

    def filled(text: str) -> Any:
        values = [part if isinstance(part, str) else value_of(part) for part in _parts(text)]
        return values[0] if len(values) == 1 else "".join(map(as_text, values))

    return map_strings(template, filled)


def items_of(for_each: str | list[Any], scope: Scope) -> list[Any]:
    items = parse_condition(for_each).value(scope) if isinstance(for_each, str) else fill(for_each, scope)
    if not isinstance(items, list):
        raise ExpressionError(f"for_each needs a list, and `{for_each}` gave {shortened(items, 80)}")
    if len(items) > MAX_ITEMS:
        raise ExpressionError(f"for_each has {len(items):,} items, and the limit is {MAX_ITEMS:,}")
    return items


def expressions_in(template: Any) -> list[Expression]:
    found: list[Expression] = []
    map_strings(template, lambda text: found.extend(p for p in _parts(text) if isinstance(p, Expression)))
    return found
