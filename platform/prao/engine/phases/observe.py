"""Observe: compare what happened with what was expected, record it, and pick the next phase."""

from prao.agent.expressions import ExpressionError, condition_holds
from prao.base.values import shortened
from prao.engine import replanning
from prao.engine.planners.function import FunctionPlanner
from prao.engine.planners.playbook import PlanWalker
from prao.engine.step_context import StepContext
from prao.memory.api.engine_port import Action
from prao.run.calls import SUCCEEDED, Outcome, Pending
from prao.run.transitions import Go, Next

_ONLY_THINK = ("judge", "solve", "recall", "read_result", "read_decisions")


def observe(context: StepContext) -> Next:
    run, walker = context.run, PlanWalker(context)
    outcomes = [(pending, _checked(context, pending)) for pending in run.batch]
    _remember(context, outcomes)
    if run.in_function:
        return _observe_function(context, outcomes)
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
        return replanning.diverge(context, " ".join(told))
    if wrong:  # the model has something to take in before the rest of its plan makes sense
        context.note("observed", calls=[pending.id for pending, _ in outcomes])
        replanning.drop_plan(context, f"of what {wrong[0][0].tool} said")
        return Go("reason")
    if all(pending.expect is None for pending, _ in outcomes):
        context.note("observed", calls=[pending.id for pending, _ in outcomes])
    if run.planner != "model" and _changed_something(context, outcomes):
        run.checkpoint = run.cursor.model_copy(deep=True)
    return replanning.next_calls(context) or Go("reason")


def _observe_function(context: StepContext, outcomes: list[tuple[Pending, Outcome]]) -> Next:
    """A Python playbook judges each outcome for itself, at its await."""
    run = context.run
    assert run.flow
    FunctionPlanner(context).record(outcomes)
    run.batch = []
    context.note("observed", calls=[pending.id for pending, _ in outcomes])
    if _changed_something(context, outcomes):
        run.flow.checkpoint = run.flow.position
    return replanning.next_calls(context) or Go("reason")


def _changed_something(context: StepContext, outcomes: list[tuple[Pending, Outcome]]) -> bool:
    return any(
        each.wrote or (each.tool not in _ONLY_THINK and not context.definition.is_plain_read(each.tool))
        for each, _ in outcomes
    )


def _checked(context: StepContext, pending: Pending) -> Outcome:
    """The call's outcome, turned into a failure if what was expected of it is false."""
    outcome = pending.outcome
    assert outcome
    if pending.expect is None or outcome.status not in SUCCEEDED:
        return outcome
    scope = context.scope(item_number=pending.item, result=lambda _: context.fetch([outcome.result])[0])
    try:
        fault = (
            None
            if condition_holds(pending.expect, scope)
            else f"Expected `{pending.expect}`, which is false."
        )
    except ExpressionError as error:
        fault = f"What was expected cannot be checked: {error}."
    context.note("observed", call=pending.id, tool=pending.tool, expect=pending.expect, met=not fault)
    return outcome.model_copy(update={"status": "failed", "error": fault}) if fault else outcome


def _remember(context: StepContext, outcomes: list[tuple[Pending, Outcome]]) -> None:
    if context.agent.memory is None:
        return
    calls = context.run_data.calls([pending.number for pending, _ in outcomes])
    for call, (pending, outcome) in zip(calls, outcomes, strict=True):
        expected = None if pending.expect is None else str(pending.expect)
        action = Action(call, context.run.reasoning, expected, not outcome.error, pending.confidence)
        context.changes.memory += context.services.memory.observed(
            context.run, context.definition, action, context.now
        )
