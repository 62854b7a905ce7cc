"""Why runs are not moving, where the depth of the queues does not say."""

from dataclasses import dataclass
from typing import Any

from prao.store.scheduling.parking import Parked
from prao.store.store import Store


@dataclass(frozen=True)
class AtLimit:
    """Runs that wait because their agent already has as many at work as its `concurrency` allows."""

    agent: str
    limit: int
    runs: int


@dataclass(frozen=True)
class Holdups:
    parked: list[Parked]
    at_limit: list[AtLimit]
    lost_workers: list[dict[str, Any]]


def read_holdups(store: Store) -> Holdups:
    connection = store.connection
    agents = [each.agent for each in store.registry.all_current() if each.agent.limits.concurrency]
    counts = connection.batch(
        [("ZCARD", connection.keys().fleet("slots", each.name, "parked")) for each in agents]
    )
    at_limit = [
        AtLimit(agent.name, agent.limits.concurrency or 0, count)
        for agent, count in zip(agents, counts, strict=True)
        if count
    ]
    return Holdups(store.parking.parked(), at_limit, store.registry.lost_workers())
