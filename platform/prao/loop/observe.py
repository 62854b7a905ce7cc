"""Observe: compare what happened with what was expected, record it, and pick the next phase."""

from prao.domain.calls import SUCCEEDED, Outcome, Pending
from prao.domain.expressions import ExpressionError, holds
from prao.domain.remembering import Action
from prao.domain.transitions import Go, Next
from prao.domain.values import shortened
from prao.loop import course
from prao.loop.turn import Turn
from prao.planners.walking import Walker

_ONLY_THINK = ("judge", "recall", "read_result")


def observe(turn: Turn) -> Next:
    run, walker = turn.run, Walker(turn)
    outcomes = [(pending, _checked(turn, pending)) for pending in run.batch]
    _remember(turn, outcomes)
    wrong = [(pending, outcome) for pending, outcome in outcomes if not pending.survives(outcome)]
    for pending, outcome in outcomes:
        walker.record(pending.step, outcome, pending.item, stands=pending.survives(outcome))
    run.batch = [pending for pending, _ in wrong]
    faults = [(pending, outcome) for pending, outcome in wrong if not outcome.informs]
    if faults:
        each = max(100, 1_400 // len(faults))
        told = (
            shortened(f"{pending.tool} ({pending.id}): {outcome.error}", each) for pending, outcome in faults
        )
        return course.diverge(turn, " ".join(told))
    if wrong:  # the model has something to take in before the rest of its plan makes sense
        turn.note("observed", calls=[pending.id for pending, _ in outcomes])
        course.drop_plan(turn, f"of what {wrong[0][0].tool} said")
        return Go("reason")
    if all(pending.expect is None for pending, _ in outcomes):
        turn.note("observed", calls=[pending.id for pending, _ in outcomes])
    changed = (
        each.tool not in _ONLY_THINK and not turn.definition.is_plain_read(each.tool) for each, _ in outcomes
    )
    if run.planner != "model" and any(changed):
        run.checkpoint = run.cursor.model_copy(deep=True)
    return course.next_calls(turn) or Go("reason")


def _checked(turn: Turn, pending: Pending) -> Outcome:
    """The call's outcome, turned into a failure if what was expected of it is false."""
    outcome = pending.outcome
    assert outcome
    if pending.expect is None or outcome.status not in SUCCEEDED:
        return outcome
    scope = turn.scope(item_number=pending.item, result=lambda _: turn.fetch([outcome.result])[0])
    try:
        fault = None if holds(pending.expect, scope) else f"Expected `{pending.expect}`, which is false."
    except ExpressionError as error:
        fault = f"What was expected cannot be checked: {error}."
    turn.note("observed", call=pending.id, tool=pending.tool, expect=pending.expect, met=not fault)
    return outcome.model_copy(update={"status": "failed", "error": fault}) if fault else outcome


def _remember(turn: Turn, outcomes: list[tuple[Pending, Outcome]]) -> None:
    if turn.agent.memory is None:
        return
    calls = turn.beside.calls([pending.number for pending, _ in outcomes])
    for call, (pending, outcome) in zip(calls, outcomes, strict=True):
        expected = None if pending.expect is None else str(pending.expect)
        action = Action(call, turn.run.reasoning, expected, not outcome.error, pending.confidence)
        turn.changes.memory += turn.world.memory.observed(turn.run, turn.definition, action, turn.now)
