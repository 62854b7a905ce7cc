"""How often each value of a field led to an outcome, over episodes and digests alike."""

from collections import defaultdict
from collections.abc import Mapping
from heapq import nlargest
from typing import NamedTuple

from pydantic import JsonValue

from prao.memory.episodes import points
from prao.memory.episodes.backend import Backend, Selection, fetch, latest, scan
from prao.memory.episodes.digests import members_of
from prao.memory.records.episodes import Episode, Rate, Scalar

Where = Mapping[str, JsonValue]


class _Trial(NamedTuple):
    at: int
    arrival: int
    value: JsonValue
    outcome: JsonValue


def rates(
    backend: Backend, among: Selection, by: str, outcome: Scalar, where: Where, last: int | None
) -> list[Rate]:
    groups: defaultdict[str, list[_Trial]] = defaultdict(list)
    for trial in _trials(backend, among, by, where, last):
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


def _trials(backend: Backend, among: Selection, by: str, where: Where, last: int | None) -> list[_Trial]:
    """The episodes that count, newest first."""
    required = [*points.value_tags(where), points.field_tag(by)]
    whole, keys = points.tagged(among, [points.EPISODE, *required]), ["episode", "arrival"]
    # Episodes before digests: one that is folded meanwhile is then met twice, rather than missed.
    trials = {
        point.id: _trial(points.episode_of(point), point.payload["arrival"], by)
        for point in (latest(backend, whole, keys, last) if last else scan(backend, whole, keys))
    }
    holders = scan(backend, points.tagged(among, required, under="holds"), ["at"])
    for holder in sorted(holders, key=lambda digest: -digest.payload["at"]):
        # A digest bears the time of its newest member.
        if last and sum(trial.at > holder.payload["at"] for trial in trials.values()) >= last:
            break
        for digest in fetch(backend, among, [holder.id], ["members"]):
            for member in members_of(digest):
                if member.point not in trials and _counts(member.episode, by, where):
                    trials[member.point] = _trial(member.episode, member.arrival, by)
    return nlargest(last or len(trials), trials.values(), key=lambda trial: (trial.at, trial.arrival))


def _counts(episode: Episode, by: str, where: Where) -> bool:
    named = points.values(episode)
    return by in named and all(
        name in named and points.key(named[name]) == points.key(value) for name, value in where.items()
    )


def _trial(episode: Episode, arrival: int, by: str) -> _Trial:
    named = points.values(episode)
    return _Trial(points.micros(episode.at), arrival, named[by], named["outcome"])
