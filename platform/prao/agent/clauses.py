"""Finding the part of a false condition that makes it false."""

import re
from contextlib import suppress

from prao.agent.expressions import ExpressionError, Scope, condition_holds, parse, parse_condition


def false_clause(rule: str | bool, scope: Scope) -> str:
    """Goes down through `&&`, `? :` and brackets, for as long as one part is to blame."""
    if isinstance(rule, bool):
        return str(rule).lower()
    source = parse_condition(rule).source.strip()
    with suppress(ExpressionError):
        if choice := _split(source, "?"):
            test, branches = choice
            if either := _split(branches, ":"):
                branch = either[0 if condition_holds(test, scope) else 1]
                return source if branch == "false" else false_clause(branch, scope)
        elif _split(source, "||"):
            pass
        elif both := _split(source, "&&"):
            return false_clause(both[1] if _holds_or_fails(both[0], scope) else both[0], scope)
        elif source.startswith("(") and source.endswith(")") and _parses(source[1:-1]):
            return false_clause(source[1:-1], scope)
    return " ".join(source.split())


def _holds_or_fails(source: str, scope: Scope) -> bool:
    """In CEL, an error on one side of `&&` gives way to false on the other."""
    try:
        return condition_holds(source, scope)
    except ExpressionError:
        return True


def _split(source: str, operator: str) -> tuple[str, str] | None:
    """At the first `operator` that is outside all brackets and quotes: there, what comes before it parses."""
    for found in re.finditer(re.escape(operator), source):
        if _parses(source[: found.start()]):
            return source[: found.start()].strip(), source[found.end() :].strip()
    return None


def _parses(source: str) -> bool:
    try:
        return bool(parse(source))
    except ExpressionError:
        return False
