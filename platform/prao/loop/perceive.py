"""Perceive: is this signal one to act on, and how much does it matter?"""

import logging

from prao.domain import priority
from prao.domain.errors import Unavailable
from prao.domain.expressions import ExpressionError, holds
from prao.domain.jobs import refusal
from prao.domain.signals import MAX_CHAIN
from prao.domain.transitions import End, Go, Next
from prao.domain.values import leaves, shortened
from prao.loop import exits
from prao.loop.turn import Turn

log = logging.getLogger(__name__)


def perceive(turn: Turn) -> Next:
    run, signal = turn.run, turn.run.signal
    if run.failure:  # refused at the door, by a sender that cannot be told any other way
        return End("perceive", "failed", run.failure)
    if run.planner == "undo":
        return Go("reason")
    if run.depth > MAX_CHAIN:
        why = f"The chain of emits and delegations that led here is past the depth limit of {MAX_CHAIN}."
        return exits.fail(
            turn, "invalid_input", f"{why} Check whether agents trigger each other in a circle."
        )
    run.tainted = signal.taints
    # Whoever submits a job, or sets a timer, has already decided that it matters. So may a message.
    optional = signal.source == "event" and not signal.messages
    if optional and _matches_ignore(turn):
        return _ignore(turn, f"It matches `ignore: {turn.agent.perceive.ignore}`.")
    if fault := refusal(turn.definition, signal, run.tenant):
        return exits.fail(turn, "invalid_input", fault)

    similarity = _similarity(turn)
    run.score = priority.score(signal, similarity)
    threshold = _threshold(turn) if optional else None
    parts = {"urgency": signal.urgency, "impact": signal.impact, "similarity": similarity}
    turn.note("scored", score=run.score, threshold=threshold, **parts)
    if threshold and run.score < threshold:
        return _ignore(turn, f"Its score, {run.score:g}, is below the threshold of {threshold:g}.")
    turn.changes.counts["taken_up"] += 1
    return Go("reason")


def _ignore(turn: Turn, why: str) -> End:
    return End("perceive", "ignored", why=why, yields=turn.agent.conversation)


def _matches_ignore(turn: Turn) -> bool:
    try:
        return holds(turn.agent.perceive.ignore, turn.scope())
    except ExpressionError as error:
        log.warning("`ignore` of %s is taken as false: %s", turn.run.agent, error)
        turn.note("guard", guard="ignore", verdict="allow", why=str(error))
        return False


def _similarity(turn: Turn) -> float | None:
    signal, goals = turn.run.signal, turn.agent.perceive.goals
    if not goals:
        return None
    text = signal.text or " ".join([signal.type, *leaves(signal.data)])
    try:
        return round(turn.world.memory.similarity(shortened(text, 2_000), goals), 4)
    except Unavailable as error:
        turn.note("guard", guard="goals", verdict="allow", why=f"Scored without the goals: {error}")
        return None


def _threshold(turn: Turn) -> float:
    perception = turn.agent.perceive
    chosen = turn.store.threshold(turn.keys, turn.run.agent)
    low, high = perception.allowed
    return perception.threshold if chosen is None else min(high, max(low, chosen))
