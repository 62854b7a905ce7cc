"""Tool schemas in a form that every provider takes. Calls are still validated against the originals."""

import json
import re
from typing import Any
from urllib.parse import unquote

from prao.run.chat import ToolOffer

Schema = dict[str, Any]

_TYPES = ("array", "boolean", "integer", "null", "number", "object", "string")
_UNIONS = ("allOf", "anyOf", "oneOf")
_TEXTS = ("description", "format", "title")
_BOUNDS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
# Providers differ on these, so a model is told of them in words.
_DESCRIBED = ("not", "if", "then", "else", "contains", "dependentRequired", "patternProperties")
# Anchored, and free of what some regular expression engines lack: lookaround, named groups, \p{L}.
_PORTABLE_PATTERN = re.compile(r"\^(?!.*(\(\?[^:]|\\[pPkuc1-9])).*\$")
_ARGUMENT_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")  # Anthropic's rule
_DEFINITION = re.compile(r"#/(?:\$defs|definitions)/([\w-]+)", re.ASCII)


def acceptable(tool: ToolOffer) -> ToolOffer:
    """The tool, with a schema that allows at least what its own does."""
    try:
        return tool.model_copy(update={"parameters": _Rewriter(tool.parameters).arguments()})
    except (AttributeError, RecursionError, TypeError):  # It is no JSON schema.
        return in_words(tool)


def in_words(tool: ToolOffer) -> ToolOffer:
    """The last resort: any arguments are allowed, and the schema is part of the description."""
    return ToolOffer(
        name=tool.name,
        description=f"{tool.description}\nIts arguments follow this schema: {json.dumps(tool.parameters)}",
        parameters={"type": "object", "properties": {}, "additionalProperties": True},
    )


class _Rewriter:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._names: dict[str, str] = {}
        self._definitions: dict[str, Schema] = {}

    def arguments(self) -> Schema:
        top = self._flattened(self._rewritten(self._root))
        for keyword in ("enum", "const", "items"):
            top.pop(keyword, None)
        top["type"] = "object"
        properties = top.setdefault("properties", {})
        required = top.get("required", [])
        for name in [name for name in properties if not _ARGUMENT_NAME.fullmatch(name)]:
            need = "Requires" if name in required else "Also takes"
            _describe(top, f"{need} the argument {json.dumps(name)}: {json.dumps(properties.pop(name))}")
            top["additionalProperties"] = True
        if required:
            top["required"] = [name for name in required if _ARGUMENT_NAME.fullmatch(name)]
        return top | {"$defs": self._definitions} if self._definitions else top

    def _flattened(self, schema: Schema) -> Schema:
        """One object that has the properties of all the schema's alternatives and parts."""
        flat = {key: value for key, value in schema.items() if key not in (*_UNIONS, "$ref")}
        groups = [(union, schema[union]) for union in _UNIONS if union in schema]
        if "$ref" in schema:
            groups.append(("allOf", [self._definitions[schema["$ref"].removeprefix("#/$defs/")]]))
        for union, members in groups:
            members = [self._flattened(one) for one in members if one.get("type") != "null"]
            properties = flat["properties"] = dict(flat.get("properties", {}))
            for member in members:
                for name, value in member.get("properties", {}).items():
                    known = properties.setdefault(name, value)
                    if known != value:
                        properties[name] = known | value if union == "allOf" else {"anyOf": [known, value]}
                _describe(flat, member.get("description", ""))
            needs = [member.get("required", []) for member in members]
            required = [name for names in needs for name in names]
            if union != "allOf":
                required = [name for name in required if all(name in names for names in needs)]
                if any(set(names) != set(required) for names in needs):
                    _describe(flat, f"Give one of these sets of arguments: {json.dumps(needs)}")
            flat["required"] = list(dict.fromkeys([*flat.get("required", []), *required]))
        return flat

    def _rewritten(self, given: object) -> Schema:
        if not isinstance(given, dict):
            return {}
        schema: Schema = {}
        for key, value in given.items():
            if key == "type":
                types = [one for one in (value if isinstance(value, list) else [value]) if one in _TYPES]
                if types:
                    schema[key] = types if len(types) > 1 else types[0]
            elif key == "properties" and isinstance(value, dict):
                schema[key] = {name: self._rewritten(one) for name, one in value.items()}
            elif key in _UNIONS and value:
                schema[key] = [self._rewritten(one) for one in value]
            elif key == "additionalProperties":
                schema[key] = value if isinstance(value, bool) else self._rewritten(value)
            elif key == "required" and isinstance(value, list):
                schema[key] = list(dict.fromkeys(name for name in value if isinstance(name, str)))
            elif key == "$ref":
                schema |= self._reference(value)
            elif _is_portable(key, value):
                schema[key] = value
        for key in ("pattern", *_DESCRIBED):
            if key in given and key not in schema:
                _describe(schema, f"({key}: {json.dumps(given[key], ensure_ascii=False)})")
        if "patternProperties" in given:
            schema["additionalProperties"] = True
        if "array" in schema.get("type", "") or "items" in given:
            schema["items"] = self._items(given, schema)
        return schema

    def _items(self, given: Schema, schema: Schema) -> Schema:
        items = given.get("items")
        positions = items if isinstance(items, list) else given.get("prefixItems")
        if not positions:
            return self._rewritten(items)
        kinds = [self._rewritten(one) for one in positions]
        _describe(schema, f"(in order: {json.dumps(kinds)})")
        return {"anyOf": [*kinds, self._rewritten(items)] if isinstance(items, dict) else kinds}

    def _reference(self, reference: str) -> Schema:
        """A reference into `$defs`, wherever in the schema its target was. Anything, if it has none."""
        if reference not in self._names:
            target = self._target(reference)
            if target is None:
                return {}
            plain = _DEFINITION.fullmatch(reference)
            name = plain[1] if plain else "Part"
            while name in self._names.values():
                name += "_"
            self._names[reference] = name
            self._definitions[name] = self._rewritten(target)
        return {"$ref": f"#/$defs/{self._names[reference]}"}

    def _target(self, reference: str) -> Any:
        start, *path = unquote(reference).split("/")
        target: Any = self._root
        try:
            for step in path:
                key = step.replace("~1", "/").replace("~0", "~")
                target = target[int(key) if isinstance(target, list) else key]
        except (LookupError, TypeError, ValueError):
            return None
        return target if start == "#" else None


def _is_portable(key: str, value: object) -> bool:
    if key == "pattern":
        return isinstance(value, str) and bool(_PORTABLE_PATTERN.fullmatch(value))
    if key in _BOUNDS:
        return type(value) in (int, float)
    if key in ("enum", "examples"):
        return isinstance(value, list) and bool(value)
    return isinstance(value, str) if key in _TEXTS else key in ("const", "default", "uniqueItems")


def _describe(schema: Schema, sentence: str) -> None:
    if sentence:
        schema["description"] = f"{schema.get('description', '')} {sentence}".strip()
