"""Perceive: is this signal one to act on, and how much does it matter?"""

import logging

from prao.agent.expressions import ExpressionError, condition_holds
from prao.base.errors import Unavailable
from prao.base.values import leaves, shortened
from prao.engine import exits
from prao.engine.step_context import StepContext
from prao.run import priority
from prao.run.jobs import refusal
from prao.run.signals import MAX_CHAIN
from prao.run.transitions import End, Go, Next

log = logging.getLogger(__name__)


def perceive(context: StepContext) -> Next:
    run, signal = context.run, context.run.signal
    if run.failure:  # refused at the door, by a sender that cannot be told any other way
        return End("perceive", "failed", run.failure)
    if run.planner == "undo":
        return Go("reason")
    if run.depth > MAX_CHAIN:
        why = f"The chain of emits and delegations that led here is past the depth limit of {MAX_CHAIN}."
        return exits.fail(
            context, "invalid_input", f"{why} Check whether agents trigger each other in a circle."
        )
    run.tainted = signal.taints
    # Whoever submits a job, or sets a timer, has already decided that it matters. So may a message.
    optional = signal.source == "event" and not signal.messages
    if optional and _matches_ignore(context):
        return _ignore(context, f"It matches `ignore: {context.agent.perceive.ignore}`.")
    if fault := refusal(context.definition, signal, run.tenant):
        return exits.fail(context, "invalid_input", fault)

    if fault := context.type_mismatch("input_schema", signal.data):
        return exits.fail(context, "invalid_input", f"The job was refused, because {fault}.")

    similarity = _similarity(context)
    run.score = priority.score(signal, similarity)
    threshold = _threshold(context) if optional else None
    parts = {"urgency": signal.urgency, "impact": signal.impact, "similarity": similarity}
    context.note("scored", score=run.score, threshold=threshold, **parts)
    if threshold and run.score < threshold:
        return _ignore(context, f"Its score, {run.score:g}, is below the threshold of {threshold:g}.")
    context.changes.counts["taken_up"] += 1
    return Go("reason")


def _ignore(context: StepContext, why: str) -> End:
    return End("perceive", "ignored", why=why, yields=context.agent.conversation)


def _matches_ignore(context: StepContext) -> bool:
    try:
        return condition_holds(context.agent.perceive.ignore, context.scope())
    except ExpressionError as error:
        log.warning("`ignore` of %s is taken as false: %s", context.run.agent, error)
        context.note("guard", guard="ignore", verdict="allow", why=str(error))
        return False


def _similarity(context: StepContext) -> float | None:
    signal, goals = context.run.signal, context.agent.perceive.goals
    if not goals:
        return None
    text = signal.text or " ".join([signal.type, *leaves(signal.data)])
    try:
        return round(context.services.memory.similarity(shortened(text, 2_000), goals), 4)
    except Unavailable as error:
        context.note("guard", guard="goals", verdict="allow", why=f"Scored without the goals: {error}")
        return None


def _threshold(context: StepContext) -> float:
    perception = context.agent.perceive
    chosen = context.store.threshold(context.keys, context.run.agent)
    low, high = perception.allowed
    return perception.threshold if chosen is None else min(high, max(low, chosen))
