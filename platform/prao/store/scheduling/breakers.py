"""A circuit breaker for each model, shared by the fleet, so that an outage costs a probe now and then."""

from dataclasses import dataclass

from prao.base.records import Record
from prao.store.connection import Connection


class Breaker(Record):
    opened: float | None = None
    """When it opened, after five failures in a row. None while the model works."""
    probe_at: float = 0
    """When one call may next be tried."""
    closed: float = 0
    """When the model last came back."""
    why: str = ""
    """The latest failure."""


@dataclass(frozen=True)
class Breakers:
    connection: Connection

    def admit(self, model: str) -> bool:
        """Whether the model may be called now. While its breaker is open, one caller at a time may probe."""
        return self._tell(model, "admit")

    def failed(self, model: str, why: str, after: float | None, *, trips: bool = False) -> bool:
        """Returns whether the breaker is now open. With `trips`, this one failure opens it."""
        return not self._tell(model, "failed", why=why, after=after, trips=trips or None)

    def answered(self, model: str) -> None:
        self._tell(model, "answered")

    def renew(self, model: str) -> None:
        """Probe now, and count the outage from now."""
        self._tell(model, "renewed")

    def all(self) -> dict[str, Breaker]:
        stored = self.connection.call("HGETALL", self.connection.keys().fleet("breakers"))
        return {model.decode(): Breaker.model_validate_json(record) for model, record in stored.items()}

    def _tell(self, model: str, event: str, **more: object) -> bool:
        return bool(
            self.connection.script("breaker", model=model, event=event, over_limit=True, wait=True, **more)
        )
