"""What is wrong with a typed value, in words for the person who typed it."""

from datetime import date, time
from decimal import Decimal
from typing import TYPE_CHECKING, Any
from uuid import UUID

from pydantic import AnyUrl, AwareDatetime, TypeAdapter

from prao.base.errors import InvalidInput
from prao.base.values import as_text, shortened
from prao.surfaces.wording import counted
from prao.tables import numbers

if TYPE_CHECKING:
    from jsonschema import ValidationError

MISSING = "Fill this in."

_KINDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": 'a list, such as ["a", "b"]',
    "object": 'names with values, such as {"name": "value"}',
}
_FORMATS: dict[str, tuple[Any, str]] = {
    "date": (date, "a date, such as 2027-03-31"),
    "date-time": (AwareDatetime, "a date and a time with its zone, such as 2027-03-31T14:00:00Z"),
    "time": (time, "a time, such as 14:00"),
    "uri": (AnyUrl, "a whole address, such as https://example.com"),
    "uuid": (UUID, "a UUID"),
}
_BOUNDS = {
    "minimum": "Enter {} or more.",
    "maximum": "Enter {} or less.",
    "exclusiveMinimum": "Enter more than {}.",
    "exclusiveMaximum": "Enter less than {}.",
    "multipleOf": "Enter a multiple of {}.",
    "const": "Enter {}.",
    "pattern": "This is not in the expected form, which is {}",
    "uniqueItems": "No item may be there twice.",
}


class FormErrors(InvalidInput):
    """All that is wrong with a form. The key "" is for what belongs to no one field."""

    def __init__(self, by_field: dict[str, str], labels: dict[str, str]) -> None:
        super().__init__(
            " ".join(f"{labels.get(name, 'The form')}: {said}" for name, said in by_field.items())
        )
        self.by_field = by_field


def number_in(entered: str) -> Decimal:
    """A number with a decimal point or comma. Raises ValueError rather than guess which was meant."""
    written = numbers.parse(entered)
    if not written or written.currency or "%" in entered:
        raise ValueError("Enter a number alone, such as 12 or 9.50.")
    small, *others = sorted({each for each in (written.point, written.comma) if each is not None}, key=abs)
    if others:
        raise ValueError(
            f"This could mean two numbers. Type {others[0]} for the larger, or {small}0 for the smaller."
        )
    if small.adjusted() > 100:
        raise ValueError("This number is too large.")
    return small


def check_format(entered: str, name: str) -> None:
    """Raises ValueError. A format that is not known here passes."""
    if name == "email" and not (all(entered.rpartition("@")) and len(entered.split()) == 1):
        raise ValueError("Enter an email address, such as ann@example.com.")
    if name in _FORMATS:
        kind, wanted = _FORMATS[name]
        try:
            TypeAdapter(kind).validate_strings(entered, strict=True)
        except ValueError:
            raise ValueError(f"Enter {wanted}.") from None


def in_words(error: "ValidationError") -> str:
    rule: Any = error.validator_value
    match error.validator:
        case "anyOf" | "oneOf" if error.context:
            # An option of another type says nothing of what is wrong with this value.
            closer = [each for each in error.context if each.validator != "type"]
            return in_words((closer or error.context)[0])
        case "type":
            kinds = [_KINDS[kind] for kind in ([rule] if isinstance(rule, str) else rule) if kind in _KINDS]
            return MISSING if error.instance is None else f"Enter {' or '.join(kinds) or 'nothing'}."
        case "required":
            given: Any = error.instance
            return f"This needs: {', '.join(name for name in rule if name not in given)}."
        case "enum":
            return f"Choose one of: {shortened(', '.join(map(as_text, rule)), 200)}."
        case "minLength" | "maxLength" | "minItems" | "maxItems":
            bound = "least" if str(error.validator).startswith("min") else "most"
            noun = "item" if "Items" in str(error.validator) else "character"
            return f"Enter at {bound} {counted(rule, noun)}."
        case "additionalProperties" | "unevaluatedProperties":
            return "This has a name in it that is not expected."
    return _BOUNDS.get(str(error.validator), "This value is not allowed here.").format(as_text(rule))
