"""A run's trace, one line a step."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from prao.run.views import TraceEntry
from prao.surfaces.cli.terminal import say, write
from prao.surfaces.trace_words import elapsed, plainly, step_words, went_wrong

_MARGIN = 20
_STYLES = {"diverged": "red", "replan": "yellow", "retry": "yellow", "escalated": "yellow", "skipped": "dim"}


@dataclass
class StepPrinter:
    aside: bool = False
    full: bool = False
    seen: int = 0
    _start: datetime | None = None
    _elapsed: timedelta = timedelta(0)
    _mid_line: bool = False

    def show(self, entry: TraceEntry) -> None:
        if entry.type == "text":
            if entry.data["purpose"] != "judge":  # whose answer is JSON, and is shown with its call
                write(entry.data["text"], indent=_MARGIN, new_line=not self._mid_line, aside=self.aside)
                self._mid_line = True
            return
        self.end_line()
        self.seen, self._start = entry.seq, self._start or entry.at
        # A busy worker's reading of Redis's clock lags a little, which must not look like going back.
        self._elapsed = max(self._elapsed, entry.at - self._start)
        words = plainly(entry) if self.full else step_words(entry)
        if words:
            margin = f"{elapsed(self._elapsed):>9}  {entry.phase:<9}"
            style = "red" if went_wrong(entry) else _STYLES.get(entry.type, "")
            say((margin, "dim"), (words, style), aside=self.aside)

    def end_line(self) -> None:
        if self._mid_line:
            say(aside=self.aside)
            self._mid_line = False
