"""JSON schemas, as agents and plans state them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from prao.base.values import encodable, shortened

if TYPE_CHECKING:
    from jsonschema import ValidationError

Schema = dict[str, Any]

_BY_NAME = ("properties", "patternProperties", "$defs", "definitions")


def schema_fault(schema: Schema) -> str | None:
    """Why `schema` is no JSON schema, or None."""
    if not isinstance(schema.get("$schema", ""), str):
        return "not a JSON schema: `$schema` must be text"
    error = _first_fault(schema)
    return f"not a JSON schema: {error.message}" if error else None


def schema_mismatch(value: Any, schema: Schema | None, name: str) -> str | None:
    """Say where and how `value` breaks the JSON Schema `schema`, or return None if it fits.

    `name` is what the message calls the value.
    """
    if not schema:
        return None
    from jsonschema import exceptions
    from referencing.exceptions import Unresolvable

    try:
        error = exceptions.best_match(mismatches(value, schema))
    except (Unresolvable, RecursionError) as unusable:
        return f"the schema of {name} has a $ref that leads nowhere: {shortened(str(unusable), 200)}"
    except re.error as unread:  # Where `unevaluatedProperties` looks into other schemas, it uses `re`.
        return f"the schema of {name} cannot use {unread.pattern!r} together with unevaluatedProperties"
    return error and f"{name}{error.json_path[1:]}: {shortened(error.message, 300)}"


def mismatches(value: Any, schema: Schema) -> Iterator["ValidationError"]:
    """Every way in which `value` departs from `schema`. A schema that cannot be used raises."""
    from referencing import Registry

    # An empty registry, so that a $ref is never fetched from the network.
    validator = _with_javascript_patterns(_dialect(schema))(_without_dialects(schema), registry=Registry())
    yield from validator.iter_errors(value)


def mended(schema: Schema) -> tuple[Schema, list[str]]:
    """A copy without the keywords that are invalid or lead nowhere, and what was wrong with each."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    declared, faults = schema.get("$schema"), []
    schema = {key: part for key, part in _without_dialects(schema).items() if key != "$schema"}
    if isinstance(declared, str) and "draft-03" not in declared:
        schema["$schema"] = declared
    while (error := _first_fault(schema)) is not None:
        path = list(error.absolute_path)
        faults.append(f"{'.'.join(map(str, path))}: {error.message}")
        while path and isinstance(path[-1], int):
            path.pop()
        if not path:
            return {"type": "object"}, faults
        holder: Any = schema
        for step in path[:-1]:
            holder = holder[step]
        if len(path) > 1 and path[-2] in _BY_NAME and holder[path[-1]] != {}:
            holder[path[-1]] = {}  # An argument stays allowed.
        else:
            del holder[path[-1]]
            if path[-1] in _BY_NAME:  # Or what it had allowed would now be refused.
                holder.pop("additionalProperties", None)
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    for node in _objects_in(schema):
        if isinstance(node.get("$ref"), str):
            try:
                resolver.lookup(node["$ref"])
            except (Unresolvable, AttributeError, TypeError, ValueError):
                faults.append(f"$ref {node.pop('$ref')!r} leads nowhere")
    return schema, faults


def _objects_in(value: Any) -> Iterator[Schema]:
    if isinstance(value, dict):
        yield value
    for child in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _objects_in(child)


def _dialect(schema: Schema) -> Any:
    from jsonschema import Draft202012Validator, validators

    return validators.validator_for(schema, Draft202012Validator)


def _without_dialects(schema: Any) -> Any:
    """A copy. At each `$schema`, jsonschema would go back to its own validator, and so to Python's `re`."""
    if isinstance(schema, dict):
        kept = ((key, part) for key, part in schema.items() if key != "$schema" or not isinstance(part, str))
        return {key: _without_dialects(part) for key, part in kept}
    return list(map(_without_dialects, schema)) if isinstance(schema, list) else schema


def _first_fault(schema: Schema) -> "ValidationError | None":
    from jsonschema import FormatChecker, exceptions

    dialect, formats = _dialect(schema), FormatChecker(())
    formats.checks("regex")(lambda text: not isinstance(text, str) or _search(text) is not None)
    errors = dialect(dialect.META_SCHEMA, format_checker=formats).iter_errors(schema)
    first = next(errors, None)
    return first and exceptions.best_match([first])


@lru_cache(maxsize=1024)
def _search(pattern: str) -> Callable[[str], object] | None:
    """JSON Schema's patterns are JavaScript's. One that Python can read keeps its meaning in Python."""
    with suppress(re.error, OverflowError):
        return re.compile(pattern).search
    from regress import Regex, RegressError

    # Without the flag, JavaScript takes more escapes, but `\p{L}` would mean the letters "p{L}".
    for flags in ["u"] if re.search(r"\\[pPu]\{", pattern) else ["u", ""]:
        with suppress(RegressError, UnicodeError):
            regex = Regex(pattern, flags)
            return lambda text: regex.find(encodable(text))
    return None


def _matches(pattern: str, text: str) -> bool:
    search = _search(pattern)
    return search is None or search(text) is not None


@cache
def _with_javascript_patterns(dialect: Any) -> Any:
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, wanted: str, value: Any, schema: Schema) -> Iterator[ValidationError]:
        if isinstance(value, str) and not _matches(wanted, value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    def by_pattern(validator: Any, patterns: Schema, value: Any, schema: Schema) -> Iterator[ValidationError]:
        for wanted, part in patterns.items():
            for key in value if isinstance(value, dict) else ():
                if _matches(wanted, key):
                    yield from validator.descend(value[key], part, path=key, schema_path=wanted)

    def of_the_rest(keyword: str) -> Callable[..., Any]:
        """The library's own check, on a schema that lists by name the keys which a pattern covers."""

        def check(validator: Any, rule: Any, value: Any, schema: Schema) -> Any:
            if isinstance(value, dict) and (patterns := schema.get("patternProperties")):
                covered = {key: True for key in value if any(_matches(one, key) for one in patterns)}
                schema = schema | {"properties": covered | schema.get("properties", {})}
                del schema["patternProperties"]
            return dialect.VALIDATORS[keyword](validator, rule, value, schema)

        return check

    rest = {"additionalProperties", "unevaluatedProperties"} & dialect.VALIDATORS.keys()
    keywords = {"pattern": pattern, "patternProperties": by_pattern} | {key: of_the_rest(key) for key in rest}
    return validators.extend(dialect, keywords)  # type: ignore[no-untyped-call]


def definitions_in(schema: Schema) -> Schema:
    return {key: part for key, part in schema.items() if key in ("$defs", "definitions")}


def wrapped(name: str, schema: Schema) -> Schema:
    """The schema of an object with one property. Definitions move to the top, where a $ref looks."""
    shared = definitions_in(schema)
    inner = {key: part for key, part in schema.items() if key not in shared and key != "$schema"}
    return {"type": "object", "properties": {name: inner}, "required": [name], **shared}
