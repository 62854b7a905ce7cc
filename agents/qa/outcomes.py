"""What can come of a step, and of a check."""

from collections.abc import Mapping
from typing import Literal

from prao.kit import Record


class Stop(Exception):
    """A step did not pass. `evidence` holds files by the ends of their names."""

    def __init__(self, problem: str, evidence: Mapping[str, bytes] | None = None) -> None:
        super().__init__(problem)
        self.evidence = dict(evidence or {})


class Bug(Stop):
    """The app is at fault."""


class Absent(Bug):
    """What a step looks for is not on the page, which may also mean that the step is out of date."""


class Untested(Stop):
    """The step could not be tried, which says nothing of the app."""


class Outcome(Record):
    check: str
    result: Literal["passed", "failed", "untested", "outdated"]
    problem: str = ""
    steps: list[str] = []
    """How to come to the problem. The last is the one that stopped."""
    evidence: list[str] = []
