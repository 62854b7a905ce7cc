"""One step: take in what has happened since the last one, then run the phase."""

import logging
from collections.abc import Callable

from prao.base.errors import NewerFormat, PraoError, RedisUnavailable
from prao.base.secrets import AgentSettings
from prao.base.values import shortened
from prao.engine import answers, exits
from prao.engine.phases.act import act
from prao.engine.phases.observe import observe
from prao.engine.phases.perceive import perceive
from prao.engine.phases.reason import reason
from prao.engine.step_context import LeaseLost, MissingTool, StepContext
from prao.engine.streaming import void
from prao.engine.writes import doubts, states
from prao.run import endings
from prao.run.transitions import End, Next, Transition
from prao.run.views import Phase

log = logging.getLogger(__name__)

_PHASES: dict[Phase, Callable[[StepContext], Next]] = {
    "perceive": perceive,
    "reason": reason,
    "act": act,
    "observe": observe,
}
_CRASHES = 3


def take_step(context: StepContext) -> Next:
    """Raises MissingTool, LeaseLost, NewerFormat and RedisUnavailable, which are no fault of the run's."""
    try:
        follows = _take_step(context)
    except (MissingTool, LeaseLost, NewerFormat, RedisUnavailable):
        raise
    except Exception as error:
        if not isinstance(error, PraoError):
            log.exception("Run %s failed in %s.", context.run.id, context.claim.phase)
        told = str(error) if isinstance(error, PraoError) else f"{type(error).__name__}: {error}"
        follows = exits.fail(
            context, "error", shortened(AgentSettings.of(context.agent.settings).mask(told), 2_000)
        )
    context.spend(seconds=round(context.elapsed, 4))
    return follows


def transition(context: StepContext, follows: Next) -> Transition:
    made = endings.transition(
        context.run, context.agent, context.claim.phase, follows, context.changes, context.now
    )
    if isinstance(follows, End) and context.agent.memory and context.run.planner not in (None, "undo"):
        made.changes.memory += context.services.memory.ended(
            made.run, context.definition, follows.status, made.changes.memory, made.now
        )
    return made


def _take_step(context: StepContext) -> Next:
    claim = context.claim
    if claim.attempt > 1:
        context.note("recovered", attempt=claim.attempt)
    if claim.streamed:
        void(context, "The step is taken again.")
    if claim.reply or claim.owed:
        context.spend(**dict(claim.uncounted))
    # The answer comes first: an attempt that crashed had acted on it, and a write of that attempt is newer.
    answered = answers.take(context, claim.answer) if claim.answer else None
    context.run.asked = None
    if claim.writing:
        pending = context.run.batch[0]
        if not pending.counted:
            context.spend(tool_calls=1)
        pending.counted = True
        states.recover(pending, claim.writing)
    if claim.cancel:
        if claim.attempt <= _CRASHES:
            doubts.resolve_without_writing(context)
        return End(claim.phase, "cancelled", why=claim.cancel)
    if answered:
        return answered
    if claim.attempt > _CRASHES:
        why = (
            f"{_CRASHES} times, a worker went silent during its {claim.phase} step: it died, froze or lost "
            "Redis. The step may be the cause."
        )
        return exits.hand_over(context, "crashed", why, resume=claim.phase)
    return _PHASES[claim.phase](context)
