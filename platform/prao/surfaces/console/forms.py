"""A JSON schema as form fields, and what was typed into them as a value."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

from pydantic_core import to_json
from referencing.exceptions import Unresolvable

from prao.base.schemas import Schema, mismatches
from prao.base.values import as_text, parse_json
from prao.surfaces.cells import kinds_of
from prao.surfaces.console.field_errors import MISSING, FormErrors, check_format, in_words, number_in
from prao.surfaces.wording import harmless

ABSENT: Any = object()
"""No value, which is not the same as null."""

Control = Literal["line", "text", "number", "choice", "json", "free", "record", "list"]
_DEEPEST = 3
_LONGEST_LINE = 80
_INPUT_TYPES = {"date": "date", "time": "time", "email": "email", "uri": "url"}
_DECIMAL = re.compile(r"-?\d+(\.\d+)?")


@dataclass
class Field:
    name: str
    """Made of places, as in `value.0.2`, since a property's own name can be any text."""
    key: str | int
    label: str
    control: Control
    schema: Schema
    given: Any = ABSENT
    """What the control holds at first: the value that is being edited, or else the schema's default."""
    required: bool = False
    nullable: bool = False
    choices: list[Any] = field(default_factory=list)
    parts: list["Field"] = field(default_factory=list)

    @property
    def hint(self) -> str:
        return str(self.schema.get("description", ""))

    @property
    def input_type(self) -> str:
        """A browser's own picker would blank a value that it cannot read, so that one stays text."""
        stated = str(self.schema.get("format"))
        fits = not self.text or (stated == "date" and re.fullmatch(r"\d{4}-\d\d-\d\d", self.text))
        return _INPUT_TYPES.get(stated, "text") if fits else "text"

    @property
    def text(self) -> str:
        if self.given is ABSENT or (self.given is None and self.control != "json"):
            return ""
        if self.control == "choice":
            return str(self.choices.index(self.given)) if self.given in self.choices else ""
        return to_json(self.given, indent=2).decode() if self.control == "json" else as_text(self.given)

    def read(self, form: Mapping[str, Any], *, also: Mapping[str, Any] | None = None) -> Any:
        """A control that was left alone gives back exactly what it was given. Raises FormErrors.

        `also` has properties that come from elsewhere, and are checked with the rest.
        """
        errors: dict[str, str] = {}
        value = self._read(form, errors)
        if value is not ABSENT:
            self._check(value | dict(also) if also and isinstance(value, dict) else value, errors)
        if errors:
            raise FormErrors(errors, {each.name: each.label for each in self._all()})
        return value

    def _read(self, form: Mapping[str, Any], errors: dict[str, str]) -> Any:
        if self.control == "list":
            return [None if (value := part._read(form, errors)) is ABSENT else value for part in self.parts]
        if self.control == "record":
            # An optional group with nothing typed into it is left out, whatever its defaults.
            if not self.required and all(each._untouched(form) for each in self._all()):
                return ABSENT
            values = {part.key: part._read(form, errors) for part in self.parts}
            return {key: value for key, value in values.items() if value is not ABSENT}
        if self._untouched(form) and not (self.required and self.given is ABSENT):
            return self.given
        entered = str(form.get(self.name, "")).replace("\r\n", "\n")
        # Space at the ends cannot be seen, so it is kept only where the first value had some too.
        if self.text == self.text.strip() or not entered.strip():
            entered = entered.strip()
        try:
            return self._parsed(entered) if entered else self._emptied()
        except ValueError as error:
            errors[self.name] = str(error)
            return ABSENT

    def _untouched(self, form: Mapping[str, Any]) -> bool:
        entered = form.get(self.name)
        return not isinstance(entered, str) or entered.replace("\r\n", "\n") == harmless(self.text)

    def _emptied(self) -> Any:
        if self.required and not self.nullable:
            raise ValueError(MISSING)
        if self.given is ABSENT and not self.required:
            return ABSENT
        if self.nullable:
            return None
        return "" if self.control in ("line", "text") else self.schema.get("default", ABSENT)

    def _parsed(self, entered: str) -> Any:
        match self.control:
            case "choice":
                if entered not in map(str, range(len(self.choices))):
                    raise ValueError("Choose one from the list.")
                return self.choices[int(entered)]
            case "number":
                number = number_in(entered)
                if _is_decimal(self.schema):  # as text, since a float could change its digits
                    return f"{number:f}"
                return int(number) if number == number.to_integral_value() else float(number)
            case "line" if "\n" in entered:
                raise ValueError("Keep this to one line.")
            case "json":
                return _json_in(entered)
            case "free" if entered.startswith(("{", "[")):
                return _json_in(entered)
            case "free" if self.name != "value":
                with suppress(ValueError):
                    return parse_json(entered)
        check_format(entered, str(self.schema.get("format")))
        return entered

    def _check(self, value: Any, errors: dict[str, str]) -> None:
        with suppress(
            Unresolvable, RecursionError, re.error
        ):  # the client says what is wrong with the schema
            for error in mismatches(value, self.schema):
                at, path = self, list(error.absolute_path)
                while path and (part := at._part(path[0])):
                    at, path = part, path[1:]
                if error.validator == "required" and at.parts and not path:
                    for key in set(error.validator_value) - set(error.instance):  # type: ignore[arg-type]
                        part = at._part(key)
                        errors.setdefault(part.name if part else key, MISSING)
                else:
                    inside = f"At {'.'.join(map(str, path))}: " if path else ""
                    errors.setdefault(at.name, inside + in_words(error))

    def _part(self, key: str | int) -> "Field | None":
        return next((part for part in self.parts if part.key == key), None)

    def _all(self) -> Iterator["Field"]:
        yield self
        for part in self.parts:
            yield from part._all()


def fields_for(schema: Schema | None, label: str, given: Any = ABSENT, *, required: bool = True) -> Field:
    builder = _Builder(schema or {}, editing=given is not ABSENT)
    made = builder.build(schema or {}, "value", label, given, required=required)
    made.schema = made.schema | (schema or {})
    return made


@dataclass(frozen=True)
class _Builder:
    root: Schema
    editing: bool
    """An argument that the call left out is not filled in from its default."""

    def build(self, stated: Any, name: str, key: str | int, given: Any, *, required: bool) -> Field:
        schema, kinds = self._plain(stated), kinds_of(stated, self.root)
        has_default = given is ABSENT and not self.editing and schema.get("default") is not None
        first = schema["default"] if has_default else given
        label = str(key if name == "value" else schema.get("title") or key)
        control = _control(schema, kinds - {"null"}, first)
        made = Field(name, key, label, control, schema, first, required, "null" in kinds)
        if choices := schema.get("enum") or ([True, False] if kinds - {"null"} == {"boolean"} else None):
            made.control, made.choices = "choice", choices
        elif name.count(".") >= _DEEPEST:
            pass
        elif schema.get("properties") and (first is ABSENT or name == "value"):
            known, needed = first if isinstance(first, dict) else {}, schema.get("required", [])
            properties = schema["properties"] | {key: {} for key in known if key not in schema["properties"]}
            made.control = "record"
            made.parts = [
                self.build(part, f"{name}.{place}", key, known.get(key, ABSENT), required=key in needed)
                for place, (key, part) in enumerate(properties.items())
            ]
        elif first is ABSENT and required and (items := _fixed_items(schema)):
            made.control = "list"
            made.parts = [
                self.build(item, f"{name}.{place}", place, ABSENT, required=True)
                for place, item in enumerate(items)
            ]
            for place, part in enumerate(made.parts, 1):
                part.label = f"{label} {place}"
        return made

    def _plain(self, stated: Any) -> Schema:
        """The schema behind a `$ref`, or behind a choice between it and null."""
        schema: Schema = stated if isinstance(stated, dict) else {}
        if stated is self.root and "$ref" not in schema:
            return schema
        options = [each for each in schema.get("anyOf", []) if each != {"type": "null"}]
        if len(options) == 1 and isinstance(options[0], dict):
            schema = options[0] | schema
        section, _, name = str(schema.get("$ref", "")).removeprefix("#/").partition("/")
        target = self.root.get(section, {}).get(name) if section in ("$defs", "definitions") else None
        # The target's title names a type, and not this field.
        return target | {"title": ""} | schema if isinstance(target, dict) else schema


def _control(schema: Schema, kinds: set[str], given: Any) -> Control:
    # Where a schema allows several types, an edit keeps the type of what it replaces.
    if isinstance(given, str):
        if _is_decimal(schema) and _DECIMAL.fullmatch(given):
            return "number"
        if given:
            return "line" if len(given) <= _LONGEST_LINE and not re.search(r"[\r\n]", given) else "text"
    elif type(given) in (int, float) or _is_decimal(schema) or (kinds and kinds <= {"integer", "number"}):
        return "number"
    elif given is not ABSENT and given is not None:
        return "json"
    if "string" in kinds or given == "":
        short = "format" in schema or "pattern" in schema or schema.get("maxLength", 1_000) <= 200
        return "line" if short else "text"
    return "json" if kinds else "free"


def _is_decimal(schema: Schema) -> bool:
    """Whether it is how pydantic describes a Decimal."""
    return [each.get("type") for each in schema.get("anyOf", []) if isinstance(each, dict)][:2] == [
        "number",
        "string",
    ]


def _json_in(entered: str) -> Any:
    try:
        return parse_json(entered)
    except ValueError as error:
        line = f" Look at line {error.lineno}." if hasattr(error, "lineno") else ""
        raise ValueError(
            f"This is not JSON. Text needs double quotes, and each bracket its partner.{line}"
        ) from None


def _fixed_items(schema: Schema) -> list[Any]:
    """One question about many items asks for a list of a known length."""
    length = schema.get("minItems")
    if not isinstance(length, int) or length != schema.get("maxItems") or length > 1_000:
        return []
    return list(schema.get("prefixItems") or [schema.get("items", {})] * length)
