"""What a tool returns, made into JSON data that still knows which of its strings were Decimals."""

import base64
import json
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from pathlib import PurePath
from typing import Any, NamedTuple

from pydantic_core import SchemaSerializer, core_schema, to_jsonable_python

from prao.base.errors import InvalidInput
from prao.base.values import MAX_DEPTH, MIB, checked_json, encodable

MAX_RESULT = 10 * MIB
_ANYTHING = SchemaSerializer(core_schema.any_schema())
_SEQUENCES = (list, tuple, set, frozenset, deque)


class DecimalText(str):
    """A Decimal's exact digits. It is a string in JSON, and an expression compares it as a number."""

    __slots__ = ()


class _TooDeep(Exception):
    pass


def normalised(value: Any, finish: Callable[[Any], Any] = lambda part: part) -> Any:
    """The value with encodable text, and DecimalText for Decimals. Only the parts that change are copied.

    `finish` is given each part that is not plain data, and may replace it: a generator by its items, say.
    What JSON cannot hold is left for `recorded` to refuse.
    """
    try:
        return _normalised(value, finish, 0)
    except _TooDeep:
        return value


def _normalised(value: Any, finish: Callable[[Any], Any], depth: int) -> Any:
    if isinstance(value, str):
        return encodable(value)
    if value is None or isinstance(value, int | float):
        return value
    if depth > MAX_DEPTH:
        raise _TooDeep
    if isinstance(value, dict):
        pairs = [
            (encodable(key) if isinstance(key, str) else key, _normalised(child, finish, depth + 1))
            for key, child in value.items()
        ]
        same = all(
            new[0] is old[0] and new[1] is old[1] for new, old in zip(pairs, value.items(), strict=True)
        )
        return value if same else dict(pairs)
    if isinstance(value, _SEQUENCES):
        items = [_normalised(child, finish, depth + 1) for child in value]
        same = isinstance(value, list) and all(new is old for new, old in zip(items, value, strict=True))
        return value if same else items
    if isinstance(value, Decimal):
        return DecimalText(value) if value.is_finite() else str(value)
    if isinstance(value, PurePath):
        return encodable(str(value))
    simpler = finish(value)
    if simpler is value:
        simpler = _dumped(value)
    return value if type(simpler) is type(value) else _normalised(simpler, finish, depth)


def _dumped(value: Any) -> Any:
    """A model, a dataclass or the like, as pydantic writes it."""
    try:
        typed = _ANYTHING.to_python(value, by_alias=True)
        with suppress(ValueError):  # a lone surrogate, which the caller mends in `typed`
            return _with_decimals_of(typed, to_jsonable_python(value, inf_nan_mode="null"))
    except ValueError:
        typed = value
    return typed


def _with_decimals_of(typed: Any, plain: Any) -> Any:
    if isinstance(typed, Decimal) and plain == str(typed):
        return typed
    if isinstance(typed, dict) and isinstance(plain, dict) and len(typed) == len(plain):
        return dict(zip(plain, map(_with_decimals_of, typed.values(), plain.values()), strict=True))
    if isinstance(typed, _SEQUENCES) and isinstance(plain, list) and len(typed) == len(plain):
        return list(map(_with_decimals_of, typed, plain))
    return plain


class Packed(NamedTuple):
    text: bytes
    decimals: str


def packed(value: Any) -> Any:
    """A normalised value as JSON, so that the tool's objects are freed before `recorded` makes its own."""
    with suppress(InvalidInput):  # `recorded` says what is wrong
        return _pack(value, "")
    return value


def _pack(value: Any, what: str) -> Packed:
    return Packed(checked_json(value, what, MAX_RESULT), decimals_in(value))


def recorded(value: Any, what: str, mask: Callable[[str], str] = str) -> Any:
    """A normalised or packed value as JSON data of its own, with secrets masked. Raises InvalidInput."""
    text, decimals = value if isinstance(value, Packed) else _pack(value, what)
    return _masked(with_decimals(json.loads(text), decimals), mask)


def _masked(value: Any, mask: Callable[[str], str]) -> Any:
    """In place, since a copy of a large result takes ten times the memory of its JSON."""
    if isinstance(value, str):
        hidden = mask(value)
        return value if hidden == value else hidden
    if isinstance(value, dict | list):
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            value[key] = _masked(child, mask)
        if isinstance(value, dict) and any(mask(key) != key for key in value):
            return {mask(key): child for key, child in value.items()}
    return value


def _strings(holder: dict[Any, Any] | list[Any]) -> Iterator[tuple[Any, Any, str]]:
    """Each string in the order of the JSON, with its container and its key there."""
    for key, child in holder.items() if isinstance(holder, dict) else enumerate(holder):
        if isinstance(child, str):
            yield holder, key, child
        elif isinstance(child, dict | list):
            yield from _strings(child)


def decimals_in(value: Any) -> str:
    """Which of a value's strings are Decimals, to be stored beside its JSON. Empty if none is."""
    flags = bytes(type(text) is DecimalText for _, _, text in _strings([value]))
    return base64.b64encode(zlib.compress(flags)).decode() if 1 in flags else ""


def with_decimals(value: Any, decimals: str | None) -> Any:
    """Mark again, in place, the strings that `decimals_in` found."""
    if not decimals:
        return value
    top = [value]
    flags = zlib.decompress(base64.b64decode(decimals))
    for (holder, key, text), is_decimal in zip(_strings(top), flags, strict=False):
        if is_decimal:
            holder[key] = DecimalText(text)
    return top[0]
