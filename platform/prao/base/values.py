"""JSON values: their stated limits, their fingerprints and their short forms."""

import hashlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from prao.base.errors import InvalidInput

MIB = 1 << 20
"""The bytes in one mebibyte."""
MAX_DEPTH = 64
_CONTAINERS = (dict, list, tuple)


def encodable(text: str) -> str:
    """Return `text` with each lone surrogate, which UTF-8 cannot hold, spelled out as in `\\udce9`."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        return paired.encode(errors="backslashreplace").decode()
    return text


def checked(value: Any, what: str, limit: int, *, max_depth: int = MAX_DEPTH) -> Any:
    """`value` as plain JSON data. Raises InvalidInput if it cannot be that, or is past a limit."""
    plain = json.loads(checked_json(value, what, limit, max_depth=max_depth))
    # Models and dataclasses hide their depth until they have been written out.
    _check_depth(plain, what, max_depth)
    return plain


def checked_json(value: Any, what: str, limit: int, *, max_depth: int = MAX_DEPTH) -> bytes:
    """As `checked`, for data that holds no model and is wanted as JSON."""
    _check_depth(value, what, max_depth)
    try:
        encoded = to_json(value, inf_nan_mode="null")
    except ValueError as error:
        reason = encodable(str(error))
        raise InvalidInput(f"{what} cannot be written as JSON: {reason}") from None
    if len(encoded) > limit:
        raise InvalidInput(f"{what} is {len(encoded):,} bytes, and the limit is {limit // MIB} MiB.")
    return encoded


def _check_depth(value: Any, what: str, limit: int) -> None:
    if isinstance(value, _CONTAINERS) and _deeper_than(value, limit):
        raise InvalidInput(f"{what} is nested more than {limit} deep, which is the limit. Flatten it.")


def _deeper_than(container: Any, limit: int) -> bool:
    if limit == 0:
        return True
    for child in container.values() if isinstance(container, dict) else container:
        if isinstance(child, _CONTAINERS) and _deeper_than(child, limit - 1):
            return True
    return False


def fingerprint(*parts: Any) -> str:
    """Return a short hash of the JSON values `parts`. The order of a dict's keys makes no difference."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def parse_json(text: str) -> Any:
    """Parse `text` as strict JSON. Raises ValueError, also for NaN and Infinity, which Python lets pass."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested far more than 64 deep, which is the limit") from None


def as_json(value: Any) -> str:
    """Return `value` as compact JSON. It may hold dates, decimals and pydantic models."""
    return to_json(value).decode()


def as_text(value: Any) -> str:
    """Return `value` itself if it is a string, and otherwise its JSON."""
    return value if isinstance(value, str) else as_json(value)


def shortened(value: Any, limit: int) -> str:
    """Return `value` as text of at most `limit` characters, which ends in "…" if it was cut."""
    text = as_text(value)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def leaves(value: Any) -> Iterator[str]:
    """Every string and number in a value, as text."""
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from leaves(child)
    elif value is not None:
        yield as_text(value)


def map_strings(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        return {key: map_strings(child, change) for key, child in value.items()}
    if isinstance(value, list):
        return [map_strings(child, change) for child in value]
    return value


def validation_message(error: ValidationError) -> str:
    """Say in one line what pydantic refused in `error`."""
    described = (
        f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}".removeprefix(": ")
        for fault in error.errors()[:5]
    )
    return "; ".join(described)
