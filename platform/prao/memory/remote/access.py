"""Memory as a client reaches it."""

from typing import Any

from prao.agent.definitions import Definition
from prao.memory.api.memory import Memory
from prao.memory.records.questions import LANES, Reembed, Stores
from prao.memory.records.scope import MemoryScope
from prao.memory.redis.backing import MemoryBacking, erase
from prao.memory.remote.stores import Broker, RemoteStores
from prao.run.signals import check_label
from prao.store.connection import Connection


def memory_for(
    connection: Connection, broker: Broker | Stores, tenant: str | None, definition: Definition
) -> Memory:
    """`broker` leads to the process that holds the stores. In that process, pass the stores themselves."""
    return Memory(
        MemoryBacking(connection, _stores(connection, broker), MemoryScope.of(tenant, definition)), definition
    )


def erase_subject(connection: Connection, broker: Broker | Stores, tenant: str | None, subject: str) -> None:
    """From every agent's memory and every shared space. A store that is down follows when it is back."""
    check_label(subject or "", "A subject")
    erase(connection, _stores(connection, broker), tenant, subject)


def reembed(connection: Connection, broker: Broker | Stores) -> dict[str, Any]:
    """Embed every tenant's episodes and facts again, with the model of the process that holds them."""
    done: dict[str, Any] = {}
    for lane in LANES:
        done[lane], done["model"] = _stores(connection, broker).answer(Reembed(lane=lane))
    return done


def _stores(connection: Connection, broker: Broker | Stores) -> Stores:
    return broker if isinstance(broker, Stores) else RemoteStores(connection, broker)
