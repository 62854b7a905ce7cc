"""How often each value of a field led to an outcome, over episodes and digests alike."""

from collections import defaultdict
from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from pydantic import JsonValue

from prao.domain.episodes import Episode, Rate, Scalar
from prao.memory.episodes import digests, points
from prao.memory.episodes.backend import Backend, Selection, latest, scan


class _Trial(NamedTuple):
    when: tuple[int, int]
    value: JsonValue
    outcome: JsonValue


def rates(
    backend: Backend, among: Selection, by: str, outcome: Scalar, required: list[str], last: int | None
) -> list[Rate]:
    trials: dict[str, _Trial] = {}
    for point, arrival, episode in _matching(backend, among, [*required, points.field_tag(by)], last):
        named = points.values(episode)
        trials.setdefault(point, _Trial((points.micros(episode.at), arrival), named[by], named["outcome"]))
    groups: defaultdict[str, list[_Trial]] = defaultdict(list)
    for trial in nlargest(last or len(trials), trials.values(), key=lambda trial: trial.when):
        groups[points.key(trial.value)].append(trial)
    wanted = points.key(outcome)
    found = [
        Rate(
            value=group[0].value,
            count=len(group),
            rate=sum(points.key(trial.outcome) == wanted for trial in group) / len(group),
        )
        for group in groups.values()
    ]
    return sorted(found, key=lambda rate: (-rate.rate, -rate.count))


def _matching(
    backend: Backend, among: Selection, required: list[str], last: int | None
) -> Iterator[tuple[str, int, Episode]]:
    # Episodes before digests: one that is folded meanwhile is then met twice, rather than missed.
    whole, keys = points.tagged(among, [points.EPISODE, *required]), ["episode", "arrival"]
    holders = points.tagged(among, required, under="holds")
    recent = latest(backend, whole, keys, last) if last else []
    if len(recent) == last:
        holders = holders.between("at", recent[-1].payload["at"], None)
    for point in recent if last else scan(backend, whole, keys):
        yield point.id, point.payload["arrival"], points.episode_of(point)
    for digest in scan(backend, holders, ["members"], digests.PAGE):
        for member in digests.members_of(digest):
            if set(required).issubset(points.tags(member.episode)):
                yield member.point, member.arrival, member.episode
