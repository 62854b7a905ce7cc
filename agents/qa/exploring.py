"""Following a site's links, for the faults that need no procedure to be seen."""

from collections import deque
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from posixpath import normpath
from urllib.parse import unquote

from pydantic import ValidationError

from .bench import Bench, Visit
from .outcomes import Bug, Outcome
from .repertoire import Check
from .steps import Open, Run, Step, spelled_out

_KEPT_OUT = (401, 403, 405, 429)
_NEVER_FOLLOWED = (
    "*logout*",
    "*log?out*",
    "*signout*",
    "*sign?out*",
    "*delete*",
    "*remove*",
    "*unsubscribe*",
)


Found = Iterator[tuple[Check, Outcome]]


def explore(bench: Bench, checked: Sequence[Sequence[Step]]) -> Found:
    """Each page that has a bug, as a check that shows it, and then one outcome for the others.

    A bug in steps that have just been `checked` is not reported a second time.
    """
    return _Walk(bench, checked).outcomes()


class _Walk:
    def __init__(self, bench: Bench, checked: Sequence[Sequence[Step]]) -> None:
        self._bench, self._checked, self._plan = bench, checked, bench.options.explore
        self._first: list[Step] = [Run(run=self._plan.after)] if self._plan.after else []
        self._waiting = deque(Open(open=path) for path in self._plan.start)
        self._known = set(map(_page, self._plan.start))
        self._sound = self._opened = 0

    def outcomes(self) -> Found:
        bench, plan = self._bench, self._plan
        while self._has_more:
            with bench.visit() as visit:
                if visit.take(spelled_out(self._first, bench.written)):
                    yield from self._confirmed(Check(str(plan.after), self._first))
                    yield _overall("exploring", f'It was to begin with "{plan.after}", which did not pass.')
                    return
                while self._has_more and not (visit.tab and visit.tab.stuck):
                    yield from self._open_next(visit)
        if self._waiting:
            bench.notes.append(f"Exploring stopped at {plan.pages} pages. Raise `explore.pages` to see more.")
        name = f"exploring: {self._sound} of {self._opened} pages are sound"
        yield _overall(name, "" if self._sound else "No page could be seen.")

    @property
    def _has_more(self) -> bool:
        return bool(self._waiting) and self._opened < self._plan.pages

    def _open_next(self, visit: Visit) -> Found:
        step = self._waiting.popleft()
        self._opened += 1
        stop, tab = visit.take([step]), visit.tab
        if isinstance(stop, Bug) and tab and tab.traffic.status not in _KEPT_OUT:
            yield from self._confirmed(Check(str(step), [*self._first, step]))
        elif stop:
            self._bench.notes.append(f"{step.open} was not explored. {stop}")
        else:
            self._sound += 1
        for path in tab.links() if tab and not tab.stuck else []:
            if _page(path) not in self._known and (link := _link(path, self._plan.skip)):
                self._known.add(_page(path))
                self._waiting.append(link)

    def _confirmed(self, check: Check) -> Found:
        """Run from the start, so that its steps alone are known to show the bug."""
        if check.steps not in self._checked:
            yield check, self._bench.run(check, failed_before=True)


def _overall(name: str, problem: str) -> tuple[Check, Outcome]:
    return Check(name, []), Outcome(check=name, result="untested" if problem else "passed", problem=problem)


def _page(path: str) -> str:
    return path.partition("?")[0].removesuffix("index.html").rstrip("/")


def may_open(path: str, skip: list[str]) -> bool:
    spellings = path.lower(), normpath(unquote(path)).lower()
    return not any(
        fnmatchcase(one, pattern.lower()) for one in spellings for pattern in (*_NEVER_FOLLOWED, *skip)
    )


def _link(path: str, skip: list[str]) -> Open | None:
    if not may_open(path, skip):
        return None
    try:
        return Open(open=path)
    except ValidationError:
        return None
