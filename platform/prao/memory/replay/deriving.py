"""Finds the expression that gives a value in every sample, and the conditions that all the samples meet."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from prao.agent.expressions import ExpressionError, fill
from prao.base.values import as_json, as_text

Sources = dict[str, Any]
"""All that one sample offers, by the expression that reads it."""

_DEEPEST, _WIDEST, _FIRST_ITEMS = 5, 100, 3
_LONGEST_CONSTANT = 100
_KEYWORDS = ("in", "null", "true", "false")
_PARTICULAR = re.compile(r"(\W*)(\S*[\d@]\S*?)(\W*)")


class Underivable(Exception):
    """No expression gives the value in every sample."""


def sources(expression: str, value: Any, depth: int = 0) -> Sources:
    found = {expression: value}
    parts: list[tuple[str, Any]] = []
    if isinstance(value, dict):
        parts = [(_field(key), part) for key, part in list(value.items())[:_WIDEST]]
    elif isinstance(value, list):
        found[f"size({expression})"] = len(value)
        parts = [(f"[{place}]", part) for place, part in enumerate(value[:_FIRST_ITEMS])]
    for step, part in parts if depth < _DEEPEST else []:
        found |= sources(expression + step, part, depth + 1)
    return found


def particulars(text: str) -> Sources:
    """The numbers and addresses in a signal's text, by their place in it."""
    found: Sources = {}
    for place, word in enumerate(text.split(" ")[:_WIDEST]):
        if len(word) <= _LONGEST_CONSTANT and (parts := _PARTICULAR.fullmatch(word)):
            before, core, after = parts.groups()
            expression = whole = f"signal.text.split(' ')[{place}]"
            if before or after:
                expression = f"{whole}.substring({len(before)}, size({whole}) - {len(after)})"
            found[expression] = core
            if core.isascii() and core.isdigit():
                found[f"int({expression})"] = int(core)
    return found


def derive(values: Sequence[Any], offered: Sequence[Sources], scopes: Sequence[dict[str, Any]]) -> Any:
    """A template that fills in to each sample's value. Raises Underivable."""
    template = _template(values, offered)
    try:
        if all(_same(fill(template, scope), value) for scope, value in zip(scopes, values, strict=True)):
            return template
    except ExpressionError:
        pass
    raise Underivable


def invariants(offered: Sequence[Sources]) -> Iterator[str]:
    """What held in every sample. The model may have relied on any of it, so the plan checks all of it."""
    for expression in _common(offered):
        values = [sample[expression] for sample in offered]
        if any(isinstance(value, dict | list) or len(as_text(value)) > _LONGEST_CONSTANT for value in values):
            continue
        counts = Counter(map(_literal, values))
        if len(counts) == 1:
            yield f"{expression} == {_literal(values[0])}"
        elif all(isinstance(value, str) for value in values) and min(counts.values()) > 1:
            yield f"{expression} in [{', '.join(sorted(counts))}]"
        elif all(type(value) in (int, float) and value > 0 for value in values):
            yield f"{expression} > 0"


def _template(values: Sequence[Any], offered: Sequence[Sources]) -> Any:
    first = values[0]
    constant = all(_same(value, first) for value in values)
    if constant and not (isinstance(first, dict | list) or "${" in as_text(first)):
        # Where it came from the signal, an expression keeps one job's particulars out of the plan.
        return first if not isinstance(first, str) else _whole(values, offered) or first
    if whole := _whole(values, offered):
        return whole
    if all(isinstance(value, dict) and value.keys() == first.keys() for value in values):
        return {key: _template([value[key] for value in values], offered) for key in first}
    if all(isinstance(value, list) and len(value) == len(first) for value in values):
        return [_template(column, offered) for column in zip(*values, strict=True)]
    if all(isinstance(value, str) for value in values):
        return _sentence(values, offered)
    raise Underivable


def _whole(values: Sequence[Any], offered: Sequence[Sources]) -> str | None:
    for expression in _common(offered):
        if all(_same(sample[expression], value) for sample, value in zip(offered, values, strict=True)):
            return f"${{{expression}}}"
    return None


def _sentence(texts: Sequence[str], offered: Sequence[Sources]) -> str:
    """Reads all the texts from left to right, taking a source where they all have it, or else a letter."""
    spellings = {name: [as_text(sample[name]) for sample in offered] for name in _common(offered)}
    varying = {name: spelled for name, spelled in spellings.items() if len(set(spelled)) > 1}
    longest_first = sorted(varying.items(), key=lambda pair: -sum(map(len, pair[1])))
    template, places = "", [0] * len(texts)
    while any(place < len(text) for text, place in zip(texts, places, strict=True)):
        for name, spelled in longest_first:
            if all(map(str.startswith, texts, spelled, places)):
                template += f"${{{name}}}"
                break
        else:
            spelled = [text[place : place + 1] for text, place in zip(texts, places, strict=True)]
            if len(set(spelled)) > 1:
                raise Underivable
            template += "${'$'}" if texts[0].startswith("${", places[0]) else spelled[0]
        places = [place + len(piece) for place, piece in zip(places, spelled, strict=True)]
    return template


def _common(offered: Sequence[Sources]) -> list[str]:
    return [expression for expression in offered[0] if all(expression in sample for sample in offered)]


def _same(one: Any, other: Any) -> bool:
    """As JSON, where 1 is not true."""
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _field(key: str) -> str:
    plain = key.isascii() and key.isidentifier() and key not in _KEYWORDS
    return f".{key}" if plain else f"[{_literal(key)}]"


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else as_json(value)
