"""A cell is text, unless the agent's input_schema says what else it is."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from prao.base.schemas import Schema
from prao.base.values import parse_json, shortened
from prao.tables import numbers
from prao.tables.moments import moment_of

_TRUTHS = dict.fromkeys(("true", "yes", "y", "1"), True) | dict.fromkeys(("false", "no", "n", "0"), False)
_KINDS = {str: "string", bool: "boolean", int: "integer", float: "number"}


def kinds_of(schema: Any, root: Schema, depth: int = 0) -> set[str]:
    """The JSON types that a property may have. Empty if its schema does not say."""
    if not isinstance(schema, dict) or depth > 8:
        return set()
    if stated := schema.get("type"):
        return {stated} if isinstance(stated, str) else set(stated)
    listed = {_KINDS[type(value)] for value in schema.get("enum", []) if type(value) in _KINDS}
    return listed.union(*(kinds_of(choice, root, depth + 1) for choice in _choices(schema, root)))


def date_format(schema: Any, root: Schema, depth: int = 0) -> str | None:
    """`date` or `date-time`, if the property has that format."""
    if not isinstance(schema, dict) or depth > 8:
        return None
    if schema.get("format") in ("date", "date-time"):
        return str(schema["format"])
    return next(filter(None, (date_format(one, root, depth + 1) for one in _choices(schema, root))), None)


def _choices(schema: Schema, root: Schema) -> Iterator[Any]:
    yield from (part for word in ("anyOf", "oneOf", "allOf") for part in schema.get(word, []))
    if found := re.fullmatch(r"#/(\$defs|definitions)/(.+)", schema.get("$ref", "")):
        yield root.get(found[1], {}).get(found[2])


def dated(cell: str, format: str, day_first: bool | None) -> str:
    """The cell in ISO 8601. A spreadsheet may have saved a date as a count of days. Raises ValueError."""
    if format == "date-time" and "T" in cell:
        with suppress(ValueError):
            datetime.fromisoformat(cell)
            return cell
    try:
        moment = moment_of(cell, day_first)
    except ValueError:
        raise ValueError(
            f'"{shortened(cell, 60)}" is no date, or could be two. Write it as 2026-01-31'
        ) from None
    return moment.date().isoformat() if format == "date" else moment.isoformat()


def typed(cell: str, kinds: set[str], decimal: str | None) -> Any:
    """`decimal` is the file's decimal mark, if that is known. Raises ValueError."""
    if not kinds or "string" in kinds:
        return cell
    if (
        "boolean" in kinds
        and cell.lower() in _TRUTHS
        and not (cell.isdigit() and kinds & {"integer", "number"})
    ):
        return _TRUTHS[cell.lower()]
    if "null" in kinds and cell.lower() == "null":
        return None
    if kinds & {"array", "object"} and cell.startswith(("[", "{")):
        return parse_json(cell)
    if kinds & {"integer", "number"} and (number := _number(cell, decimal)) is not None:
        return number
    words = {"boolean": "true or false", "array": "a JSON list", "object": "a JSON object"}
    wanted = sorted({words.get(kind, "a plain number") for kind in kinds - {"null"}})
    raise ValueError(f'"{shortened(cell, 60)}" is not {" or ".join(wanted)}')


def _number(cell: str, decimal: str | None) -> int | float | None:
    written = numbers.parse(cell)
    # The schema does not say in which unit the agent counts, so a currency or a % is not dropped.
    if not written or written.currency or "%" in cell:
        return None
    by_mark = {".": written.point, ",": written.comma}
    readings = {reading for mark in decimal or ".," if (reading := by_mark[mark]) is not None}
    if len(readings) > 1:
        small, large = sorted(readings, key=abs)
        raise ValueError(f'"{cell}" could be {small} or {large}. Say which mark is decimal: --decimal . or ,')
    if not readings:
        return None
    number = readings.pop()
    return int(number) if number == number.to_integral_value() else float(number)
