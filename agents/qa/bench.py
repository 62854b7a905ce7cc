"""Running checks on a site. The browser starts when a step first needs it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from prao import ToolError
from prao.kit import Masker

from .api import Api
from .chromium import chromium
from .options import Options
from .outcomes import Absent, Bug, Outcome, Stop, Untested
from .repertoire import Check
from .screenshots import Baselines, slug
from .sites import Site
from .steps import Request, Run, Step, Written, spelled_out
from .tabs import Tab

if TYPE_CHECKING:
    from playwright.sync_api import Browser


class Visit:
    """Steps taken by one visitor, whose cookies pass between the browser and the API."""

    def __init__(self, api: Api, open_tab: Callable[[], Tab], deadline: float) -> None:
        self._api, self._open_tab, self._deadline = api, open_tab, deadline
        self.tab: Tab | None = None
        self.taken: list[Step] = []
        self._requested = False
        """Whether the last step was a request, so that the newest cookies are the API's."""
        api.cookies.clear()

    def take(self, steps: Sequence[Step]) -> Stop | None:
        """What stopped them, if anything did."""
        for step in steps:
            self.taken.append(step)
            try:
                if time.monotonic() > self._deadline:
                    raise Untested("There was no time left for it.")
                if isinstance(step, Request):
                    self._request(step)
                else:
                    self._browse(step)
            except Stop as stop:
                if isinstance(stop, Bug) and self.tab and not isinstance(step, Request):
                    stop.evidence = self.tab.evidence() | stop.evidence
                return stop
        return None

    def _request(self, step: Request) -> None:
        if self.tab and not self._requested:
            self.tab.give_cookies(self._api.cookies)
        self._requested = True
        self._api.check(step)

    def _browse(self, step: Step) -> None:
        self.tab = self.tab or self._open_tab()
        if self._requested:
            self.tab.take_cookies(self._api.cookies)
        self._requested = False
        self.tab.take(step)


class Bench(ExitStack):
    """`files` gathers the evidence. `deadline` is by `time.monotonic`."""

    def __init__(
        self,
        site: Site,
        options: Options,
        written: Mapping[str, Written],
        baselines: Baselines,
        deadline: float,
    ) -> None:
        super().__init__()
        self.site, self.options, self.written = site, options, written
        self._baselines, self._deadline = baselines, deadline
        self.mask = Masker.of(filter(None, [*options.secrets.values(), *options.headers.values()]))
        self.api = self.enter_context(Api(site, options))
        self.files: dict[str, bytes] = {}
        self.notes: list[str] = []
        self.refused: set[str] = set()
        self._stops = 0

    @cached_property
    def _browser(self) -> "Browser":
        return self.enter_context(chromium(self.site, self.options.chromium))

    @contextmanager
    def visit(self) -> Iterator[Visit]:
        def open_tab() -> Tab:
            return Tab(self._browser, self.site, self.options, self._baselines)

        visit = Visit(self.api, open_tab, self._deadline)
        try:
            yield visit
        finally:
            if visit.tab:
                self.refused |= visit.tab.traffic.refused
                visit.tab.context.close()

    def run(self, check: Check, *, failed_before: bool = False) -> Outcome:
        """A bug counts only if it shows at every attempt."""
        try:
            steps = spelled_out(check.steps, self.written)
        except ToolError as error:
            return Outcome(check=check.name, result="outdated", problem=str(error))
        for attempt in range(failed_before, max(self.options.attempts, failed_before + 1)):
            with self.visit() as visit:
                stop = visit.take(steps)
            if not isinstance(stop, Bug):
                if attempt and not stop:
                    self.notes.append(f"{check.name} failed, and then passed. It may be flaky.")
                break
        # A person keeps written steps up to date. Nobody does so for those that were only remembered.
        own = check.procedure_id and not any(isinstance(step, Run) for step in check.steps)
        if own and isinstance(stop, Absent) and len(visit.taken) < len(steps):
            return Outcome(check=check.name, result="outdated", problem=self.mask(str(stop)))
        return self._outcome(check.name, visit.taken, stop)

    def _outcome(self, name: str, taken: Sequence[Step], stop: Stop | None) -> Outcome:
        if not stop:
            return Outcome(check=name, result="passed")
        self._stops += 1
        files = {
            f"{self._stops}-{slug(name)}-{end}": self.mask(data.decode()).encode() if ".txt" in end else data
            for end, data in sorted(stop.evidence.items())
        }
        self.files |= files
        return Outcome(
            check=name,
            result="failed" if isinstance(stop, Bug) else "untested",
            problem=self.mask(str(stop)),
            steps=list(map(str, taken)),
            evidence=list(files),
        )
