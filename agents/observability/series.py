"""One metric over time. Series live only as long as the call that reads them."""

from dataclasses import dataclass
from datetime import UTC, datetime


@dataclass(frozen=True)
class Series:
    metric: str
    service: str
    """Empty if it belongs to none."""
    times: list[float]
    """Unix seconds, the oldest first."""
    values: list[float]

    @property
    def name(self) -> str:
        return f"{self.service} {self.metric}".strip()


def service_name(text: object) -> str:
    """Metrics, alerts, deploys and the graph come from different hands, and must agree on a name."""
    return " ".join(str(text).split()).casefold()[:100]


def moment(time: float) -> datetime:
    return datetime.fromtimestamp(time, UTC)


def stamp(time: float) -> str:
    return moment(time).isoformat().replace("+00:00", "Z")


def clock(time: float) -> str:
    return f"{moment(time):%Y-%m-%d %H:%M:%S} UTC"


def span(length: float) -> str:
    unit, size = next(((u, s) for u, s in (("h", 3_600), ("min", 60)) if length >= s), ("s", 1))
    return f"{round(length / size, 1):g} {unit}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e12 else f"{value:.3g}"
