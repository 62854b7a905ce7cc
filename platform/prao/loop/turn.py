"""One step of one run: its workspace, and the outside world as the loop sees it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from prao.domain.calls import CallStatus, Kept, Outcome, Pending
from prao.domain.chat import Chat
from prao.domain.definitions import Definition
from prao.domain.errors import PraoError
from prao.domain.expressions import Scope
from prao.domain.remembering import Remembering
from prao.domain.secrets import AgentSettings
from prao.domain.settings import Settings
from prao.domain.tool_context import ToolContext
from prao.domain.tools import Tool
from prao.domain.values import shortened
from prao.guards.verdicts import Verdict
from prao.state.leases import Claim
from prao.state.store import Store
from prao.state.streams import StreamWriter
from prao.state.workspace import Workspace


class MissingTool(PraoError):
    """This worker lacks the code of a tool. Another may have it."""

    def __init__(self, definition: Definition, tool: str) -> None:
        super().__init__(f"a worker that has the tool {tool} of the agent {definition.agent.name}")
        self.version, self.tool = definition.version, tool


class LeaseLost(PraoError):
    """Another worker has taken the step over."""


class Toolbox(Protocol):
    def tool(self, definition: Definition, name: str) -> Tool[..., Any]:
        """Raises MissingTool."""

    def settings(self, definition: Definition, tenant: str | None) -> AgentSettings: ...

    def folders(self, agent: str) -> Sequence[Path]: ...

    def start(
        self,
        tool: Tool[..., Any],
        function: Callable[..., Any],
        values: Mapping[str, Any],
        ctx: ToolContext,
        timeout: float,
    ) -> Future[Any]:
        """Begin a call on another thread, so that the step can stop waiting for it."""


@dataclass(frozen=True)
class World:
    settings: Settings
    store: Store
    toolbox: Toolbox
    chat: Chat
    memory: Remembering


class Turn(Workspace):
    def __init__(self, world: World, claim: Claim, definition: Definition) -> None:
        super().__init__(
            world.store, claim, definition, lambda: world.toolbox.settings(definition, claim.run.tenant)
        )
        self.world = world

    @cached_property
    def stream(self) -> StreamWriter:
        return StreamWriter(self.store.connection, self.claim.lease)

    @property
    def model(self) -> str | None:
        return self.agent.model.loop or self.world.settings.model

    def scope(self, *, item_number: int | None = None, **more: Any) -> Scope:
        return super().scope(item_number=item_number, has_model=bool(self.model), **more)

    def note_verdict(self, pending: Pending, verdict: Verdict) -> None:
        self.note("guard", call=pending.id, tool=pending.tool, **vars(verdict))

    def conclude(
        self,
        pending: Pending,
        status: CallStatus,
        result: Any = None,
        *,
        error: str | None = None,
        from_model: bool = False,
        informs: bool = False,
        **recorded: Any,
    ) -> None:
        """Record how a call came out. Observe takes it from there."""
        kept = result if isinstance(result, Kept) else self.keep(pending.id, result)
        call = self.changes.calls[pending.number] = pending.record(
            status, result=kept, error=error, **recorded
        )
        pending.outcome = Outcome(
            status=status,
            result=kept,
            error=error,
            by_model=from_model or bool(pending.chosen),
            informs=informs and pending.by_model,
        )
        pending.intent = None
        if pending.reservation and error:
            self.changes.released.append((pending.id, pending.reservation))
        if status == "failed" and not informs:
            self.changes.counts["tool_errors"] += 1
        self.note(
            "called",
            call=call.id,
            step=call.step,
            tool=call.tool,
            args={name: _brief(value) for name, value in call.args.items()},
            status=status,
            result=kept.head or kept.value,
            error=error,
        )


def _brief(value: Any) -> Any:
    """The call's record holds the whole of a long argument."""
    return value if len(short := shortened(value, 300)) < 300 else short
