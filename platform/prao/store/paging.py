"""Reading a sorted set a page at a time, while others change it."""

import base64
import math
from collections.abc import Callable, Iterator
from itertools import compress

from prao.base.errors import InvalidInput
from prao.store.connection import Connection

_PAGE = 100
_LOOKS = 10
"""How many times one page may read on for members that its filter keeps."""

_Place = tuple[bytes, bytes]
"""A member and its score."""


def pages(connection: Connection, key: str, *, newest_first: bool = False) -> Iterator[list[str]]:
    """Pages go by score, not by position, so nothing is skipped when the caller removes what it has seen."""
    command, bound, far = (
        ("ZREVRANGEBYSCORE", b"+inf", "-inf") if newest_first else ("ZRANGEBYSCORE", b"-inf", "+inf")
    )
    at_bound: set[bytes] = set()
    while True:
        flat = connection.call(command, key, bound, far, "WITHSCORES", "LIMIT", 0, _PAGE + len(at_bound))
        fresh = [
            (member, score)
            for member, score in zip(flat[::2], flat[1::2], strict=True)
            if member not in at_bound
        ]
        if not fresh:
            return
        yield [member.decode() for member, _ in fresh]
        last = fresh[-1][1]
        at_bound = {member for member, score in fresh if score == last} | (
            at_bound if last == bound else set()
        )
        bound = last


def page(
    connection: Connection,
    key: str,
    cursor: str | None,
    limit: int,
    keep: Callable[[list[str]], list[bool]],
    *,
    newest_first: bool = False,
) -> tuple[list[str], str | None]:
    """Members past the cursor, and the next cursor. The work is bounded, so a filter may leave it short."""
    kept: list[_Place] = []
    place, at_once = _place_of(cursor) if cursor else None, max(limit + 1, _PAGE)
    for _ in range(_LOOKS):
        found = _past(connection, key, place, at_once, newest_first)
        kept += compress(found, keep([member.decode() for member, _ in found]) if found else [])
        if len(kept) > limit:
            place = kept[limit - 1]
            break
        if not (place := found[-1] if len(found) == at_once else None):
            break
    following = base64.urlsafe_b64encode(b" ".join(place)).decode().rstrip("=") if place else None
    return [member.decode() for member, _ in kept[:limit]], following


def _past(
    connection: Connection, key: str, place: _Place | None, count: int, backwards: bool
) -> list[_Place]:
    command, near, far = (
        ("ZREVRANGEBYSCORE", b"+inf", b"-inf") if backwards else ("ZRANGEBYSCORE", b"-inf", b"+inf")
    )
    found: list[_Place] = []
    if place:
        last, score = place
        tied = connection.call(command, key, score, score)  # Redis orders these by name
        found = [(member, score) for member in tied if (member < last if backwards else member > last)]
        near = b"(" + score
    flat = connection.call(command, key, near, far, "WITHSCORES", "LIMIT", 0, count)
    return [*found, *zip(flat[::2], flat[1::2], strict=True)][:count]


def _place_of(cursor: str) -> _Place:
    try:
        member, score = base64.urlsafe_b64decode(f"{cursor}==").split(b" ")
        if math.isfinite(float(score)):
            return member, repr(float(score)).encode()
    except ValueError:
        pass
    raise InvalidInput("That is not a cursor. Pass the `next` of the page before, unchanged.")
