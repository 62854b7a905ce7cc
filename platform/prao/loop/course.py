"""Keeping course: on to the next calls, off to a replan, or through the checks to a finish."""

import re
from typing import Any

from prao.domain.clauses import false_clause
from prao.domain.endings import give_back_quota
from prao.domain.errors import InvalidInput
from prao.domain.expressions import ExpressionError, holds
from prao.domain.results import MAX_RESULT
from prao.domain.schemas import mismatch
from prao.domain.transitions import End, Go, Next
from prao.domain.values import checked, leaves, shortened
from prao.guards import budget, permission, provenance
from prao.loop import exits
from prao.loop.turn import Turn
from prao.planners.walking import Walker

_SETBACKS_KEPT = 4
_OUTPUT_DEPTH = 99
"""Leaves room to wrap the deepest result that a tool may give."""


def next_calls(turn: Turn) -> Next | None:
    """None when the plan is used up."""
    run = turn.run
    room = turn.agent.limits.tool_calls - (run.spent.tool_calls - run.forgiven.tool_calls)
    try:
        if not Walker(turn).fill_batch(room=room, gather_judges=not turn.model):
            return None
    except ExpressionError as error:
        return diverge(turn, str(error))
    # With no calls, the walk has paused among a great many skipped steps. Act checks the clock.
    return Go("act")


def diverge(turn: Turn, why: str, *, output: Any = None) -> Next:
    """`run.batch` holds the calls that went wrong, if any did. `output` is one that was refused."""
    run, playbook = turn.run, turn.agent.playbook
    why = shortened(why, 1_800)
    run.setbacks = [*run.setbacks, why][-_SETBACKS_KEPT:]
    run.diverged, run.shaken, run.draft = True, True, None
    turn.note("diverged", why=why, output=output)
    if spent := budget.out_of_time(turn):  # which is what cuts a read short
        return exits.at_limit(turn, spent, resume="reason")
    policy = playbook.on_divergence if playbook and run.planner == "playbook" else "model"
    if policy == "fail" or run.planner == "undo":
        return exits.fail(turn, "diverged", why, resume="reason")
    if policy == "escalate":
        return exits.hand_over(turn, "breaker", f"The playbook cannot go on. {why}")
    if run.cycle_replans >= turn.agent.limits.replans:
        return _open_breaker(turn)
    if policy == "model":
        if not turn.model:
            return exits.hand_over(turn, "no_model", f"{why} No model is set that could find another way.")
        give_to_model(turn)
    run.replans += 1
    run.cycle_replans += 1
    turn.changes.counts["replans"] += 1
    turn.note("replan", number=run.cycle_replans, of=turn.agent.limits.replans, why=why)
    return Go("reason")


def _open_breaker(turn: Turn) -> Next:
    run = turn.run
    # The same error from another call is told once.
    setbacks = [re.sub(r" \(c\d+\):", ":", each) for each in run.setbacks[-1 - run.cycle_replans :]]
    last, *earlier = dict.fromkeys(reversed(setbacks))
    before = f" Before that: {' '.join(shortened(each, 200) for each in earlier)}" if earlier else ""
    opened = f"It still went wrong after {run.cycle_replans} replans, so the circuit breaker opened."
    return exits.hand_over(turn, "breaker", f"{opened} {last}{before}")


def give_to_model(turn: Turn) -> None:
    drop_plan(turn, "it went wrong")
    turn.run.planner = "model"


def drop_plan(turn: Turn, why: str) -> None:
    """Keeps a line on how far the plan got, for the next prompt."""
    run, playbook = turn.run, turn.agent.playbook
    steps = playbook.steps if playbook and run.planner == "playbook" else run.plan
    if steps:
        names, at = [step.name for step in steps], run.cursor.at
        reached, left = (shortened(", ".join(part) or "none", 600) for part in (names[:at], names[at:]))
        run.last_plan = f"It ended because {why}. Reached: {reached}. Not reached: {left}."
    give_back_quota(run, turn.changes)
    run.drop_plan()


def finish(turn: Turn, output: Any) -> Next:
    """A finish is a claim, and is checked in code."""
    run, agent = turn.run, turn.agent
    if refusal := _refusal(turn, output):
        run.batch = []
        return diverge(turn, refusal, output=_sample(output))
    if run.planner == "model" and agent.model.final and not run.draft and budget.has_model_call(turn):
        run.draft = turn.keep("draft", output)
        return Go("reason")
    if run.parent_id:
        values = set(leaves(output))
        run.vouched = sorted(values & provenance.trusted_values(turn) if run.tainted else values)
    return End(turn.claim.phase, "succeeded", output=turn.keep("output", output), yields=agent.conversation)


def _sample(output: Any) -> str | None:
    try:
        return shortened(output, 2_000)
    except ValueError:  # which is why it was refused
        return None


def _refusal(turn: Turn, output: Any) -> str | None:
    agent = turn.agent
    try:
        checked(output, "its output", MAX_RESULT, max_depth=_OUTPUT_DEPTH)
    except InvalidInput as error:
        return f"The finish was refused, because {error}"
    if fault := mismatch(output, agent.output_schema, "output"):
        return f"The finish was refused, because the output does not fit output_schema: {fault}."
    try:
        scope = turn.scope(output=output)
        if not holds(agent.done_when, scope):
            clause = false_clause(agent.done_when, scope)
            advice = permission.what_to_read_again(turn, [clause])
            return f"The finish was refused, because done_when is false. This must hold: `{clause}`.{advice}"
    except ExpressionError as error:
        return f"The finish was refused, because done_when cannot be checked: {error}."
    return None
