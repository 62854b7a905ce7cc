"""Which of the services in trouble explain the others.

Trouble spreads from a dependency to its callers, so a caller blames a dependency that is in like trouble.
Blame runs the other way if the caller clearly moved first, as in a surge of traffic, or if the two moved
together and only the caller had just been deployed. A cause is a service at which blame comes to rest.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from .alerts import Alert
from .symptoms import MOST_LAG, Echo, Symptom, echo

Graph = Mapping[str, Iterable[str]]
"""What each service depends on."""

_RELATED = 0.7
_RELATED_UNMAPPED = 0.9
"""With no graph to go by, correlation is the only evidence."""
_CLEAR_LEAD = 2.5
"""In steps. Scrapes are not simultaneous, so a smaller lead means nothing."""
SPREAD = 1_800
"""Seconds in which a fault may show elsewhere. Alert rules average over minutes, and then wait for more."""
_DEPLOY_REACH = 1_800
_DEPLOY_LOGGED_LATE = 120
"""A rollout is reported when it ends, and may do its harm before."""


@dataclass(frozen=True)
class Deploy:
    service: str
    version: str
    at: float


@dataclass
class Trouble:
    service: str
    symptoms: list[Symptom] = field(default_factory=list)
    """The earliest first."""
    alerts: list[Alert] = field(default_factory=list)
    deploy: Deploy | None = None

    @property
    def began(self) -> float:
        return self.symptoms[0].began if self.symptoms else min(alert.began for alert in self.alerts)


@dataclass(frozen=True)
class Cause:
    root: Trouble
    affected: list[Trouble]


def troubles_of(
    symptoms: Iterable[Symptom], alerts: Iterable[Alert], deploys: Sequence[Deploy]
) -> list[Trouble]:
    found: dict[str, Trouble] = {}
    for symptom in sorted(symptoms, key=lambda one: one.began):
        service = symptom.series.service or symptom.series.metric
        found.setdefault(service, Trouble(service)).symptoms.append(symptom)
    for alert in alerts:
        found.setdefault(alert.service, Trouble(alert.service)).alerts.append(alert)
    for trouble in found.values():
        own = (deploy for deploy in deploys if deploy.service == trouble.service)
        near = [one for one in own if -_DEPLOY_LOGGED_LATE <= trouble.began - one.at <= _DEPLOY_REACH]
        trouble.deploy = min(near, key=lambda one: abs(trouble.began - one.at), default=None)
    return list(found.values())


def rank_causes(troubles: Sequence[Trouble], graph: Graph) -> list[Cause]:
    """The likeliest first: the one that explains most, then one just deployed, then the earliest."""
    ordered = sorted(troubles, key=lambda one: (one.deploy is None, one.began, one.service))
    below = {one.service: reach(graph, one.service) for one in ordered}
    mapped = set(graph).union(*graph.values())
    blames: dict[str, set[str]] = defaultdict(set)
    for one, other in combinations(ordered, 2):
        for caller, dependency in ((one, other), (other, one)):
            if dependency.service in below[caller.service] and (pair := _along_edge(caller, dependency)):
                blames[pair[0].service].add(pair[1].service)
        if not {one.service, other.service} <= mapped and _alike(one, other):
            first, second = sorted((one, other), key=lambda trouble: trouble.began)
            blames[second.service].add(first.service)

    blamed = {one.service: reach(blames, one.service) for one in ordered}
    causes: list[Cause] = []
    for root in ordered:
        # In a circle of blame, the first in order stands for all.
        rests_here = all(root.service in blamed[service] for service in blamed[root.service])
        if rests_here and not any(cause.root.service in blamed[root.service] for cause in causes):
            affected = [one for one in ordered if one is not root and root.service in blamed[one.service]]
            causes.append(Cause(root, sorted(affected, key=lambda one: (one.began, len(below[one.service])))))
    return sorted(causes, key=lambda cause: -len(cause.affected))


def likeness(first: Trouble, second: Trouble) -> Echo | None:
    """The best match among their earliest symptoms. None if either is known only by its alerts."""
    echoes = (echo(one, other) for one in first.symptoms[:3] for other in second.symptoms[:3])
    return max(echoes, key=lambda found: found.correlation, default=None)


def _along_edge(caller: Trouble, dependency: Trouble) -> tuple[Trouble, Trouble] | None:
    """Who blames whom, if their troubles are one."""
    delay = caller.began - dependency.began
    if (match := likeness(dependency, caller)) is None:
        return (caller, dependency) if abs(delay) <= SPREAD else None
    step = _step(caller, dependency)
    lead = _CLEAR_LEAD * step
    if delay < -lead:
        return (dependency, caller) if match.correlation >= _RELATED and -delay <= MOST_LAG * step else None
    # A dependency that is still unwell explains a caller that gives way later, whatever the shapes.
    if delay <= lead and caller.deploy and not dependency.deploy:
        return dependency, caller
    return caller, dependency


def _alike(one: Trouble, other: Trouble) -> bool:
    if not (one.symptoms and other.symptoms) or abs(one.began - other.began) > MOST_LAG * _step(one, other):
        return False
    return echo(one.symptoms[0], other.symptoms[0]).correlation >= _RELATED_UNMAPPED


def _step(*troubles: Trouble) -> float:
    return max(trouble.symptoms[0].step for trouble in troubles)


def reach(graph: Graph, start: str) -> set[str]:
    reached: set[str] = set()
    frontier = {start}
    while frontier:
        frontier = {target for source in frontier for target in graph.get(source, ())} - reached
        reached |= frontier
    return reached
