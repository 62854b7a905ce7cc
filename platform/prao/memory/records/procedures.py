"""Procedures: what to do when a trigger matches, believed for as long as it keeps working."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints

from prao.agent.plans import Playbook
from prao.base.durations import moment
from prao.base.records import FORMAT, Record

RETIRE_BELOW = 0.7
FLAG_AFTER = timedelta(days=90)
OUTCOMES_KEPT = 20
_PRIOR_WEIGHT = 10
"""The stated confidence counts as this many outcomes: at 0.8, one failure is forgiven and two are not."""

Line = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2_000)]
Lines = Annotated[list[Line], Field(min_length=1, max_length=50)]
ReviewDecision = Literal["accept", "accept_for_all_subjects", "retire"]


class Trial(Record):
    """One use of a procedure."""

    worked: bool
    at: float


class Procedure(Record):
    """The `steps` that an agent has learned or was taught, and the `triggers` that say when they apply.

    - `id` and `name` identify it. With a `subject`, it applies only to that subject.
    - `confidence` is from 0 to 1, and follows how often it has worked. `validated_at` is when it last did.
    - `status` is proposed (it awaits review), active, flagged (not validated for 90 days) or retired.
    - `run_id` is the run that taught it, and `untrusted` says that it may rest on untrusted text.
    - `learned_from` lists the runs that a learned plan was drawn from.
    - `format` is the version of the stored record.
    """

    format: int = FORMAT
    id: str
    name: Line
    triggers: Lines
    steps: Lines
    origin: str
    """Who or what wrote it: `person`, `agent`, `reflection` or `replay`, unless the writer said more."""
    confidence: Annotated[float, Field(ge=0, le=1)]
    validated_at: datetime
    status: Literal["proposed", "active", "flagged", "retired"] = "active"
    uses: int = 0
    """The recent outcomes that its confidence rests on."""
    subject: str | None = None
    run_id: str | None = None
    untrusted: bool = False
    plan: Playbook | None = None
    """Set if it was learned from repeated runs. It is then replayed, and is in no prompt."""
    learned_from: tuple[str, ...] = ()

    def after(self, trials: Sequence[Trial], now: float) -> Self:
        """Return a copy with the confidence and status that follow from `trials`, at the Unix time `now`."""
        successes = [moment(trial.at) for trial in trials if trial.worked]
        weight = _PRIOR_WEIGHT + len(trials)
        confidence = round((self.confidence * _PRIOR_WEIGHT + len(successes)) / weight, 4)
        validated_at = max([self.validated_at, *successes])
        status = "flagged" if moment(now) - validated_at >= FLAG_AFTER else "active"
        if self.status in ("proposed", "retired"):
            status = self.status
        elif confidence < RETIRE_BELOW:
            status = "retired"
        standing = {"confidence": confidence, "validated_at": validated_at, "status": status}
        return self.model_copy(update=standing | {"uses": len(trials)})


def stems(text: str) -> set[str]:
    """Words without the commonest English endings, so that `refunds` meets `refunded`."""
    words = re.findall(r"[^\W_]+", text.casefold())
    return {re.sub(r"(?<=\w{3})(ing|ed|es|(?<!s)s|e)$", "", word) for word in words}


class Situation:
    """The `texts` that describe a situation, on which the triggers of procedures can be tried."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._texts = [text.casefold() for text in texts]

    def trigger_of(self, procedure: Procedure) -> str | None:
        """Return the first trigger of `procedure` that this situation meets, or None."""
        return None if procedure.plan else next(filter(self.meets, procedure.triggers), None)

    def meets(self, trigger: str) -> bool:
        """Return whether the texts meet `trigger`.

        A pattern with `*` must fit a whole text or word. A phrase needs all its words, in any order.
        """
        trigger = trigger.casefold()
        if "*" in trigger:
            return any(fnmatchcase(piece, trigger) for piece in self._pieces)
        words = stems(trigger)
        if not words or not trigger.isascii():  # Not every script puts spaces between words.
            return any(trigger in text for text in self._texts) or bool(words and words <= self._stems)
        return words <= self._stems

    @cached_property
    def _stems(self) -> set[str]:
        return stems(" ".join(self._texts))

    @cached_property
    def _pieces(self) -> set[str]:
        return {piece for text in self._texts for piece in (text, *text.split())}
