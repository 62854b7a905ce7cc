"""The state of the whole installation, across tenants. It holds counts, and nobody's data."""

from typing import Any

from prao.domain.records import Record


class Backlog(Record):
    size: int
    oldest_seconds: float


class Fleet(Record):
    workers: list[dict[str, Any]]
    queues: dict[str, Backlog]
    """Steps that wait for a worker. A run parked by its agent's `concurrency` is not among them."""
    inbox: Backlog
    outbox: dict[str, Backlog]
    """Memory on its way to each store, in batches."""
    totals: dict[str, dict[str, float]]
    """By agent, counts that only ever rise."""
