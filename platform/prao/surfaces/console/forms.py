"""A JSON schema as form fields, and what was typed into them as a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic_core import to_json

from prao.base.errors import InvalidInput
from prao.base.schemas import Schema
from prao.base.values import as_text, parse_json
from prao.surfaces.cells import kinds_of, typed
from prao.surfaces.wording import harmless

ABSENT: Any = object()
"""No value, which is not the same as null."""

Control = Literal["text", "number", "choice", "json", "free", "record", "list"]
_DEEPEST = 3


@dataclass
class Field:
    name: str
    """Made of places, as in `value.0.2`, since a property's own name can be any text."""
    label: str
    control: Control
    given: Any = ABSENT
    required: bool = False
    hint: str = ""
    choices: list[Any] = field(default_factory=list)
    parts: list["Field"] = field(default_factory=list)

    @property
    def text(self) -> str:
        """What the control holds at first."""
        if self.given is ABSENT or (self.given is None and self.control != "json"):
            return ""
        if self.control == "choice":
            return str(self.choices.index(self.given)) if self.given in self.choices else ""
        return to_json(self.given, indent=2).decode() if self.control == "json" else as_text(self.given)

    def read(self, form: Mapping[str, Any]) -> Any:
        """A control that was left alone gives back exactly what it was given. Raises InvalidInput."""
        if self.control == "list":
            return [None if (value := part.read(form)) is ABSENT else value for part in self.parts]
        if self.control == "record":
            values = {part.label: value for part in self.parts if (value := part.read(form)) is not ABSENT}
            return values if values or self.required else ABSENT
        entered = form.get(self.name)
        if not isinstance(entered, str) or (entered := entered.replace("\r\n", "\n")) == harmless(self.text):
            return self.given
        if not entered.strip():
            return entered if self.control == "text" else None
        try:
            return self._parsed(entered)
        except ValueError as error:
            raise InvalidInput(f"{self.label} cannot be read: {error}.") from None

    def _parsed(self, entered: str) -> Any:
        match self.control:
            case "choice":
                if entered not in map(str, range(len(self.choices))):
                    raise ValueError("it is not one of the choices")
                return self.choices[int(entered)]
            case "number":
                return typed(entered.strip(), {"number"}, ".")
            case "json":
                return parse_json(entered)
            case "free" if entered.lstrip().startswith(("{", "[")):
                return parse_json(entered)
        return entered


def fields_for(schema: Schema | None, label: str, given: Any = ABSENT) -> Field:
    return _Builder(schema or {}).build(schema or {}, "value", label, given, required=True)


@dataclass(frozen=True)
class _Builder:
    root: Schema

    def build(self, stated: Any, name: str, label: str, given: Any, *, required: bool) -> Field:
        schema, kinds = self._plain(stated), kinds_of(stated, self.root) - {"null"}
        made = Field(name, label, _control(kinds, given), given, required, str(schema.get("description", "")))
        if choices := schema.get("enum") or ([True, False] if kinds == {"boolean"} else None):
            made.control, made.choices = "choice", choices
        elif name.count(".") >= _DEEPEST:
            pass
        elif schema.get("properties") and (given is ABSENT or name == "value"):
            known, needed = {} if given is ABSENT else given, schema.get("required", [])
            properties = schema["properties"] | {key: {} for key in known if key not in schema["properties"]}
            made.control = "record"
            made.parts = [
                self.build(
                    part, f"{name}.{place}", key, known.get(key, ABSENT), required=required and key in needed
                )
                for place, (key, part) in enumerate(properties.items())
            ]
        elif given is ABSENT and required and (items := _fixed_items(schema)):
            made.control = "list"
            made.parts = [
                self.build(item, f"{name}.{place}", f"{label} {place + 1}", ABSENT, required=True)
                for place, item in enumerate(items)
            ]
        return made

    def _plain(self, stated: Any) -> Schema:
        """The schema behind a `$ref`, or behind a choice between it and null."""
        schema: Schema = stated if isinstance(stated, dict) else {}
        options = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
        if len(options) == 1 and isinstance(options[0], dict):
            schema = options[0] | schema
        section, _, name = str(schema.get("$ref", "")).removeprefix("#/").partition("/")
        target = self.root.get(section, {}).get(name) if section in ("$defs", "definitions") else None
        return target | schema if isinstance(target, dict) else schema


def _control(kinds: set[str], given: Any) -> Control:
    # Where a schema allows several types, an edit keeps the type of what it replaces.
    if isinstance(given, str):
        return "text"
    if type(given) in (int, float) or (kinds and kinds <= {"integer", "number"}):
        return "number"
    if given is not ABSENT and given is not None:
        return "json"
    return "text" if "string" in kinds else "json" if kinds else "free"


def _fixed_items(schema: Schema) -> list[Any]:
    """One question about many items asks for a list of a known length."""
    length = schema.get("minItems")
    if not isinstance(length, int) or length != schema.get("maxItems") or length > 1_000:
        return []
    return list(schema.get("prefixItems") or [schema.get("items", {})] * length)
