"""Looking through indexes for what matches, in order, from any cursor, while others change them."""

import base64
import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby, islice
from typing import Any, NamedTuple, TypeVar

from prao.base.errors import InvalidInput, RedisUnavailable
from prao.run.queries import Search
from prao.store.connection import Connection

_Item = TypeVar("_Item")

_AT_ONCE, _COUNTED_AT_ONCE = 100, 400


class Place(NamedTuple):
    """Where a record stands in an index."""

    score: float
    member: str
    key: str = ""
    """Of the record."""

    @property
    def cursor(self) -> str:
        return base64.urlsafe_b64encode(f"{self.member} {self.score!r}".encode()).decode().rstrip("=")

    @classmethod
    def of(cls, cursor: str | None) -> "Place | None":
        if not cursor:
            return None
        with suppress(ValueError):
            member, score = base64.urlsafe_b64decode(f"{cursor}==").decode().split(" ")
            if math.isfinite(float(score)):
                return cls(float(score), member)
        raise InvalidInput("That is not a cursor. Pass the `next` of the page before, unchanged.")


@dataclass(frozen=True)
class Scan:
    """One index, and what its members must be. lua/search.lua describes the fields."""

    index: str
    backwards: bool
    search: Search
    search_texts: Callable[[list[str]], list[str | None]]
    """Makes the search text of the records at these keys, for those that were stored without one."""
    prefix: str = ""
    also: Sequence[str] = ()
    statuses: Sequence[str] = ()
    low: float | None = None
    high: float | None = None

    def places(self, connection: Connection, after: Place | None, at_once: int) -> Iterator[Place]:
        for places, _ in self._stretches(connection, after, most=at_once):
            yield from places

    def count(self, connection: Connection) -> int:
        if not (self.search or self.statuses or self.also) and self.low is self.high is None:
            return int(connection.call("ZCARD", self.index))
        stretches = self._stretches(connection, None, most=_COUNTED_AT_ONCE, counting=True)
        return sum(len(places) + more for places, more in stretches)

    def _stretches(
        self, connection: Connection, after: Place | None, **how: Any
    ) -> Iterator[tuple[list[Place], int]]:
        given: dict[str, Any] = {
            "index": self.index,
            "backwards": self.backwards,
            "prefix": self.prefix,
            "also": self.also,
            "statuses": dict.fromkeys(self.statuses, True) or None,
            "search": {name: value for name, value in vars(self.search).items() if value is not None}
            if self.search
            else None,
            "low": None if self.low is None else repr(self.low),
            "high": None if self.high is None else repr(self.high),
        }
        while True:
            past = after and {"score": repr(after.score), "member": after.member}
            found, counted, *last = connection.script("search", for_backups=True, after=past, **how, **given)
            unjudged = [self.prefix + member.decode() for member, _, no_text in found if no_text]
            refused = self._refused(connection, unjudged) if unjudged else ()
            places = (
                Place(float(score), name.decode(), self.prefix + name.decode()) for name, score, _ in found
            )
            yield [place for place in places if place.key not in refused], counted
            if not last:
                return
            after = Place(float(last[1]), last[0].decode())

    def _refused(self, connection: Connection, keys: list[str]) -> set[str]:
        """Those that do not match. Their search texts are stored, so the next search is quick."""
        texts = {key: text for key, text in zip(keys, self.search_texts(keys), strict=True) if text}
        with suppress(RedisUnavailable):  # a full Redis can still be searched
            connection.script("fill_in", *texts.values(), field="search", keys=list(texts))
        return {key for key in keys if not (key in texts and self.search.matches(texts[key]))}


def merged(streams: Iterable[Iterable[Place]], *, backwards: bool) -> Iterator[Place]:
    """In one order, and each once."""
    return (place for place, _ in groupby(heapq.merge(*streams, reverse=backwards)))


def batches(items: Iterable[_Item], size: int = _AT_ONCE) -> Iterator[list[_Item]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, size)), [])
