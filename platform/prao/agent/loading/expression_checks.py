"""Checks that each of an agent's expressions parses, and reads only what will be there."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

from prao.agent.expressions import Expression, ExpressionError, expressions_in, parse_condition
from prao.agent.loading.problems import Fault
from prao.agent.plans import Location
from prao.base.errors import suggest
from prao.run.signals import Signal

IN_A_RUN = frozenset({"signal", "steps", "calls", "decisions", "settings", "now", "has_model"})

_STEP_FIELDS = ("ok", "skipped", "drafted", "result", "error")
# CEL reports its type names and its extensions' namespaces as variables.
_CELS_OWN = {"bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"}
_CELS_OWN |= {"base64", "google", "lists", "math", "optional", "sets", "strings"}
_TEXT = re.compile(r"""("{3}|'{3}|"|')(?:\\.|(?!\1).)*\1|//[^\n]*""", re.DOTALL)
_MACRO = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)\s*,")
_FIELD = re.compile(r"(?<![\w.])(\w+)\.(\w+)\b(?!\s*\()")


@dataclass(frozen=True)
class Visible:
    """What an expression can read in one place."""

    variables: frozenset[str]
    secrets: Collection[str] = ()
    steps: Collection[str] = ()
    arguments: Collection[str] | None = None
    """None where any argument may turn up."""

    def plus(self, *variables: str) -> "Visible":
        return replace(self, variables=self.variables.union(variables))

    def check_condition(self, location: Location, written: Any) -> Iterator[Fault]:
        """Text is one bare expression. Anything else may hold templates."""
        if not isinstance(written, str):
            yield from self.check_template(location, written)
            return
        try:
            yield from ((location, fault) for fault in self._faults(parse_condition(written)))
        except ExpressionError as error:
            yield location, str(error)

    def check_template(self, location: Location, written: Any) -> Iterator[Fault]:
        if isinstance(written, dict | list):
            for key, part in written.items() if isinstance(written, dict) else enumerate(written):
                yield from self.check_template((*location, key), part)
            return
        try:
            yield from (
                (location, fault) for found in expressions_in(written) for fault in self._faults(found)
            )
        except ExpressionError as error:
            yield location, str(error)

    def _faults(self, expression: Expression) -> Iterator[str]:
        code = _TEXT.sub("''", expression.source)
        read = expression.variables - set(_MACRO.findall(code))
        for name in sorted(read - self.variables - _CELS_OWN):
            yield f'there is no variable "{name}" here. {suggest(name, self.variables)}'
        read &= self.variables
        for step, field in sorted(expression.step_fields if "steps" in read else ()):
            if step and step not in self.steps:
                yield f'no earlier step at this level has the id "{step}". {suggest(step, self.steps)}'
            elif step and field and field not in _STEP_FIELDS:
                yield f'a step has no "{field}". {suggest(field, _STEP_FIELDS)}'
        for variable, field in _FIELD.findall(code):
            if variable in read and (fault := self._missing(variable, field)):
                yield fault

    def _missing(self, variable: str, field: str) -> str | None:
        if variable == "args" and self.arguments is not None and field not in self.arguments:
            return f'there is no argument "{field}". {suggest(field, self.arguments)}'
        if variable == "settings" and field in self.secrets:
            return f"settings.{field} is a secret, which only a tool can read, from ctx.settings"
        if variable == "signal" and field not in (fields := Signal().for_expressions()):
            return f'a signal has no "{field}"; what a job brings is in signal.data. {suggest(field, fields)}'
        return None
