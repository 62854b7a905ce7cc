"""Running a tool's function inside its time box, and saying what came of it."""

import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from prao.domain import backoff, undoing
from prao.domain.agents import ToolRule
from prao.domain.arguments import Arguments
from prao.domain.calls import CallStatus, Pending, Settlement
from prao.domain.definitions import Definition
from prao.domain.durations import moment, spoken
from prao.domain.errors import InvalidInput, NothingFound, RetryLater, ToolError, UnknownAgent
from prao.domain.expressions import Scope
from prao.domain.jobs import new_id
from prao.domain.memory import MemoryWrite
from prao.domain.results import decimals_in, recorded, with_decimals
from prao.domain.tool_context import ToolContext
from prao.domain.tools import Tool
from prao.domain.transitions import Go
from prao.domain.values import leaves, shortened
from prao.guards import budget, provenance
from prao.guards.verdicts import Verdict
from prao.loop.turn import MissingTool, Toolbox, Turn
from prao.planners.references import reference

_TIME_TO_KILL = 5


@dataclass(frozen=True)
class Ready:
    """A call whose arguments are valid."""

    pending: Pending
    tool: Tool[..., Any]
    args: Arguments
    rules: list[ToolRule]

    def scope(self, turn: Turn, *, canonical: bool = False) -> Scope:
        return turn.scope(
            item_number=self.pending.item, args=lambda _: self.args.for_rules(canonical=canonical)
        )

    def conclude(self, turn: Turn, status: CallStatus, result: Any = None, **more: Any) -> None:
        options = self.tool.options
        turn.conclude(self.pending, status, result, args=self.args.shown, effect=options.effect, **more)

    def settle(self, turn: Turn, settlement: Settlement) -> None:
        """Conclude with what the tool itself said. From here on the run has read that."""
        options = self.tool.options
        said = settlement.error or settlement.result
        turn.run.tainted |= bool(settlement.error) or (not options.trusted and said is not None)
        # What memory holds, a model may have written.
        recalled = options.kind == "meta"
        self.conclude(
            turn,
            settlement.status,
            with_decimals(settlement.result, settlement.decimals),
            error=settlement.error,
            trusted=options.trusted,
            from_model=recalled,
            informs=settlement.nothing_found,
            nothing_found=settlement.nothing_found,
            checked=[] if settlement.error else self._vouched_for(settlement.result),
            files=[reference(turn, name) for name in settlement.files],
        )

    def _vouched_for(self, result: Any) -> list[str]:
        """The checked arguments, also as the result spells them: "1001" for "#1001"."""
        values = []
        for name in self.tool.spec.vouches if self.tool.options.vouches else []:
            given = self.args.shown.get(name)
            echo = result.get(name) if isinstance(result, dict) else None
            values += leaves([given, echo if provenance.same_spelling(given, echo) else None])
        return sorted(set(values))

    def refuse(self, turn: Turn, verdict: Verdict) -> None:
        turn.note_verdict(self.pending, verdict)
        self.conclude(turn, "denied", error=verdict.why)


def tool_for(turn: Turn, name: str) -> Tool[..., Any]:
    return find_tool(turn.world.toolbox, turn.definition, name)


def find_tool(toolbox: Toolbox, definition: Definition, name: str) -> Tool[..., Any]:
    """Raises MissingTool."""
    original = toolbox.tool(definition, name.removeprefix(undoing.PREFIX))
    if not name.startswith(undoing.PREFIX):
        return original
    if not original.undoer:
        raise MissingTool(definition, name)
    return undoing.Reversal(original)


def rules_for(turn: Turn, pending: Pending) -> list[ToolRule]:
    """A run that has been away also answers to what was deployed meanwhile, so a rule can be tightened."""
    run, rules = turn.run, [turn.definition.rule(pending.tool)]
    if run.escalations or run.waits or run.retries:
        try:
            current = turn.store.registry.current(run.agent, strict=True)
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


Result = Settlement | Later | Unknown


class Invocation:
    """One call of a tool's function, or of its `reconcile`. It starts when it is made."""

    def __init__(self, turn: Turn, call: Ready, function: Callable[..., Any]) -> None:
        run, options = turn.run, call.tool.options
        self._name, self._writes = call.tool.name, options.effect != "read"
        self._mask = turn.settings.mask
        # A write is never cut short by the run's clock: that would turn a limit into an uncertainty.
        self._timeout = (
            options.timeout if self._writes else min(options.timeout, max(budget.time_left(turn), 0.01))
        )
        self._deadline = time.monotonic() + self._timeout + (_TIME_TO_KILL if options.subprocess else 0)
        self._killable = options.subprocess
        memory = turn.world.memory.for_call(run, turn.definition, call.pending.id, turn.now)
        ctx = ToolContext(
            run_id=run.id,
            agent=run.agent,
            tenant=run.tenant,
            signal=run.signal,
            idempotency_key=idempotency_key(turn, call.pending),
            deadline=moment(time.time() + self._timeout),
            now=moment(turn.now),
            settings=turn.settings.resolved,
            memory=memory,
            folders=turn.world.toolbox.folders(run.agent),
            data_folder=turn.world.settings.data_folder(run.tenant),
            stored_files=turn.beside.files,
        )
        self.remembered: list[MemoryWrite] = memory.writes
        self.attached = ctx.attached
        self._future = turn.world.toolbox.start(call.tool, function, call.args.values, ctx, self._timeout)

    def result(self) -> Result:
        try:
            self._future.exception(max(0, self._deadline - time.monotonic()))
        except TimeoutError:
            return Unknown(
                f"{self._name} did not finish within its timeout of {spoken(self._timeout)}", ended=False
            )
        return self._interpret(self._future)

    def when_it_lands(self, callback: Callable[[Result], None]) -> None:
        self._future.add_done_callback(lambda future: callback(self._interpret(future)))

    def _interpret(self, future: Future[Any]) -> Result:
        error = future.exception()
        if error is None:
            return self._settlement(future.result()).model_copy(update={"files": list(self.attached)})
        told = shortened(self._mask(str(error).encode(errors="backslashreplace").decode()), 2_000)
        if isinstance(error, RetryLater):
            return Later(told or f"{self._name} asked to be tried again later", error.after)
        if isinstance(error, ToolError):
            if isinstance(error, NothingFound) and not self._writes:
                return Settlement(error=told or "There is none.", nothing_found=True)
            return Settlement(error=told or f"{self._name} failed, and gave no reason.")
        # A request that was cut off may still be on its way through the service.
        killed = self._killable and isinstance(error, TimeoutError)
        return Unknown(f"{self._name} raised {type(error).__name__}: {told}", ended=not killed)

    def _settlement(self, value: Any) -> Settlement:
        try:
            result = recorded(value, f"The result of {self._name}", self._mask)
            return Settlement(result=result, decimals=decimals_in(result))
        except InvalidInput as error:
            told = self._mask(str(error))
            # A write that returns something odd has still been made.
            return Settlement(result={"unrecorded": told}) if self._writes else Settlement(error=told)


def idempotency_key(turn: Turn, pending: Pending) -> str:
    return new_id(turn.claim.lease.key, repr(turn.claim.since), pending.id)


def back_off(turn: Turn, call: Ready, why: str, after: float | str | None = None) -> Go | None:
    """None once the tool's retries, or the run's, are used up."""
    pending, run = call.pending, turn.run
    if pending.tries >= call.tool.options.retries or run.retries >= backoff.MAX_RETRIES_PER_RUN:
        return None
    pending.tries += 1
    run.retries += 1
    delay = backoff.delay(pending.tries, after)
    turn.note("retry", call=pending.id, tool=pending.tool, after=round(delay, 2), why=why)
    return Go("act", delay, waiting_for=f"{pending.tool}, to try it again: {why}")


def given_up(call: Ready, later: Later) -> Settlement:
    return Settlement(error=f"{later.why.rstrip('.')}. Gave up after {call.pending.tries} retries.")
