"""A connection that a worker keeps open, so that Redis knows at once when its process has died.

A worker that is only slow or cut off keeps it, and has a whole lease. See `find_dead` in lua/sweep.lua.
"""

import logging
import threading

from prao.store.connection import Connection

log = logging.getLogger(__name__)

_CHECK_EVERY = 1


def stay_present(connection: Connection, holder: str, stopping: threading.Event) -> None:
    """Returns once `stopping` is set. `holder` is what this process's lease tokens begin with."""
    holders = connection.keys().fleet("holders")
    while not stopping.is_set():
        try:
            with connection.redis.pubsub() as subscription:
                subscription.subscribe(f"{holders}:{holder}")
                while not stopping.is_set():
                    # Also after it has connected again, since it may have been struck off meanwhile.
                    if subscription.get_message(timeout=_CHECK_EVERY):
                        connection.batch_over_limit([("HSET", holders, holder, 0)])
        except Exception as error:
            log.debug("The connection that shows this worker to be alive was lost: %s", error)
            stopping.wait(_CHECK_EVERY)
