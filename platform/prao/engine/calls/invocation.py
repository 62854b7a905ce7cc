"""Running a tool's function inside its time box, and saying what came of it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from prao.agent.arguments import Arguments
from prao.agent.config import Quota, ToolRule
from prao.agent.definitions import Definition
from prao.agent.expressions import Scope
from prao.agent.task_tools import Dispatched
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool
from prao.base import backoff
from prao.base.durations import format_duration, moment
from prao.base.errors import InvalidInput, NothingFound, RetryLater, ToolError, UnknownAgent
from prao.base.results import decimals_in, recorded, with_decimals
from prao.base.values import encodable, leaves, shortened
from prao.engine.guards import budget, provenance
from prao.engine.guards.verdicts import Verdict
from prao.engine.prompting.references import reference
from prao.engine.step_context import MissingTool, StepContext, Toolbox
from prao.memory.api.memory import MemoryWrite
from prao.run import undo
from prao.run.calls import CallStatus, Pending, ToolResult
from prao.run.jobs import new_id
from prao.run.meta_tools import DIRECTING, FOR_FLOW
from prao.run.transitions import Go

_TIME_TO_KILL = 5


@dataclass(frozen=True)
class ValidCall:
    """A call whose arguments are valid."""

    pending: Pending
    tool: Tool[..., Any]
    args: Arguments
    rules: list[ToolRule]
    body: Callable[..., Any] | None = None
    """The code of a tool that lives in the suspended playbook."""

    @property
    def quota(self) -> Quota | None:
        return next((rule.quota for rule in reversed(self.rules) if rule.quota), None)

    def scope(self, context: StepContext, *, canonical: bool = False) -> Scope:
        return context.scope(
            item_number=self.pending.item, args=lambda _: self.args.for_rules(canonical=canonical)
        )

    def record(self, context: StepContext, status: CallStatus, result: Any = None, **more: Any) -> None:
        options = self.tool.options
        context.record_outcome(
            self.pending, status, result, args=self.args.shown, effect=options.effect, **more
        )

    def take_result(self, context: StepContext, result: ToolResult) -> None:
        """Record what the tool itself said. From here on the run has read that."""
        options = self.tool.options
        said = result.error or result.result
        context.run.tainted |= bool(result.error) or (not options.trusted and said is not None)
        # What memory holds, a model may have written.
        recalled = options.kind == "meta"
        self.record(
            context,
            result.status,
            with_decimals(result.result, result.decimals),
            error=result.error,
            trusted=options.trusted,
            from_model=recalled,
            informs=result.nothing_found,
            nothing_found=result.nothing_found,
            code="" if recalled else self.tool.code,
            checked=[] if result.error else self._vouched_for(result.result),
            files=[reference(context, name) for name in result.files],
        )

    def _vouched_for(self, result: Any) -> list[str]:
        """The checked arguments, also as the result spells them: "1001" for "#1001"."""
        values: list[str] = []
        for name in self.tool.spec.vouches if self.tool.options.vouches else []:
            given = self.args.shown.get(name)
            echo = result.get(name) if isinstance(result, dict) else None
            values += leaves([given, echo if provenance.same_spelling(given, echo) else None])
        return sorted(set(values))

    def refuse(self, context: StepContext, verdict: Verdict) -> None:
        context.note_verdict(self.pending, verdict)
        self.record(context, "denied", error=verdict.why)


def tool_for(context: StepContext, name: str) -> Tool[..., Any]:
    return find_tool(context.services.toolbox, context.definition, name)


def find_tool(toolbox: Toolbox, definition: Definition, name: str) -> Tool[..., Any]:
    """Raises MissingTool."""
    if name in FOR_FLOW and name not in definition.tools:
        return DIRECTING[name]
    original = toolbox.tool(definition, name.removeprefix(undo.PREFIX))
    if not name.startswith(undo.PREFIX):
        return original
    if not original.undoer:
        raise MissingTool(definition, name)
    return undo.Reversal(original)


def rules_for(context: StepContext, pending: Pending) -> list[ToolRule]:
    """A run that has been away also answers to what was deployed meanwhile, so a rule can be tightened."""
    run, rules = context.run, [context.definition.rule(pending.tool)]
    if run.escalations or run.waits or run.retries:
        try:
            current = context.store.registry.latest(run.agent, strict=True)
        except UnknownAgent:
            return rules
        if pending.tool in current.rules and current.rules[pending.tool] not in rules:
            rules.append(current.rules[pending.tool])
    return rules


@dataclass(frozen=True)
class Later:
    """Nothing happened, and the tool asks to be called again."""

    why: str
    after: float | str | None


@dataclass(frozen=True)
class Unknown:
    """It may or may not have done its work."""

    why: str
    ended: bool
    """False while its thread is still running."""


@dataclass(frozen=True)
class Sent:
    """It is a task of the user's own Celery app, and its result comes later."""

    why: str = "its task was sent"


Result = ToolResult | Later | Unknown | Sent


class Invocation:
    """One call of a tool's function, or of its `reconcile`. It starts when it is made."""

    def __init__(self, context: StepContext, call: ValidCall, function: Callable[..., Any]) -> None:
        run, options = context.run, call.tool.options
        self._name, self._writes = call.tool.name, options.effect != "read"
        self._mask = context.settings.mask
        # A write is never cut short by the run's clock: that would turn a limit into an uncertainty.
        self._timeout = (
            options.timeout if self._writes else min(options.timeout, max(budget.time_left(context), 0.01))
        )
        self._deadline = time.monotonic() + self._timeout + (_TIME_TO_KILL if options.subprocess else 0)
        self._killable = options.subprocess
        memory = context.services.memory.for_call(run, context.definition, call.pending.id, context.now)
        ctx = ToolContext(
            run_id=run.id,
            agent=run.agent,
            tenant=run.tenant,
            signal=run.signal,
            idempotency_key=idempotency_key(context, call.pending),
            deadline=moment(time.time() + self._timeout),
            now=moment(context.now),
            settings=context.settings.resolved,
            memory=memory,
            folders=context.services.toolbox.folders(run.agent),
            data_folder=context.services.settings.data_folder(run.tenant),
            stored_files=context.run_data.files,
            approvers=call.pending.approvers,
            call_id=call.pending.id,
            playbook_body=call.body,
        )
        self.remembered: list[MemoryWrite] = memory.writes
        self.attached = ctx.attached
        self._future = context.services.toolbox.start(
            call.tool, function, call.args.values, ctx, self._timeout
        )

    def result(self) -> Result:
        try:
            self._future.exception(max(0, self._deadline - time.monotonic()))
        except TimeoutError:
            return Unknown(
                f"{self._name} did not finish within its timeout of {format_duration(self._timeout)}",
                ended=False,
            )
        return self._interpret(self._future)

    def when_it_lands(self, callback: Callable[[Result], None]) -> None:
        self._future.add_done_callback(lambda future: callback(self._interpret(future)))

    def _interpret(self, future: Future[Any]) -> Result:
        error = future.exception()
        if error is None:
            result = result_of(future.result(), self._name, self._writes, self._mask)
            return result.model_copy(update={"files": list(self.attached)})
        if isinstance(error, Dispatched):
            return Sent()
        told = shortened(self._mask(encodable(str(error))), 2_000)
        if isinstance(error, RetryLater):
            return Later(told or f"{self._name} asked to be tried again later", error.after)
        if isinstance(error, ToolError):
            if isinstance(error, NothingFound) and not self._writes:
                return ToolResult(error=told or "There is none.", nothing_found=True)
            return ToolResult(error=told or f"{self._name} failed, and gave no reason.")
        # A request that was cut off may still be on its way through the service.
        killed = self._killable and isinstance(error, TimeoutError)
        raised = f"{self._name} raised {type(error).__name__}"
        return Unknown(f"{raised}: {told}" if told else raised, ended=not killed)


def result_of(value: Any, tool: str, writes: bool, mask: Callable[[str], str]) -> ToolResult:
    try:
        result = recorded(value, f"The result of {tool}", mask)
        return ToolResult(result=result, decimals=decimals_in(result))
    except InvalidInput as error:
        told = mask(str(error))
        # A write that returns something odd has still been made.
        return ToolResult(result={"unrecorded": told}) if writes else ToolResult(error=told)


def idempotency_key(context: StepContext, pending: Pending) -> str:
    # Celery's workers remember the id of a task that has expired, and would drop a second one that had it.
    again = (
        [repr(pending.absent_at)] if pending.absent_at and context.definition.rule(pending.tool).task else []
    )
    return new_id(context.claim.lease.key, repr(context.claim.since), pending.id, *again)


def back_off(context: StepContext, call: ValidCall, why: str, after: float | str | None = None) -> Go | None:
    """None once the tool's retries, or the run's, are used up."""
    pending, run = call.pending, context.run
    if pending.tries >= call.tool.options.retries or run.retries >= backoff.MAX_RETRIES_PER_RUN:
        return None
    pending.tries += 1
    run.retries += 1
    delay = backoff.delay(pending.tries, after)
    context.note("retry", call=pending.id, tool=pending.tool, after=round(delay, 2), why=why)
    return Go("act", delay, waiting_for=f"{pending.tool}, to try it again: {why}")


def given_up(call: ValidCall, later: Later) -> ToolResult:
    return ToolResult(error=f"{later.why.rstrip('.')}. Gave up after {call.pending.tries} retries.")
