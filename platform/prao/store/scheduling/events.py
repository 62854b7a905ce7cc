"""Reading the event log."""

from collections.abc import Iterator

from prao.base.durations import moment
from prao.run.signals import Event
from prao.run.transitions import Watch
from prao.store.connection import Connection, unversioned
from prao.store.keys import Keys
from prao.store.scheduling.intake import event_log

_PAGE = 100


def events_after(connection: Connection, keys: Keys, watch: Watch) -> Iterator[tuple[float, Event | None]]:
    """Oldest first, each with its place in the log. None stands for an event that has been erased."""
    log, after = event_log(keys, watch.type, watch.subject), watch.after
    while flat := connection.call(
        "ZRANGEBYSCORE", log, f"({after!r}", "+inf", "WITHSCORES", "LIMIT", 0, _PAGE
    ):
        bodies = connection.call("MGET", *(keys.of("event", event_id.decode()) for event_id in flat[::2]))
        for body, score in zip(bodies, flat[1::2], strict=True):
            after = float(score)
            event = Event.model_validate_json(unversioned(body, "An event")) if body else None
            yield after, event and event.model_copy(update={"at": moment(after)})
