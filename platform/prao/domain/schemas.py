"""JSON schemas, as agents and plans state them."""

from typing import Any

from prao.domain.values import shortened

Schema = dict[str, Any]


def schema_fault(schema: Schema) -> str | None:
    """Why `schema` is no JSON schema, or None."""
    from jsonschema import Draft202012Validator, SchemaError, validators

    if not isinstance(schema.get("$schema", ""), str):
        return "not a JSON schema: `$schema` must be text"
    try:
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        return f"not a JSON schema: {error.message}"
    return None


def mismatch(value: Any, schema: Schema | None, name: str) -> str | None:
    """Where and how `value` departs from `schema`, or None."""
    if not schema:
        return None
    from jsonschema import Draft202012Validator, exceptions, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry, so that a $ref is never fetched from the network.
    validator = validators.validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        error = exceptions.best_match(validator.iter_errors(value))
    except (Unresolvable, RecursionError) as unusable:
        return f"the schema of {name} has a $ref that leads nowhere: {shortened(str(unusable), 200)}"
    return error and f"{name}{error.json_path[1:]}: {shortened(error.message, 300)}"


def definitions_in(schema: Schema) -> Schema:
    return {key: part for key, part in schema.items() if key in ("$defs", "definitions")}


def wrapped(name: str, schema: Schema) -> Schema:
    """The schema of an object with one property. Definitions move to the top, where a $ref looks."""
    shared = definitions_in(schema)
    inner = {key: part for key, part in schema.items() if key not in shared and key != "$schema"}
    return {"type": "object", "properties": {name: inner}, "required": [name], **shared}
