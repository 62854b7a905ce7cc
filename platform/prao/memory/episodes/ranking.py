"""Ranks episodes for a query.

Dense and sparse search each give a long list of scores, and their sum is an episode's own *match*. The best
matches lift the episodes just before and after them part of the way to their own, since an answer seldom
repeats the words of its question. Last come label, length and age, which are read only for the shortlist.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nlargest

from prao.memory.episodes.backend import WORDS, Backend, Nearest, Ordered, Point, Search, Selection, fetch
from prao.memory.episodes.points import SECOND
from prao.memory.episodes.words import query_terms, words_in

_DEPTH = 200
_ANCHORS = 30
_NEARBY = 3_600 * SECOND
_HALF_LIFE = 30 * 86_400 * SECOND
_FULL_LENGTH = 20  # Distinct words.
_LEAST_SPREAD = 0.1  # Keeps a trifling difference between two cosines from being stretched into a large one.
_KEYS = ("thread", "place", "at", "arrival", "label", "length")


@dataclass(frozen=True)
class Weights:
    """What each thing adds to a score, where the best match of words adds 1."""

    meaning: float = 1.4
    follows: float = 0.6
    """How far an episode is lifted toward the better match that it follows."""
    precedes: float = 0.4
    second: float = 0.75
    """What a neighbour two places away gets, as a share of what the nearer one gets."""
    label: float = 0.4
    """For an episode whose speaker, tool or field the query names."""
    length: float = 0.25
    """For an episode that says enough to be worth recalling."""
    recency: float = 0.05


def rank(
    backend: Backend,
    query: str,
    meaning: Nearest,
    *,
    scope: Selection,
    among: Selection,
    now: int,
    limit: int,
    weights: Weights,
) -> list[tuple[str, float]]:
    """The ids and scores of the best points `among` those given. `scope` is all that the reader may see."""
    matches = _matches(backend, among, meaning, Nearest(WORDS, query_terms(query), scope), limit, weights)
    best = nlargest(max(_ANCHORS, 2 * limit), matches, key=matches.__getitem__)
    shortlist = {point.id: point for point in fetch(backend, among, best, _KEYS)}
    anchors = [shortlist[id] for id in best[:_ANCHORS] if id in shortlist]
    lifts: defaultdict[str, float] = defaultdict(float)
    for anchor, neighbour, share in _neighbours(backend, anchors, weights):
        lifts[neighbour] = max(lifts[neighbour], share * (matches[anchor] - matches.get(neighbour, 0)))
    # Fetching `among` leaves out any neighbour that the filters refuse.
    shortlist |= {
        point.id: point for point in fetch(backend, among, [*lifts.keys() - shortlist.keys()], _KEYS)
    }
    asked = words_in(query)

    def score(point: Point) -> float:
        about = point.payload
        return float(
            matches.get(point.id, 0.0)
            + lifts[point.id]
            + weights.label * (not asked.isdisjoint(about["label"]))
            + weights.length * min(about["length"] / _FULL_LENGTH, 1)
            + weights.recency * 0.5 ** (max(now - about["at"], 0) / _HALF_LIFE)
        )

    ranked = nlargest(
        limit, ((score(p), p.payload["at"], p.payload["arrival"], p.id) for p in shortlist.values())
    )
    return [(id, total) for total, *_, id in ranked]


def _matches(
    backend: Backend, among: Selection, meaning: Nearest, words: Nearest, limit: int, weights: Weights
) -> dict[str, float]:
    depth = max(_DEPTH, limit)
    dense, sparse = backend.search([Search(among, meaning, depth), Search(among, words, depth)])
    matches: defaultdict[str, float] = defaultdict(float)
    for hit in dense:
        # Models differ in the cosine that they give to unrelated texts, so measure up from the last hit.
        spread = max(1 - dense[-1].score, _LEAST_SPREAD)
        matches[hit.id] += weights.meaning * (hit.score - dense[-1].score) / spread
    for hit in sparse:
        matches[hit.id] += hit.score / sparse[0].score if hit.score > 0 else 0
    return dict(matches)


def _neighbours(backend: Backend, anchors: list[Point], weights: Weights) -> Iterator[tuple[str, str, float]]:
    """Anchor, neighbour and share. Neighbours are of one space, subject and run, and within an hour."""
    sides = [(anchor, step) for anchor in anchors if "place" in anchor.payload for step in (1, -1)]
    searches = [
        Search(Selection(), Ordered("place", step < 0, anchor.payload["place"] + step), 2, ["thread", "at"])
        for anchor, step in sides
    ]
    for (anchor, step), side in zip(sides, backend.search(searches) if searches else [], strict=True):
        share = weights.follows if step > 0 else weights.precedes
        for distance, other in enumerate(side):
            same_thread = other.payload["thread"] == anchor.payload["thread"]
            if same_thread and abs(other.payload["at"] - anchor.payload["at"]) <= _NEARBY:
                yield anchor.id, other.id, share * weights.second**distance
