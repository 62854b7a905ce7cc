"""The way to the memory stores, for a command that is no worker."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from prao.base.settings import Settings
from prao.memory.records.questions import LANES, Export, Lane, Stores
from prao.memory.redis.holders import Holders
from prao.memory.remote.stores import RemoteStores
from prao.memory.service.local_stores import LocalStores
from prao.memory.service.store_identity import store_identity, store_url
from prao.models.embeddings import Embedder
from prao.runtime.embedded.ownership import Seat
from prao.runtime.embedded.services import installation
from prao.store.connection import Connection


def exported(stores: Stores, lane: Lane) -> Iterator[dict[str, Any]]:
    after = ""
    while after is not None:
        records, after = stores.answer(Export(lane=lane, after=after))
        yield from records


@contextmanager
def held(
    settings: Settings, connection: Connection, embedder: Embedder, lanes: tuple[Lane, ...] = LANES
) -> Iterator[LocalStores]:
    """In this process. Raises Unavailable if a stack has them, or if they are not the installation's."""
    with ExitStack() as stack:
        if not all(store_url(settings, lane) for lane in lanes):
            # Its gate stays shut, so a stack that would start here waits for this command.
            stack.enter_context(Seat(settings.home, "worker").taken(installation(settings)))
        if not settings.memory_moved:
            for lane in lanes:
                Holders(connection).check(lane, store_identity(settings, lane))
        yield stack.enter_context(closing(LocalStores(settings, connection, embedder)))


@contextmanager
def reached(settings: Settings, connection: Connection, lane: Lane) -> Iterator[Stores]:
    """Through a worker that holds the store, if one is up."""
    if not Holders(connection).present(lane):
        with held(settings, connection, Embedder(settings), (lane,)) as holder:
            yield holder
    else:
        from prao.client.broker import Broker, celery_app

        with closing(Broker(celery_app(settings))) as broker:
            yield RemoteStores(connection, broker.connect)
