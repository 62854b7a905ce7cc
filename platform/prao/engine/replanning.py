"""Keeping course: on to the next calls, off to a replan, or through the checks to a finish."""

import logging
import re
from typing import Any

from prao.agent.clauses import false_clause
from prao.agent.expressions import ExpressionError, condition_holds
from prao.base.errors import CallDenied, CallFailed, InvalidInput, ToolError
from prao.base.results import MAX_RESULT
from prao.base.schemas import schema_mismatch
from prao.base.values import checked, leaves, shortened
from prao.engine import exits, prospects
from prao.engine.guards import budget, permission, provenance
from prao.engine.planners import solving
from prao.engine.planners.executions import Raised, Returned
from prao.engine.planners.function import FunctionPlanner
from prao.engine.planners.playbook import PlanWalker
from prao.engine.planners.units import Unit, perform
from prao.engine.step_context import StepContext
from prao.run.endings import give_back_quota
from prao.run.transitions import End, Go, Next

log = logging.getLogger(__name__)

_SETBACKS_KEPT = 4
_OUTPUT_DEPTH = 99
"""Leaves room to wrap the deepest result that a tool may give."""


def next_calls(context: StepContext) -> Next | None:
    """None when the plan is used up."""
    run = context.run
    room = context.agent.limits.tool_calls - (run.spent.tool_calls - run.spent_before_renewal.tool_calls)
    if run.in_function:
        return _next_awaits(context, room)
    try:
        if not PlanWalker(context).fill_batch(room=room, gather_judges=not context.model):
            return None
    except ExpressionError as error:
        return diverge(context, str(error))
    # With no calls, the walk has paused among a great many skipped steps. Act checks the clock.
    return Go("act")


def _next_awaits(context: StepContext, room: int) -> Next:
    run = context.run
    assert run.flow
    planner = FunctionPlanner(context)
    match planner.fill_batch(room=room):
        case None:
            return Go("act")
        case Returned() | Unit() if context.claim.phase != "reason":
            return Go("reason")
        case Unit() as unit:
            done = perform(context, unit)
            if isinstance(done, Next):
                return done
            planner.record_unit(unit, *done)
            return Go("reason")
        case Raised(error=ToolError() as error) as raised:
            # A retry makes the call that failed again, and not the reads before it.
            run.flow.checkpoint = vars(error).get("position", run.flow.checkpoint)
            told = raised.told
            if isinstance(
                error, CallFailed
            ):  # the cause first: whoever reads it may not have written the code
                told = f"{error.tool}: {error} (called at {raised.place})"
            rejected = isinstance(error, CallDenied) and str(error).startswith("Rejected by ")
            return diverge(context, context.settings.mask(told), rejected=rejected)
        case Raised(error=error) as raised:
            log.error("The playbook of run %s failed.", run.id, exc_info=error)
            return exits.fail(
                context, "error", shortened(context.settings.mask(raised.told), 2_000), resume="reason"
            )
        case Returned(value=value):
            return _finish_function(context, value)


def _finish_function(context: StepContext, value: Any) -> Next:
    try:
        output = checked(value, "What the playbook returned", MAX_RESULT, max_depth=_OUTPUT_DEPTH)
    except InvalidInput as error:
        code = context.services.toolbox.playbook(context.definition).__code__
        advice = "Return plain data, a dataclass or a pydantic model."
        return exits.fail(context, "error", f"{code.co_filename}:{code.co_firstlineno}: {error} {advice}")
    return finish(context, context.settings.mask(output))


def diverge(context: StepContext, why: str, *, output: Any = None, rejected: bool = False) -> Next:
    """`run.batch` holds the calls that went wrong, if any did. `output` is one that was refused.

    `rejected` says that a Python playbook has not caught a person's no.
    """
    run, playbook = context.run, context.agent.playbook
    why = shortened(why, 1_800)
    run.setbacks = [*run.setbacks, why][-_SETBACKS_KEPT:]
    run.diverged, run.diverged_since_wait, run.draft = True, True, None
    context.note("diverged", why=why, output=output)
    if spent := budget.out_of_time(context):  # which is what cuts a read short
        return exits.at_limit(context, spent, resume="reason")
    policy = playbook.on_divergence if playbook and run.planner == "playbook" else "model"
    for_good = (rejected and policy == "model" and not context.model) or _was_rejected_for_good(context)
    if policy == "fail" or run.planner == "undo" or for_good:
        return exits.fail(context, "diverged", why, resume="reason")
    if policy == "escalate":
        return exits.hand_over(context, "breaker", f"The playbook cannot go on. {why}")
    if run.cycle_replans >= context.agent.limits.replans:
        if run.solving:
            return solving.fail(context, f"It still went wrong after {run.cycle_replans} replans. {why}")
        return _open_breaker(context)
    if policy == "model":
        if not context.model:
            return exits.hand_over(context, "no_model", f"{why} No model is set that could find another way.")
        give_to_model(context)
    run.replans += 1
    run.cycle_replans += 1
    context.changes.counts["replans"] += 1
    context.note("replan", number=run.cycle_replans, of=context.agent.limits.replans, why=why)
    return Go("reason")


def _was_rejected_for_good(context: StepContext) -> bool:
    """With no model to find another way, the run would only go back to the person who has just said no."""
    return any(
        pending.outcome
        and pending.outcome.status == "denied"
        and (pending.outcome.error or "").startswith("Rejected by ")
        and prospects.rejection_ends_run(context, pending)
        for pending in context.run.batch
    )


def _open_breaker(context: StepContext) -> Next:
    run = context.run
    # The same error from another call is told once.
    setbacks = [re.sub(r" \(c\d+\):", ":", each) for each in run.setbacks[-1 - run.cycle_replans :]]
    last, *earlier = dict.fromkeys(reversed(setbacks))
    before = f" Before that: {' '.join(shortened(each, 200) for each in earlier)}" if earlier else ""
    opened = f"It still went wrong after {run.cycle_replans} replans, so the circuit breaker opened."
    return exits.hand_over(context, "breaker", f"{opened} {last}{before}")


def give_to_model(context: StepContext) -> None:
    drop_plan(context, "it went wrong")
    context.run.planner = "model"


def drop_plan(context: StepContext, why: str) -> None:
    """Keeps a line on how far the plan got, for the next prompt."""
    run, playbook = context.run, context.agent.playbook
    steps = playbook.steps if playbook and run.planner == "playbook" else run.plan
    if steps:
        names, at = [step.name for step in steps], run.cursor.at
        reached, left = (shortened(", ".join(part) or "none", 600) for part in (names[:at], names[at:]))
        run.last_plan = f"It ended because {why}. Reached: {reached}. Not reached: {left}."
    give_back_quota(run, context.changes)
    run.drop_plan()


def finish(context: StepContext, output: Any) -> Next:
    """A finish is a claim, and is checked in code."""
    run, agent = context.run, context.agent
    if refusal := _refusal(context, output):
        run.batch = []
        return diverge(context, refusal, output=_sample(output))
    if run.solving:
        return solving.succeed(context, output)
    if run.planner == "model" and agent.model.final and not run.draft and budget.has_model_call(context):
        run.draft = context.store_value("draft", output)
        return Go("reason")
    if run.parent_id:
        values = set(leaves(output))
        run.vouched = sorted(values & provenance.trusted_values(context) if run.tainted else values)
    return End(
        context.claim.phase,
        "succeeded",
        output=context.store_value("output", output),
        yields=agent.conversation,
    )


def _sample(output: Any) -> str | None:
    try:
        return shortened(output, 2_000)
    except ValueError:  # which is why it was refused
        return None


def _refusal(context: StepContext, output: Any) -> str | None:
    agent = context.agent
    try:
        checked(output, "its output", MAX_RESULT, max_depth=_OUTPUT_DEPTH)
    except InvalidInput as error:
        return f"The finish was refused, because {error}"
    if fault := schema_mismatch(output, context.output_schema, "output"):
        return f"The finish was refused, because the output does not fit output_schema: {fault}."
    if context.run.solving:
        return None
    if fault := context.type_mismatch("output_schema", output):
        return f"The finish was refused, because {fault}."
    try:
        scope = context.scope(output=output)
        if not condition_holds(agent.done_when, scope):
            clause = false_clause(agent.done_when, scope)
            advice = permission.what_to_read_again(context, [clause])
            return f"The finish was refused, because done_when is false. This must hold: `{clause}`.{advice}"
    except ExpressionError as error:
        return f"The finish was refused, because done_when cannot be checked: {error}."
    return None
