"""Ranks episodes for a query.

Dense and sparse search each give a long list of scores, and their sum is an episode's own *match*. The best
matches lend part of theirs to the episodes just before and after them, since an answer seldom repeats the
words of its question. Last come the things that only the shortlist is read for: label, length and age.
"""

from collections import defaultdict
from dataclasses import dataclass
from heapq import nlargest

from prao.memory.episodes.backend import WORDS, Backend, Nearest, Ordered, Point, Search, Selection, fetch
from prao.memory.episodes.points import SECOND
from prao.memory.episodes.words import query_terms, words_in

_DEPTH = 200
_LENDERS = 30
_NEARBY = 3_600 * SECOND
_HALF_LIFE = 30 * 86_400 * SECOND
_FULL_LENGTH = 20  # Distinct words.
_LEAST_SPREAD = 0.1  # Keeps a trifling difference between two cosines from being stretched into a large one.
_KEYS = ("thread", "at", "arrival", "label", "length")


@dataclass(frozen=True)
class Weights:
    """What each thing adds to a score, where the best match of words adds 1."""

    meaning: float = 0.7
    follows: float = 0.4
    """The share of its match that an episode lends to the next."""
    precedes: float = 0.2
    second: float = 0.5
    """What a neighbour two places away gets, as a share of what the nearer one gets."""
    label: float = 0.4
    length: float = 0.4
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
    best = nlargest(max(_LENDERS, 2 * limit), matches, key=matches.__getitem__)
    shortlist = {point.id: point for point in fetch(backend, among, best, _KEYS)}
    lenders = [shortlist[id] for id in best[:_LENDERS] if id in shortlist]
    loans: defaultdict[str, float] = defaultdict(float)
    for lender, neighbour, share in _neighbours(backend, among, lenders, weights):
        loans[neighbour] += share * matches[lender]
    shortlist |= {
        point.id: point for point in fetch(backend, among, [*loans.keys() - shortlist.keys()], _KEYS)
    }
    asked = words_in(query)

    def score(point: Point) -> float:
        about = point.payload
        return float(
            matches.get(point.id, 0.0)
            + loans[point.id]
            + weights.label * (not asked.isdisjoint(about["label"]))
            + weights.length * min(about["length"] / _FULL_LENGTH, 1)
            + weights.recency * 0.5 ** (max(now - about["at"], 0) / _HALF_LIFE)
        )

    ranked = nlargest(
        limit, ((score(p), p.payload["at"], p.payload["arrival"], p.id) for p in shortlist.values())
    )
    return [(id, points) for points, *_, id in ranked]


def _matches(
    backend: Backend, among: Selection, meaning: Nearest, words: Nearest, limit: int, weights: Weights
) -> dict[str, float]:
    depth = max(_DEPTH, limit)
    dense, sparse = backend.search([Search(among, meaning, depth), Search(among, words, depth)])
    matches: defaultdict[str, float] = defaultdict(float)
    for hit in dense:
        spread = max(dense[0].score - dense[-1].score, _LEAST_SPREAD)
        matches[hit.id] += weights.meaning * (hit.score - dense[-1].score) / spread
    for hit in sparse:
        matches[hit.id] += hit.score / sparse[0].score if hit.score > 0 else 0
    return dict(matches)


def _neighbours(
    backend: Backend, among: Selection, lenders: list[Point], weights: Weights
) -> list[tuple[str, str, float]]:
    """Lender, neighbour and share. Neighbours have the same space, subject and run, and are within an hour."""
    sides: list[tuple[str, float]] = []
    searches: list[Search] = []
    for lender in lenders:
        thread, at, arrival = (lender.payload[key] for key in ("thread", "at", "arrival"))
        nearby = among.having("thread", thread).between("at", at - _NEARBY, at + _NEARBY)
        sides += [(lender.id, weights.follows), (lender.id, weights.precedes)]
        searches += [
            Search(nearby.between("arrival", arrival + 1, None), Ordered("arrival", descending=False), 2),
            Search(nearby.between("arrival", None, arrival - 1), Ordered("arrival", descending=True), 2),
        ]
    return [
        (lender_id, neighbour.id, share * weights.second**distance)
        for (lender_id, share), side in zip(sides, backend.search(searches) if searches else [], strict=True)
        for distance, neighbour in enumerate(side)
    ]
