"""Whether Redis would take a job now."""

from redis import ResponseError

from prao.base.errors import RedisUnavailable, Unavailable
from prao.store.connection import NotReplicated
from prao.store.store import Store

_REFUSALS = {
    "maxmemory": "Redis is full",
    "read only": "Redis is a read-only replica",
    "NOREPLICAS": "Redis has too few replicas to take writes",
    "MISCONF": "Redis cannot write to its disk, which may be full",
    "permission": "Redis's user may not write",
}


def why_refused(store: Store) -> str | None:
    """In words that anyone may read: they name no address and no user."""
    connection = store.connection
    try:
        # Only a write meets every one of Redis's reasons to refuse one.
        connection.call("SET", connection.keys().fleet("readiness"), 1, "PX", 1)
        store.capacity.check()
        if connection.min_replicas:
            connection.script("commands", commands=[], replicated=True)
    except NotReplicated:
        return "Fewer of Redis's replicas answer than PRAO_MIN_REPLICAS asks for"
    except (RedisUnavailable, ResponseError) as error:
        cause = error if isinstance(error, ResponseError) else error.__cause__
        if not isinstance(cause, ResponseError):
            return "Redis does not answer"
        return next((why for sign, why in _REFUSALS.items() if sign in str(cause)), "Redis refuses writes")
    except Unavailable as error:
        return str(error)
    return None
