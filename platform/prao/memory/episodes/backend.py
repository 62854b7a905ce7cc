"""What episodic memory asks of Qdrant, in terms that both of its Python APIs can express."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

FORMAT = 1
WORDS = f"words-{FORMAT}"
"""The sparse vector. Its name carries the format's version, so no collection exists without one."""

KEYWORD_KEYS = ("space", "subject", "tags", "holds")
NUMBER_KEYS = ("at", "arrival", "place")

Terms = dict[int, float]
Vector = list[float] | Terms


@dataclass(frozen=True)
class Selection:
    """The points that meet every condition. Each key named here has a payload index."""

    one_of: tuple[tuple[str, Sequence[str]], ...] = ()
    ranges: tuple[tuple[str, float | None, float | None], ...] = ()
    ids: Sequence[str] | None = None
    without_vector: str | None = None
    unless: tuple["Selection", ...] = ()
    """Leaves out the points that are in any of these."""

    def having(self, key: str, *values: str) -> Self:
        return replace(self, one_of=(*self.one_of, (key, values)))

    def between(self, key: str, least: float | None, most: float | None) -> Self:
        return replace(self, ranges=(*self.ranges, (key, least, most)))

    def without(self, *others: "Selection") -> Self:
        return replace(self, unless=(*self.unless, *others))


class Nearest(NamedTuple):
    using: str
    vector: Vector
    corpus: Selection | None = None
    """The points among which a word counts as rare or common."""


class Ordered(NamedTuple):
    key: str
    descending: bool
    start: int | None = None


class Search(NamedTuple):
    among: Selection
    by: Nearest | Ordered
    limit: int
    keys: Sequence[str] = ()


@dataclass(frozen=True)
class Point:
    id: str
    payload: dict[str, Any]
    vectors: dict[str, Vector] = field(default_factory=dict)
    score: float = 0.0


class Backend(Protocol):
    """One collection, made on first use. A write is durable on return. Any failure raises Unavailable."""

    def vector_names(self) -> set[str]: ...

    def add_vector_name(self, name: str, size: int) -> None: ...

    def drop_vector_name(self, name: str) -> None: ...

    def put(self, points: Sequence[Point]) -> None: ...

    def set_vectors(self, name: str, vectors: Mapping[str, list[float]]) -> None: ...

    def delete(self, selection: Selection) -> None: ...

    def count(self, selection: Selection) -> int: ...

    def search(self, searches: Sequence[Search]) -> list[list[Point]]: ...

    def page(
        self, selection: Selection, keys: Sequence[str], limit: int, start: Any = None
    ) -> tuple[list[Point], Any]:
        """Up to `limit` points with those payload keys, and where the next page starts, if there is one."""

    def reclaim(self) -> None:
        """Give back the room of deleted points."""

    def close(self) -> None: ...


def leeway(bound: float) -> float:
    """How far to widen a range of whole numbers, since Qdrant's server misreads the last bit of a float."""
    return max(0.5, math.ulp(bound))


def scan(backend: Backend, selection: Selection, keys: Sequence[str], page: int = 500) -> Iterator[Point]:
    points, start = backend.page(selection, keys, page)
    yield from points
    while start is not None:
        points, start = backend.page(selection, keys, page, start)
        yield from points


def fetch(backend: Backend, among: Selection, ids: Sequence[str], keys: Sequence[str]) -> list[Point]:
    """Those of the points that still exist, in no particular order."""
    return list(scan(backend, replace(among, ids=ids), keys)) if ids else []


def latest(backend: Backend, selection: Selection, keys: Sequence[str], limit: int) -> list[Point]:
    """The newest points, newest first. Qdrant orders by one key, so a tie for last place is asked again."""
    keys = [*keys, "at", "arrival"]
    [points] = backend.search([Search(selection, Ordered("at", True), limit, keys)])
    if len(points) == limit:
        edge = points[-1].payload["at"]
        points = [point for point in points if point.payload["at"] > edge]
        # A server's range is a little wider than asked, so it may reach the points just after the edge.
        near = [point.id for point in points if point.payload["at"] <= edge + 2 * leeway(edge)]
        tied = selection.between("at", edge, edge).without(Selection(ids=near))
        points += backend.search([Search(tied, Ordered("arrival", True), limit - len(points), keys)])[0]
    return sorted(points, key=lambda point: (point.payload["at"], point.payload["arrival"]), reverse=True)
