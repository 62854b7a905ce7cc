"""Chooses episodes for a prompt: repeats count as one, and the loop's own records displace no lesson."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from prao.memory.episodes import gists, points
from prao.memory.episodes.backend import Backend, Ordered, Point, Search, Selection, fetch, latest
from prao.memory.records.episodes import Episode
from prao.memory.records.questions import RecallForPrompt

Rank = Callable[[Selection, int], list[tuple[str, float]]]

_RECORDED, _ROUTINE = (15, 5), (8, 3)
"""How many of the most similar, and of the newest."""
_PAGE, _ROUNDS = 40, 8
_FEW = 3
"""Up to so many recorded episodes of one gist are all shown, since their numbers may be their point."""
_KEYS = ("gist", "at", "arrival")
_ROUTINE_TAGS = [
    points.field_tag("tool"),
    *(points.key("field", "outcome", f"run {status}") for status in ("succeeded", "failed")),
]
_ABOUT_MEMORY = ("remember", "learn_procedure", "recall", "read_result")


def for_prompt(backend: Backend, rank: Rank, asked: RecallForPrompt) -> list[Episode]:
    """The best come first. What was recorded on purpose takes turns with the loop's own records."""
    visible = points.visible(asked.spaces, asked.subject)
    recorded = visible.without(Selection().having("tags", *_ROUTINE_TAGS))
    routine = visible.having("tags", *_ROUTINE_TAGS).between("at", None, points.micros(asked.until))
    routine = routine.without(
        Selection().having("tags", *map(points.run_tag, asked.runs)), _calls_of(*_ABOUT_MEMORY)
    )
    if asked.decided:
        routine = routine.without(_calls_of("decide").having("subject", points.key(asked.decided)))
    named = gists.particulars(asked.query)
    pools = [_Pool(backend, recorded, named).choose(rank, *_RECORDED)]
    pools.append(_Pool(backend, routine, named).choose(rank, *_ROUTINE))
    return [episode for turn in zip_longest(*pools) for episode in turn if episode]


def _calls_of(*tools: str) -> Selection:
    tags = (points.key("field", "tool", tool) for tool in tools)
    return Selection().having("tags", *tags).having("tags", points.FROM_A_RUN)


class _Pool:
    def __init__(self, backend: Backend, among: Selection, named: set[str]) -> None:
        self._backend, self._among, self._named = backend, among, named
        self._copies: dict[str, dict[str, Point]] = {}

    def choose(self, rank: Rank, most_similar: int, most_recent: int) -> list[Episode]:
        def ranked(among: Selection) -> list[Point]:
            scores = dict(rank(among, _PAGE))
            found = {point.id: point for point in fetch(self._backend, among, list(scores), _KEYS)}
            return [replace(found[id], score=score) for id, score in scores.items() if id in found]

        # The newest first: that is cheap, and it finds the common gists, which the ranking can then skip.
        recent = self._distinct(lambda among: latest(self._backend, among, _KEYS, _PAGE), most_recent)
        similar = self._distinct(ranked, most_similar) if recent else []
        turns = zip_longest(similar[0::3], similar[1::3], similar[2::3], recent)
        chosen = list(dict.fromkeys(gist for turn in turns for gist in turn if gist))
        alike = [self._among.having("tags", gist) for gist in chosen]
        searches = [Search(among, Ordered("at", True), _FEW + 1, _KEYS) for among in alike]
        for gist, newest in zip(chosen, self._backend.search(searches) if chosen else [], strict=True):
            for point in newest:
                self._copies[gist].setdefault(point.id, point)
        ids = [id for gist in chosen for id in self._copies[gist]]
        whole = {point.id: point for point in fetch(self._backend, self._among, ids, ["episode", "text"])}
        return [episode for gist in chosen for episode in self._collapsed(gist, whole)]

    def _distinct(self, find: Callable[[Selection], list[Point]], limit: int) -> list[str]:
        """The first gists that `find` gives. It is asked again, without their copies, until it has enough."""
        found: dict[str, None] = {}
        among = self._among
        for _ in range(_ROUNDS):
            hits = find(among)
            for gist, point in self._with_gists(hits):
                found[gist] = None
                self._copies.setdefault(gist, {})[point.id] = point
            if len(found) >= limit or len(hits) < _PAGE:
                break
            one_each = [next(iter(copies)) for gist, copies in self._copies.items() if gist not in found]
            among = self._among.without(
                Selection().having("tags", *self._copies).without(Selection(ids=one_each)),
                Selection(ids=[id for gist in found for id in self._copies[gist]]),
            )
        return list(found)[:limit]

    def _with_gists(self, hits: Sequence[Point]) -> Iterator[tuple[str, Point]]:
        # Digests, and the episodes that release 0.1 stored, have no gist of their own.
        bare = [point.id for point in hits if "gist" not in point.payload]
        read = fetch(self._backend, self._among, bare, ["episode", "text"])
        worked_out = {point.id: points.gist_tag(points.episode_of(point)) for point in read}
        for point in hits:
            if gist := point.payload.get("gist") or worked_out.get(point.id):
                yield gist, point

    def _collapsed(self, gist: str, whole: dict[str, Point]) -> Iterator[Episode]:
        """The newest stands for all, so that its line is the same whatever the query."""
        copies = [point for point in self._copies[gist].values() if point.id in whole]
        copies.sort(key=lambda point: (point.payload["at"], point.payload["arrival"]), reverse=True)
        episodes = [points.episode_of(whole[point.id], point.score) for point in copies]
        if not episodes:
            return
        newest, count = episodes[0], sum(episode.count for episode in episodes)
        tagged = sum("gist" in point.payload for point in copies)
        if tagged > _FEW:
            count += self._backend.count(self._among.having("tags", gist)) - tagged
        differ = len({episode.text for episode in episodes}) > 1
        if differ and len(episodes) <= _FEW and not gists.is_routine(newest):
            yield from episodes
            return
        yield newest.model_copy(update={"count": count, "score": max(one.score for one in episodes)})
        # A copy about the very order or amount that the run names is no mere repeat.
        wanted = self._named - gists.particulars(newest.text)
        for episode in sorted(episodes[1:], key=lambda episode: -episode.score):
            if named := wanted & gists.particulars(episode.text):
                wanted -= named
                yield episode
