"""Score the anomaly detector by the standard profile of NAB, the Numenta Anomaly Benchmark.

    python ops/bench_nab.py FOLDER [--no-search]

FOLDER has windows.json, published_scores.json and data/. What is scored is the output of real runs of the
observability agent, one for each file. Then each series in turn is left out of a search for the setting.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import Any

from prao.agent.loading.catalog import BUILT_IN
from prao.tables import Spelling
from prao.testing import Harness

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.support.built_in.observability.detector import DEFAULT, detect
from tests.support.built_in.observability.files import read_series
from tests.support.built_in.observability.series import Series

FALSE_ALARM = 0.11
CANDIDATES = [
    replace(DEFAULT, novelty=novelty, caution=caution)
    for novelty, caution in product((0.03, 0.045, 0.065, 0.09, 0.13, 0.18), (30, 100, 300))
]


@dataclass(frozen=True)
class Labelled:
    name: str
    file: Path
    series: Series
    windows: list[range]
    """Of rows."""

    def score(self, alerts: Iterable[int]) -> float:
        return raw_score(alerts, self.windows, len(self.series.values))

    def rows_of(self, anomalies: Iterable[Mapping[str, Any]]) -> list[int]:
        """Of identical rows, the last is taken, which never earns more."""
        rows = {
            point: row for row, point in enumerate(zip(self.series.times, self.series.values, strict=True))
        }
        return [rows[datetime.fromisoformat(one["at"]).timestamp(), one["value"]] for one in anomalies]


def sigmoid(position: float) -> float:
    return -1.0 if position > 3 else 2 / (1 + math.exp(5 * position)) - 1


def probation(rows: int) -> int:
    return min(math.floor(0.15 * rows), 750)


def raw_score(alerts: Iterable[int], windows: Sequence[range], rows: int) -> float:
    counted = sorted(row for row in set(alerts) if row >= probation(rows))
    total = 0.0
    for window in windows:
        first = next((row for row in counted if row in window), None)
        total += -1 if first is None else sigmoid((first - window.stop) / len(window)) / sigmoid(-1)
    for row in counted:
        if not any(row in window for window in windows):
            passed = [window for window in windows if window.stop <= row]
            beyond = (row - passed[-1][-1]) / (len(passed[-1]) - 1) if passed else math.inf
            total += FALSE_ALARM * sigmoid(beyond)
    return total


def normalised(raw: float, corpus: Sequence[Labelled]) -> float:
    windows = sum(len(one.windows) for one in corpus)
    return 100 * (raw + windows) / (2 * windows)


def load(folder: Path) -> list[Labelled]:
    corpus = []
    for name, spans in json.loads((folder / "windows.json").read_text()).items():
        file = folder / "data" / name
        (series,) = read_series(file.read_bytes(), name, Spelling()).series
        windows = []
        for span in spans:
            start, end = (datetime.fromisoformat(edge).replace(tzinfo=UTC).timestamp() for edge in span)
            rows = [row for row, at in enumerate(series.times) if start <= at <= end]
            windows.append(range(rows[0], rows[-1] + 1))
        corpus.append(Labelled(name, file, series, windows))
    return corpus


def published(folder: Path, corpus: Sequence[Labelled]) -> dict[str, float]:
    """Of the detectors that have a score for every series."""
    detectors = json.loads((folder / "published_scores.json").read_text())
    return {
        detector: normalised(sum(scores[one.name]["score"] for one in corpus), corpus)
        for detector, scores in detectors.items()
        if all(one.name in scores for one in corpus)
    }


def alerts_of_runs(corpus: Sequence[Labelled], **settings: Any) -> list[list[int]]:
    with Harness(BUILT_IN / "observability", **settings) as harness:
        runs = [harness.wait(harness.submit("observability", files=[one.file]).id) for one in corpus]
    return [one.rows_of(run.output["anomalies"]) for one, run in zip(corpus, runs, strict=True)]


def left_out_score(corpus: Sequence[Labelled]) -> float:
    """Each series is scored with the candidate that does best on all the others."""
    table = [
        [
            one.score(found.index for found in detect(one.series.times, one.series.values, tuning))
            for one in corpus
        ]
        for tuning in CANDIDATES
    ]
    chosen = (max(table, key=lambda row: sum(row) - row[out])[out] for out in range(len(corpus)))
    totals = [normalised(sum(row), corpus) for row in table]
    print(f"The {len(table)} candidates score from {min(totals):.1f} to {max(totals):.1f}.")
    return normalised(sum(chosen), corpus)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--no-search", action="store_true", help="skip the left-out score")
    options = parser.parse_args()
    corpus = load(options.folder)
    points = sum(len(one.series.values) for one in corpus)

    started = time.process_time()
    alerts = alerts_of_runs(corpus)
    whole_runs = time.process_time() - started
    for one in corpus:
        detect(one.series.times, one.series.values)
    detector_alone = time.process_time() - started - whole_runs

    print("   raw  windows found  false alarms  series")
    for one, rows in zip(corpus, alerts, strict=True):
        counted = [row for row in rows if row >= probation(len(one.series.values))]
        found = sum(any(row in window for row in counted) for window in one.windows)
        false = sum(not any(row in window for window in one.windows) for row in counted)
        print(f"{one.score(rows):6.2f}  {found:8} of {len(one.windows)}  {false:12}  {one.name}")
    ours = normalised(sum(one.score(rows) for one, rows in zip(corpus, alerts, strict=True)), corpus)
    ranking = published(options.folder, corpus) | {"prao": ours}
    for detector in sorted(ranking, key=ranking.__getitem__, reverse=True):
        print(f"{ranking[detector]:6.1f}  {detector}")
    print(f"Points a CPU-second: {points / detector_alone:,.0f} alone, {points / whole_runs:,.0f} in runs.")
    if not options.no_search:
        print(f"With each series left out of the choice: {left_out_score(corpus):.1f}")


if __name__ == "__main__":
    main()
