"""A key's contents as plain JSON, and back. Only commands that every Redis and Valkey has are used."""

from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, Literal

from prao.base.records import Record

Kind = Literal["string", "list", "set", "hash", "zset"]
Value = str | dict[str, str]
"""Text, or `{"base64": …}` for bytes that are not UTF-8."""

_ADDING = {"string": "SET", "list": "RPUSH", "set": "SADD", "hash": "HSET", "zset": "ZADD"}


class Piece(Record):
    """All of a small key, or a stretch of a large one."""

    key: str
    """Without the namespace."""
    kind: Kind
    values: list[Value]
    """In a hash, each field and then its value. In a sorted set, each score and then its member."""
    start: int = 0
    """How many values came in earlier pieces. With none, it replaces whatever the key held."""
    expires: int | None = None
    """In milliseconds since 1970."""


def reading(key: bytes, kind: Kind) -> tuple[Any, ...]:
    """The command that reads a whole key."""
    return {
        "string": ("GET", key),
        "list": ("LRANGE", key, 0, -1),
        "set": ("SMEMBERS", key),
        "hash": ("HGETALL", key),
        "zset": ("ZRANGE", key, 0, -1, "WITHSCORES"),
    }[kind]


def values_of(kind: Kind, reply: Any) -> list[Value]:
    """Of a reply to `reading`, or of one page of a scan."""
    flat: Iterable[bytes] = reply
    if kind == "string":
        flat = [] if reply is None else [reply]
    elif kind == "hash":
        flat = chain.from_iterable(reply.items())
    elif kind == "zset":
        flat = chain.from_iterable(zip(reply[1::2], reply[::2], strict=True))
    return [_plain(value) for value in flat]


def writing(namespace: str, piece: Piece) -> Iterator[tuple[Any, ...]]:
    """The commands that put a piece in place. They are safe to run twice."""
    key = f"{namespace}:{piece.key}"
    if not piece.start:
        yield "UNLINK", key
    elif piece.kind == "list":
        yield "LTRIM", key, 0, piece.start - 1
    if piece.values:
        yield _ADDING[piece.kind], key, *map(_raw, piece.values)
    if piece.expires:
        yield "PEXPIREAT", key, piece.expires


def _plain(raw: bytes) -> Value:
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return {"base64": b64encode(raw).decode()}


def _raw(value: Value) -> bytes:
    return value.encode() if isinstance(value, str) else b64decode(value["base64"])
