"""One step of one run: its workspace, and the outside world as the loop sees it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from prao.agent.awaits import as_type
from prao.agent.definitions import Definition
from prao.agent.expressions import Scope
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool
from prao.base.errors import InvalidInput, PraoError
from prao.base.secrets import AgentSettings
from prao.base.settings import Settings
from prao.base.values import shortened
from prao.engine.calls_in_flight import CallsInFlight
from prao.engine.guards.verdicts import Verdict
from prao.engine.planners.executions import Executions, Function
from prao.engine.writes import states
from prao.memory.api.engine_port import Remembering
from prao.run.calls import CallStatus, Outcome, Pending, StoredValue
from prao.run.chat import Chat, Reply
from prao.store.runs.streams import StreamWriter
from prao.store.runs.workspace import Workspace
from prao.store.scheduling.leases import Claim
from prao.store.store import Store

PLAYBOOK = "(playbook)"
"""Stands for an agent's Python playbook, where a tool would be named."""


class MissingTool(PraoError):
    """This worker lacks the code of a tool, or of a playbook. Another may have it."""

    def __init__(self, definition: Definition, tool: str) -> None:
        what = "Python playbook" if tool == PLAYBOOK else f"tool {tool}"
        super().__init__(f"a worker that has the {what} of the agent {definition.agent.name}")
        self.version, self.tool = definition.version, tool


class ModelsDown(PraoError):
    """The breaker of each model that the step could use is open."""

    def __init__(self, models: list[str]) -> None:
        super().__init__(f"the model {' or '.join(models)}, which is down")
        self.models = models


class LeaseLost(PraoError):
    """Another worker has taken the step over."""


class LoadedRule(NamedTuple):
    function: Callable[..., Any]
    code: str
    """Its hash when it was loaded."""


class TaskEnding(NamedTuple):
    value: Any
    error: str | None = None


class Toolbox(Protocol):
    def tool(self, definition: Definition, name: str) -> Tool[..., Any]:
        """Raises MissingTool."""

    def playbook(self, definition: Definition) -> Function:
        """As it is deployed now, since a function cannot be pinned. Raises MissingTool."""

    def rule(self, definition: Definition, reference: str) -> LoadedRule | None: ...

    def type_of(self, definition: Definition, key: str) -> Any:
        """The Python type behind `input_schema` or `output_schema`, or None."""

    def once(self, agent: str, args: Mapping[str, Any], body: Callable[[], Any]) -> Any:
        """The value of a playbook's `once`, which a backtest takes from the record."""

    def polls_tasks(self) -> bool:
        """Whether the user's Celery tasks cannot send their results, which must then be fetched."""

    def task_ending(self, task_id: str) -> TaskEnding | None:
        """What the user's result backend knows of a task, if there is one and the task has ended."""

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
class Services:
    settings: Settings
    store: Store
    toolbox: Toolbox
    chat: Chat
    memory: Remembering
    executions: Executions = field(default_factory=Executions)
    ask_own_model: Callable[[str, Callable[[], Reply]], Reply] = lambda model, ask: ask()
    """Makes a request to a model that prao did not connect. A backtest holds it to its cap."""
    model_calls: CallsInFlight = field(default_factory=CallsInFlight)


class StepContext(Workspace):
    def __init__(self, services: Services, claim: Claim, definition: Definition) -> None:
        super().__init__(
            services.store, claim, definition, lambda: services.toolbox.settings(definition, claim.run.tenant)
        )
        self.services = services
        self.next_definition = definition
        """Another one, once the run has started over."""

    @cached_property
    def stream(self) -> StreamWriter:
        return StreamWriter(self.store.connection, self.claim.lease)

    @property
    def model(self) -> str | None:
        return self.agent.model.loop or self.services.settings.model

    def scope(self, *, item_number: int | None = None, **more: Any) -> Scope:
        return super().scope(item_number=item_number, has_model=bool(self.model), **more)

    def type_mismatch(self, key: str, value: Any) -> str | None:
        """What the validators of the type behind `input_schema` or `output_schema` have against a value."""
        kind = self.services.toolbox.type_of(self.definition, key)
        try:
            as_type(kind or Any, value, f"the {key.removesuffix('_schema')}", InvalidInput)
        except InvalidInput as error:
            return str(self.settings.mask(str(error)))
        return None

    def note_verdict(self, pending: Pending, verdict: Verdict) -> None:
        self.note("guard", call=pending.id, tool=pending.tool, **vars(verdict))

    def record_outcome(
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
        kept = result if isinstance(result, StoredValue) else self.store_value(pending.id, result)
        call = self.changes.calls[pending.number] = pending.record(
            status, result=kept, error=error, from_model=from_model, **recorded
        )
        outcome = Outcome(
            status=status,
            result=kept,
            error=error,
            by_model=from_model or bool(pending.chosen),
            informs=informs and pending.by_model,
            nothing_found=call.nothing_found,
            edit=call.edit if self.run.flow else None,
            at=round(self.now, 3) if self.run.flow else 0,
        )
        states.finish(pending, outcome)
        if pending.reservation and error:
            self.changes.released.append((pending.id, pending.reservation))
        spec = self.definition.tools.get(pending.tool)
        if pending.counted and spec and spec.kind != "meta":  # as for `tool_calls`
            self.changes.counts[f"calls_{status}"] += 1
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
            # A replay of the call needs these, and `Run.calls` does not have them.
            nothing_found=call.nothing_found or None,
            files=call.files or None,
            decimals=kept.decimals or None,
        )


def _brief(value: Any) -> Any:
    """The call's record holds the whole of a long argument."""
    return value if len(short := shortened(value, 300)) < 300 else short
