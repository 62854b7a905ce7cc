"""Running totals of stated confidences and their outcomes, by agent and strategy."""

from collections import defaultdict
from collections.abc import Iterator

from prao.memory.records.calibration import Calibration
from prao.memory.records.writes import ScoreConfidence
from prao.store.connection import Command, Connection
from prao.store.keys import Keys


def score_confidence(keys: Keys, write: ScoreConfidence) -> Iterator[Command]:
    stated, happened = write.confidence, float(write.happened)
    totals = {"count": 1.0, "stated": stated, "measured": happened, "brier": (stated - happened) ** 2}
    for total, amount in totals.items():
        yield ["HINCRBYFLOAT", keys.of("calibration", write.agent), f"{total}:{write.strategy}", repr(amount)]


def calibration(connection: Connection, keys: Keys, agent: str) -> list[Calibration]:
    """The most often predicted first."""
    strategies: dict[str, dict[str, float]] = defaultdict(dict)
    for field, amount in connection.call("HGETALL", keys.of("calibration", agent)).items():
        total, _, strategy = field.decode().partition(":")
        strategies[strategy][total] = float(amount)
    found = []
    for strategy, totals in strategies.items():
        count = round(totals.pop("count"))
        means = {total: round(amount / count, 3) for total, amount in totals.items()}
        found.append(Calibration(strategy=strategy, count=count, **means))
    return sorted(found, key=lambda one: (-one.count, one.strategy))
