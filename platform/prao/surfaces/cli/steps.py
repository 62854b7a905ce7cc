"""A run's trace, one line a step."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from prao.domain.runs import TraceEntry
from prao.surfaces.cli.terminal import say
from prao.surfaces.trace_words import elapsed, plainly, step_words, went_wrong

_STYLES = {"diverged": "red", "replan": "yellow", "retry": "yellow", "escalated": "yellow", "skipped": "dim"}


@dataclass
class StepPrinter:
    aside: bool = False
    full: bool = False
    seen: int = 0
    _start: datetime | None = None
    _elapsed: timedelta = timedelta(0)

    def show(self, entry: TraceEntry) -> None:
        self.seen, self._start = entry.seq, self._start or entry.at
        # A busy worker's reading of Redis's clock lags a little, which must not look like going back.
        self._elapsed = max(self._elapsed, entry.at - self._start)
        words = plainly(entry) if self.full else step_words(entry)
        if words:
            margin = f"{elapsed(self._elapsed):>9}  {entry.phase:<9}"
            style = "red" if went_wrong(entry) else _STYLES.get(entry.type, "")
            say((margin, "dim"), (words, style), aside=self.aside)
