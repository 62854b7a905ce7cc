"""Folds old episodes into digests.

A digest is one point for up to 100 episodes of one space, subject, month and outcome. Of each it keeps what
`rates` and `forget` need, and the start of its text. The rest of the text and the vectors go.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from pydantic import TypeAdapter

from prao.base.records import Record
from prao.memory.episodes import points
from prao.memory.episodes.backend import Backend, Point, Selection, fetch, scan
from prao.memory.episodes.vectors import DenseVectors
from prao.memory.records.episodes import Episode

PAGE = 20
_MOST_MEMBERS = 100
_EXCERPT = 160
_LINES = 10


class Member(Record):
    """What remains of a folded episode."""

    point: str
    arrival: int
    episode: Episode


_members = TypeAdapter(list[Member])


def members_of(digest: Point) -> list[Member]:
    return _members.validate_json(digest.payload["members"])


class Digests:
    def __init__(self, backend: Backend, vectors: DenseVectors) -> None:
        self._backend = backend
        self._vectors = vectors

    def bundles(self, old: Selection) -> Iterator[list[str]]:
        """The ids of the episodes that belong in each new digest."""
        alike: defaultdict[str, list[Point]] = defaultdict(list)
        for point in scan(self._backend, old, ["bundle", "size", "at"]):
            alike[point.payload["bundle"]].append(point)
        for bundle in alike.values():
            for batch in points.batches(sorted(bundle, key=lambda p: p.payload["at"]), _MOST_MEMBERS):
                if len(batch) > 1:  # A digest of one would lose its text and save nothing.
                    yield [point.id for point in batch]

    def fold(self, old: Selection, ids: list[str]) -> int:
        # A crash between two of these steps leaves an episode in both places, never in neither.
        # Readers count it once, and the next fold begins by taking it out of the earlier digest.
        found = fetch(self._backend, old, ids, ["episode", "text", "space", "arrival", "bundle"])
        # One that was written again since the bundle was made may now belong in another.
        if len({point.payload["bundle"] for point in found}) != 1:
            return 0
        ids = sorted(point.id for point in found)
        self.release(ids)
        members = [_member(point) for point in found]
        self._put(_digest(points.point_id(*ids), found[0].payload["space"], members))
        self._backend.delete(Selection(ids=ids))
        return len(ids)

    def release(self, ids: Sequence[str]) -> None:
        """Take these episodes out of any digest that holds them."""
        self._remove(Selection().having("holds", *ids), lambda member: member.point in ids)

    def forget(self, among: Selection, run_id: str) -> set[str]:
        holders = among.having("holds", points.run_tag(run_id))
        return self._remove(holders, lambda member: member.episode.run_id == run_id)

    def _put(self, digest: Point) -> None:
        self._backend.put(self._vectors.embedded([digest]))

    def _remove(self, holders: Selection, unwanted: Callable[[Member], bool]) -> set[str]:
        removed: set[str] = set()
        for digest in scan(self._backend, holders, ["members", "space"], PAGE):
            members = members_of(digest)
            removed.update(member.point for member in members if unwanted(member))
            if kept := [member for member in members if not unwanted(member)]:
                self._vectors.check()
                self._put(_digest(digest.id, digest.payload["space"], kept))
            else:
                self._backend.delete(Selection(ids=[digest.id]))
        return removed


def _member(point: Point) -> Member:
    episode = points.episode_of(point)
    excerpt = " ".join(episode.text[:_EXCERPT].split()) + ("…" if len(episode.text) > _EXCERPT else "")
    brief = episode.model_copy(update={"text": excerpt})
    return Member(point=point.id, arrival=point.payload["arrival"], episode=brief)


def _digest(id: str, space: str, members: list[Member]) -> Point:
    members = sorted(members, key=lambda member: (member.episode.at, member.arrival))
    episodes = [member.episode for member in members]
    tags = [set(points.tags(episode)) for episode in episodes]
    shared, newest = set.intersection(*tags), episodes[-1]
    summary = Episode(
        id=f"digest-{id}",
        text=_summary(episodes),
        at=newest.at,
        outcome=newest.outcome,
        fields={k: v for k, v in newest.fields.items() if shared.issuperset(points.value_tags({k: v}))},
        subject=newest.subject,
        untrusted=newest.untrusted,
        count=len(members),
    )
    payload = {
        "space": space,
        "arrival": members[-1].arrival,
        "size": len(summary.text.encode()),
        "tags": [points.DIGEST, *points.tags(summary)],
        "holds": [*(member.point for member in members), *set.union(*tags)],
        "members": _members.dump_json(members).decode(),
    }
    return points.searchable(id, summary, payload)


def _summary(episodes: list[Episode]) -> str:
    first, last = episodes[0], episodes[-1]
    outcome = "" if last.outcome is None else f", with the outcome {str(last.outcome)[:_EXCERPT]}"
    commonest = Counter(episode.text for episode in episodes).most_common(_LINES)
    lines = [f"- {text}" + (f" ({count} times)" if count > 1 else "") for text, count in commonest]
    if unlisted := len(episodes) - sum(count for _, count in commonest):
        lines.append(f"- and {unlisted} more")
    return "\n".join(
        [f"Digest of {len(episodes)} from {first.at.date()} to {last.at.date()}{outcome}:", *lines]
    )
