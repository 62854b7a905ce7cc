"""Prometheus metrics. They are read from Redis, so one scrape covers the fleet and no worker needs a port."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from prao.run.escalations import REASONS
from prao.run.views import ENDED
from prao.store.archive.link import ArchiveState
from prao.store.fleet import Backlog, Fleet

_COUNTERS = {
    "tool_calls": "Calls of tools other than meta tools.",
    "tool_errors": "Calls that failed, or whose outcome was uncertain.",
    "model_calls": "Calls that a model answered.",
    "input_tokens": "Tokens sent to models.",
    "output_tokens": "Tokens received from models.",
    "usd": "Dollars spent, where the price is known.",
    "unpriced_calls": "Calls of models whose price is unknown.",
    "replans": "Divergences that were planned around.",
    "recalls": "Prompts for which episodes were recalled.",
    "recall_score": "The scores of the best episode of each recall, summed.",
}


def exposition(fleet: Fleet) -> bytes:
    return generate_latest(_Snapshot(fleet))


@dataclass
class _Snapshot(Collector):
    fleet: Fleet

    def collect(self) -> Iterator[Metric]:
        fleet = self.fleet
        yield GaugeMetricFamily("prao_workers", "Workers heard from lately.", len(fleet.workers))
        yield from _gauges("backlog", "Steps that wait for a worker", "queue", fleet.queues)
        yield from _gauges("outbox", "Batches of memory that wait for their store", "store", fleet.outbox)
        yield GaugeMetricFamily("prao_inbox", "Open escalations.", fleet.inbox.size)
        yield GaugeMetricFamily("prao_inbox_oldest_seconds", "The oldest's age.", fleet.inbox.oldest_seconds)
        yield from _archive_gauges(fleet.archive)
        down = GaugeMetricFamily(
            "prao_model_down_seconds", "How long a model's breaker has been open.", labels=["model"]
        )
        for model, seconds in fleet.models_down.items():
            down.add_metric([model], seconds)
        yield down
        yield self._split("runs", "Runs that have ended.", "status", {each: each for each in ENDED})
        by_reason = {reason: f"escalated_{reason}" for reason in REASONS}
        yield self._split("escalations", "Escalations opened.", "reason", by_reason)
        for name, meaning in _COUNTERS.items():
            counter = CounterMetricFamily(f"prao_{name}", meaning, labels=["agent"])
            for agent, totals in fleet.totals.items():
                counter.add_metric([agent], totals.get(name, 0))
            yield counter

    def _split(self, name: str, meaning: str, label: str, fields: Mapping[str, str]) -> Metric:
        """With a zero for what has not happened yet, since `increase` misses a series's first value."""
        counter = CounterMetricFamily(f"prao_{name}", meaning, labels=["agent", label])
        for agent, totals in self.fleet.totals.items():
            for value, field in fields.items():
                counter.add_metric([agent, value], totals.get(field, 0))
        return counter


def _gauges(name: str, meaning: str, label: str, backlogs: Mapping[str, Backlog]) -> Iterator[Metric]:
    size = GaugeMetricFamily(f"prao_{name}", f"{meaning}.", labels=[label])
    age = GaugeMetricFamily(f"prao_{name}_oldest_seconds", f"{meaning}: the oldest's age.", labels=[label])
    for value, backlog in backlogs.items():
        size.add_metric([value], backlog.size)
        age.add_metric([value], backlog.oldest_seconds)
    yield from (size, age)


def _archive_gauges(state: ArchiveState | None) -> Iterator[Metric]:
    """With no archive, they have no samples."""
    for name, meaning, value in (
        (
            "up",
            "1 if a worker has reached the archive within a minute, and not failed since.",
            state and state.up,
        ),
        ("waiting", "Ended runs that wait in Redis for the archive.", state and state.waiting),
        ("oldest_seconds", "How long the oldest has waited.", state and state.oldest_seconds),
    ):
        yield GaugeMetricFamily(
            f"prao_archive_{name}", meaning, value if isinstance(value, int | float) else None
        )
