"""One step: take in what has happened since the last one, then run the phase."""

import logging
from collections.abc import Callable
from dataclasses import replace

from prao.base.errors import NewerFormat, PraoError, RedisUnavailable, described
from prao.base.secrets import AgentSettings
from prao.base.values import shortened
from prao.engine import answers, exits
from prao.engine.phases.act import act
from prao.engine.phases.observe import observe
from prao.engine.phases.perceive import perceive
from prao.engine.phases.reason import reason
from prao.engine.planners.function import Changed
from prao.engine.restarting import start_over
from prao.engine.step_context import LeaseLost, MissingTool, ModelsDown, StepContext
from prao.engine.streaming import void
from prao.engine.writes import doubts, states
from prao.run import endings, undo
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
    """Raises what is no fault of the run's: a lack of code or of a model, a lost lease, or Redis's errors."""
    try:
        follows = _take_step(context)
    except (MissingTool, ModelsDown, LeaseLost, NewerFormat, RedisUnavailable):
        raise
    except Changed as change:
        advice = (
            "Its code has changed, or is not deterministic. No call was made. A retry starts it over, and "
            "repeats no write."
        )
        follows = exits.hand_over(context, "changed", context.settings.mask(f"{change} {advice}"))
    except Exception as error:
        if not isinstance(error, PraoError):
            log.exception("Run %s failed in %s.", context.run.id, context.claim.phase)
        told = described(error)
        follows = exits.fail(
            context, "error", shortened(AgentSettings.of(context.agent.settings).mask(told), 2_000)
        )
    context.spend(seconds=round(context.worked, 4))
    return follows


def transition(context: StepContext, follows: Next) -> Transition:
    made = endings.transition(
        context.run, context.agent, context.claim.phase, follows, context.changes, context.now
    )
    definition = context.next_definition
    if definition.has_tool_queues or definition is not context.definition:
        made = replace(made, queue=_queue_for(context, follows))
    if isinstance(follows, End) and context.agent.memory and context.run.planner not in (None, "undo"):
        made.changes.memory += context.services.memory.ended(
            made.run, context.definition, follows.status, made.changes.memory, made.now
        )
    return made


def _queue_for(context: StepContext, follows: Next) -> str:
    """The act step of a tool that has a queue goes there, and every other step to the agent's."""
    definition, batch = context.next_definition, context.run.batch
    tool = batch[0].tool.removeprefix(undo.PREFIX) if batch and follows.phase == "act" else ""
    return definition.rule(tool).worker_queue or definition.agent.queue or ""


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
    if context.run.starts_over:
        in_doubt = any(pending.intent for pending in context.run.batch)
        return act(context) if in_doubt else start_over(context)
    return _PHASES[claim.phase](context)
