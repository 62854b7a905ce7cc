"""Work of a Python playbook that is no tool call, such as a Pydantic AI agent's request to its own model.

The reason step does it, and the journal records it, so that it is done once.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from prao.agent.awaits import Request
from prao.base.errors import InvalidInput
from prao.base.results import MAX_RESULT
from prao.base.values import checked
from prao.engine.model_calls import Asking, consult
from prao.engine.step_context import StepContext
from prao.run.chat import Prompt
from prao.run.transitions import Next


class OwnModel(NamedTuple):
    name: str
    prompt: Prompt
    """What is new in the request, for the trace."""
    ask: Asking
    """Its reply has the unit's value under `native["value"]`."""


@dataclass(eq=False)
class Unit(Request[Any]):
    """`tool` is only a name for it. It has either a `body` or a `model`."""

    model: OwnModel | None = None


def perform(context: StepContext, unit: Unit) -> tuple[Any] | Next:
    """The unit's value, in a tuple because it may be anything."""
    if unit.model is None:
        assert unit.body
        return (context.settings.mask(checked(unit.body(), f"The result of {unit.tool}", MAX_RESULT)),)
    reply = consult(context, unit.model.prompt, "plan", own=(unit.model.name, unit.model.ask))
    if isinstance(reply, Next):
        return reply
    if reply.native is None:
        raise InvalidInput(f"The reply of {unit.model.name} is too large to store.")
    return (reply.native["value"],)
