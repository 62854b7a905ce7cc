"""One step: take in what has happened since the last one, then run the phase."""

import logging
from collections.abc import Callable

from prao.domain import endings
from prao.domain.errors import NewerFormat, PraoError, RedisUnavailable
from prao.domain.runs import Phase
from prao.domain.secrets import AgentSettings
from prao.domain.transitions import End, Next, Transition
from prao.domain.values import shortened
from prao.loop import answers, exits, settling
from prao.loop.act import act
from prao.loop.observe import observe
from prao.loop.perceive import perceive
from prao.loop.reason import reason
from prao.loop.streaming import void
from prao.loop.turn import LeaseLost, MissingTool, Turn

log = logging.getLogger(__name__)

_PHASES: dict[Phase, Callable[[Turn], Next]] = {
    "perceive": perceive,
    "reason": reason,
    "act": act,
    "observe": observe,
}
_CRASHES = 3


def take_step(turn: Turn) -> Next:
    """Raises MissingTool, LeaseLost, NewerFormat and RedisUnavailable, which are no fault of the run's."""
    try:
        follows = _take_step(turn)
    except (MissingTool, LeaseLost, NewerFormat, RedisUnavailable):
        raise
    except Exception as error:
        if not isinstance(error, PraoError):
            log.exception("Run %s failed in %s.", turn.run.id, turn.claim.phase)
        told = str(error) if isinstance(error, PraoError) else f"{type(error).__name__}: {error}"
        follows = exits.fail(
            turn, "error", shortened(AgentSettings.of(turn.agent.settings).mask(told), 2_000)
        )
    turn.spend(seconds=round(turn.elapsed, 4))
    return follows


def transition(turn: Turn, follows: Next) -> Transition:
    made = endings.transition(turn.run, turn.agent, turn.claim.phase, follows, turn.changes, turn.now)
    if isinstance(follows, End) and turn.agent.memory and turn.run.planner not in (None, "undo"):
        made.changes.memory += turn.world.memory.ended(
            made.run, turn.definition, follows.status, made.changes.memory, made.now
        )
    return made


def _take_step(turn: Turn) -> Next:
    claim = turn.claim
    if claim.attempt > 1:
        turn.note("recovered", attempt=claim.attempt)
    if claim.streamed:
        void(turn, "The step is taken again.")
    if claim.reply or claim.owed:
        turn.spend(**dict(claim.uncounted))
    # The answer comes first: an attempt that crashed had acted on it, and a write of that attempt is newer.
    answered = answers.take(turn, claim.answer) if claim.answer else None
    turn.run.asked = None
    if claim.writing:
        pending = turn.run.batch[0]
        if not pending.counted:
            turn.spend(tool_calls=1)
        pending.intent, pending.counted = claim.writing, True
    if claim.cancel:
        if claim.attempt <= _CRASHES:
            settling.settle_without_writing(turn)
        return End(claim.phase, "cancelled", why=claim.cancel)
    if answered:
        return answered
    if claim.attempt > _CRASHES:
        why = (
            f"{_CRASHES} times, a worker went silent during its {claim.phase} step: it died, froze or lost Redis. "
            "The step may be the cause."
        )
        return exits.hand_over(turn, "crashed", why, resume=claim.phase)
    return _PHASES[claim.phase](turn)
