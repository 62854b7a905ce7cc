"""A call's validated arguments, and when two sets of them are the same."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields, is_dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property, lru_cache
from typing import Any

from pydantic import BaseModel, RootModel, TypeAdapter

from prao.base.results import DecimalText
from prao.base.values import fingerprint


@dataclass(frozen=True)
class Arguments:
    """Validated arguments, defaults included."""

    values: dict[str, Any]
    """As the function takes them."""
    shown: dict[str, Any]
    """As JSON: what a person approves and the trace records."""
    typed: dict[str, Any] = field(default_factory=dict)
    """The same with Python's own types, which say how each part is compared."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """The name in JSON of each parameter that has another, such as `from` for `from_`."""

    @classmethod
    def of(
        cls, values: dict[str, Any], plain: Any, valid: BaseModel, aliases: Mapping[str, str]
    ) -> "Arguments":
        """A set is shown in one order, whichever process has it."""
        typed = _typed(valid)
        return cls(values, _walk(plain, typed, exact=True), typed, aliases)

    @cached_property
    def canonical(self) -> dict[str, Any]:
        """One spelling for each value: "20.00" and 20 are one Decimal, but "020" and "20" are two strings."""
        return self.respell(self.shown)

    def respell(self, other: Mapping[str, Any]) -> dict[str, Any]:
        """The canonical form of another call's JSON. No validator runs, since one could change a value."""
        renamed = {self.aliases.get(name, name): value for name, value in other.items()}
        return dict(_walk(renamed, self.typed, exact=False))

    def equals(self, other: Mapping[str, Any]) -> bool:
        return identity(self.respell(other)) == identity(self.canonical)

    @property
    def amounts(self) -> dict[str, Decimal]:
        return {name: value for name, value in self.typed.items() if isinstance(value, Decimal)}

    def for_rules(self, *, canonical: bool = False) -> dict[str, Any]:
        """JSON spells a Decimal as text, which no rule could compare with a number."""
        numbers = {name: float(value) for name, value in self.amounts.items()}
        args = (self.canonical if canonical else self.shown) | numbers
        return args | {name: args[alias] for name, alias in self.aliases.items()}


def in_one_order(plain: Any, value: Any) -> Any:
    """Return `plain`, the JSON of `value`, with the items of each set in an order that any process gives."""
    return _walk(plain, _typed(value), exact=True)


def identity(*parts: Any) -> str:
    """A fingerprint under which 20.0 is 20."""
    return fingerprint(*whole_numbers(list(parts)))


def whole_numbers(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: whole_numbers(value[key]) for key in sorted(value)}
    if isinstance(value, list):
        return [whole_numbers(each) for each in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class _Set(list[Any]):
    """A set's items, which as dicts could not be in one."""


def _typed(value: Any) -> Any:
    """Models as dicts, and all else as it is. `model_dump` cannot do that for a set of models."""
    if isinstance(value, RootModel):
        return _typed(value.root)
    if isinstance(value, BaseModel):
        declared = type(value).model_fields
        return {
            (name in declared and declared[name].serialization_alias) or name: _typed(part)
            for name, part in value
        }
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: _typed(getattr(value, each.name)) for each in fields(value)}
    if isinstance(value, Mapping):
        return {key: _typed(part) for key, part in value.items()}
    if isinstance(value, set | frozenset):
        return _Set(map(_typed, value))
    return [_typed(part) for part in value] if isinstance(value, list | tuple) else value


def _walk(plain: Any, typed: Any, *, exact: bool) -> Any:
    """Go through JSON beside a typed value of the same shape. With `exact`, no spelling changes."""
    if isinstance(plain, dict) and isinstance(typed, Mapping):
        # A map's keys may be spelt otherwise in JSON, but its values are then all of one type.
        others = next((value for key, value in typed.items() if not isinstance(key, str)), None)
        return {key: _walk(value, typed.get(key, others), exact=exact) for key, value in plain.items()}
    if isinstance(plain, list) and isinstance(typed, list) and typed:
        items = [_walk(each, typed[min(at, len(typed) - 1)], exact=exact) for at, each in enumerate(plain)]
        if isinstance(typed, _Set):
            by_text = {json.dumps(each, sort_keys=True): each for each in items}
            return [by_text[text] for text in sorted(by_text)]
        return items
    if isinstance(typed, Decimal) and exact:
        return DecimalText(plain) if plain == str(typed) else plain
    if exact or typed is None or type(typed) in (str, int, float, bool, dict, list, bytes):
        return plain
    with suppress(Exception):  # what is not of this type, or has a serializer of its own, stays as it is
        return _one_spelling(plain, type(typed))
    return plain


def _one_spelling(plain: Any, kind: type) -> Any:
    value = _adapter(kind).validate_python(plain)
    if isinstance(value, Decimal):
        # Not `normalize`, which rounds to 28 digits.
        sign, digits, exponent = value.as_tuple()
        kept = "".join(map(str, digits)).rstrip("0")
        power = int(exponent) + len(digits) - len(kept)
        shortest = Decimal(f"{'-' * sign}{kept}e{power}") if kept else Decimal(0)
        return DecimalText(format(shortest, "f") if abs(power) < 40 else shortest)
    if isinstance(value, datetime) and value.tzinfo:
        value = value.astimezone(UTC)
    return _adapter(kind).dump_python(value, mode="json")


@lru_cache(maxsize=256)
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)
