"""The JSON Schema of `agent.yaml`, for editors. `prao check` finds more than a schema can."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import ModelSchema

from prao.agent.config import AgentConfig


class WithDocstrings(GenerateJsonSchema):
    """Describes each key by the string under its field.

    pydantic's `use_attribute_docstrings` would do it by reading the source at every import.
    """

    def model_schema(self, schema: ModelSchema) -> JsonSchemaValue:
        written = super().model_schema(schema)
        for model in reversed(schema["cls"].__mro__):
            if issubclass(model, BaseModel) and model.model_fields:
                for key, words in _docstrings(model).items():
                    name = model.model_fields[key].alias or key
                    if name in written["properties"]:
                        written["properties"][name]["description"] = words
        return written


def _docstrings(model: type) -> dict[str, str]:
    found = {}
    for node in ast.walk(ast.parse(inspect.getsource(model))):
        for pair in pairwise(node.body if isinstance(node, ast.ClassDef) else []):
            match pair:
                case ast.AnnAssign(ast.Name(key)), ast.Expr(ast.Constant(str(words))):
                    found[key] = words
    return found


def agent_schema() -> dict[str, Any]:
    schema = AgentConfig.model_json_schema(schema_generator=WithDocstrings)
    for part in (schema, *schema["$defs"].values()):
        # Under `extends`, null clears a key, and a required one may be inherited.
        for key, written in part["properties"].items():
            written.pop("title", None)
            if {"type": "null"} not in written.get("anyOf", []) and (part, key) != (schema, "name"):
                notes = {note: written.pop(note) for note in ("default", "description") if note in written}
                part["properties"][key] = {"anyOf": [written, {"type": "null"}], **notes}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "agent.yaml"}
