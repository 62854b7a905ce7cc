"""Why runs are not moving, where the depth of the queues does not say."""

from dataclasses import dataclass
from typing import Any

from prao.store.scheduling.breakers import Breaker
from prao.store.scheduling.parking import Parked
from prao.store.scheduling.pauses import Pause
from prao.store.store import Store
from prao.store.tenants import every_tenant


@dataclass(frozen=True)
class AtLimit:
    """Runs that wait because their agent already has as many at work as its limits allow."""

    agent: str
    limit: int | None
    limit_per_tenant: int | None
    runs: int


@dataclass(frozen=True)
class Holdups:
    parked: list[Parked]
    at_limit: list[AtLimit]
    models_down: dict[str, Breaker]
    pauses: list[Pause]
    lost_workers: list[dict[str, Any]]


def read_holdups(store: Store) -> Holdups:
    connection, at_limit = store.connection, []
    for agent in (each.agent for each in store.registry.all_current()):
        limits = agent.limits
        if limits.concurrency:
            gates = [connection.keys().fleet("slots", agent.name, "parked")]
        elif limits.concurrency_per_tenant:
            gates = [keys.of("slots", agent.name, "parked") for keys in every_tenant(connection)]
        else:
            continue
        waiting = sum(connection.batch([("ZCARD", gate) for gate in gates]))
        if waiting:
            at_limit.append(AtLimit(agent.name, limits.concurrency, limits.concurrency_per_tenant, waiting))
    down = {model: breaker for model, breaker in store.breakers.all().items() if breaker.opened}
    return Holdups(store.parking.parked(), at_limit, down, store.pauses.all(), store.registry.lost_workers())
