"""The state machine of a write. Only the functions here move a call from one state to another.

The state is stored in the fields of `Pending`, and `state_of` reads it from them. A read that needs approval
passes through the same states, less the two that have an intent.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from prao.run.calls import Approval, Intent, Outcome, Pending


@dataclass(frozen=True)
class Proposed:
    """A planner has chosen the call. It has not been made."""


@dataclass(frozen=True)
class AwaitingApproval:
    """A person has been asked, and was shown these arguments."""

    approval: Approval


@dataclass(frozen=True)
class Approved:
    """It may be made, with exactly the arguments that were approved."""

    approval: Approval


@dataclass(frozen=True)
class Intended:
    """Its intent is in the ledger, so the tool may have been called."""

    intent: Intent


@dataclass(frozen=True)
class InDoubt:
    """The tool was called, and it is not known whether the write happened."""

    intent: Intent


@dataclass(frozen=True)
class Finished:
    """It is done, failed, denied, drafted or replayed."""

    outcome: Outcome


State = Proposed | AwaitingApproval | Approved | Intended | InDoubt | Finished


class Transition(NamedTuple):
    sources: tuple[type[State], ...]
    targets: tuple[type[State], ...]
    when: str


_NOT_MADE = (Proposed, Approved)
_OPEN = (Intended, InDoubt)

TRANSITIONS = {
    "ask": Transition(
        (*_NOT_MADE, AwaitingApproval), (AwaitingApproval,), "A guard or a rule wants a person's approval."
    ),
    "approve": Transition((AwaitingApproval,), (Approved,), "A person approves, with or without an edit."),
    "intend": Transition(
        (*_NOT_MADE, AwaitingApproval), (Intended,), "The guards allow it, and the ledger takes its intent."
    ),
    "recover": Transition(
        (*_NOT_MADE, AwaitingApproval, *_OPEN), _OPEN, "A step finds the intent of a worker that went silent."
    ),
    "doubt": Transition(
        (*_NOT_MADE, AwaitingApproval, *_OPEN),
        (InDoubt,),
        "The tool times out or raises, or the run comes from a backup.",
    ),
    "rule_out": Transition(
        _OPEN,
        (*_NOT_MADE, AwaitingApproval),
        "The tool asks for a retry, or `reconcile` or a person says that it did not happen.",
    ),
    "finish": Transition(
        (*_NOT_MADE, AwaitingApproval, *_OPEN), (Finished,), "Its result is known, or it will not be made."
    ),
}


class IllegalTransition(Exception):
    """A fault in prao. The run fails, so that no write is made from a state that nobody foresaw."""


def state_of(call: Pending) -> State:
    if call.outcome:
        return Finished(call.outcome)
    if call.intent:
        return InDoubt(call.intent) if call.intent.is_in_doubt else Intended(call.intent)
    if call.approval:
        return Approved(call.approval) if call.approval.by else AwaitingApproval(call.approval)
    return Proposed()


def ask(call: Pending, shown: dict[str, Any], *, over_quota: bool) -> None:
    with _moving(call, "ask"):
        if call.approval:  # its arguments may have changed since they were last shown
            call.args = shown
        call.approval = Approval(args=shown, over_quota=over_quota)


def approve(call: Pending, by: str, edits: dict[str, Any], *, others: Sequence[str] = ()) -> None:
    with _moving(call, "approve"):
        assert call.approval
        call.args = call.args | edits
        decided = {"args": call.approval.args | edits, "by": by, "others": list(others)}
        call.approval = call.approval.model_copy(update=decided)


def intend(call: Pending, intent: Intent) -> None:
    with _moving(call, "intend"):
        call.intent, call.reservation = intent, intent.reservation


def recover(call: Pending, intent: Intent) -> None:
    with _moving(call, "recover"):
        call.intent, call.reservation = intent, intent.reservation


def doubt(call: Pending, intent: Intent, why: str, *, ended: bool = False, may_repeat: bool = False) -> None:
    """`ended` says that it cannot land later. `may_repeat` allows another call with the same key."""
    with _moving(call, "doubt"):
        call.intent = intent.model_copy(update={"why": why, "ended": ended, "may_repeat": may_repeat})


def rule_out(call: Pending, *, by_person_at: float | None = None) -> None:
    """A person's word also gives the call its retries back."""
    with _moving(call, "rule_out"):
        call.intent = None
        if by_person_at is not None:
            call.tries, call.absent_at = 0, by_person_at


def finish(call: Pending, outcome: Outcome) -> None:
    with _moving(call, "finish"):
        call.outcome, call.intent = outcome, None


@contextmanager
def _moving(call: Pending, name: str) -> Iterator[None]:
    transition, before = TRANSITIONS[name], type(state_of(call))
    if before not in transition.sources:
        raise IllegalTransition(f"{call.tool} ({call.id}) is {before.__name__}, and cannot take `{name}`.")
    yield
    assert type(state_of(call)) in transition.targets
