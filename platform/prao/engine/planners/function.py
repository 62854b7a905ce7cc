"""The planner for a Python playbook: run it against its journal, until it awaits something new."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import partial
from itertools import islice, takewhile
from typing import Any

from prao.agent.arguments import identity
from prao.agent.awaits import Answer, Request, as_type, data_type
from prao.agent.flow import ONCE, Flow
from prao.base.durations import moment
from prao.base.errors import InvalidInput, PraoError
from prao.base.records import Record
from prao.engine.calls.invocation import tool_for
from prao.engine.guards import reuse
from prao.engine.planners.executions import Execution, Raised, Returned
from prao.engine.planners.playbook import READS_AT_ONCE
from prao.engine.planners.units import Unit
from prao.engine.step_context import StepContext
from prao.run.calls import Outcome, Pending, spelled
from prao.run.meta_tools import FOR_PLAYBOOKS

_READ_AT_ONCE = 200


class Awaited(Record):
    """An entry of the journal: one await, and what it came to."""

    call: int = 0
    """Its number. A unit has none."""
    identity: str
    outcome: Outcome


class Changed(PraoError):
    """The playbook does not ask for what it asked for before."""


class FunctionPlanner:
    def __init__(self, context: StepContext) -> None:
        assert context.run.flow
        self._context, self._run, self._state = context, context.run, context.run.flow

    def fill_batch(self, *, room: int) -> Returned | Raised | Unit | None:
        """Put the next calls into `run.batch`, or return the function's ending or its unit. Raises Changed.

        `room` is how many tool calls the budget has left.
        """
        run = self._run
        with self.execution() as execution:
            if execution.ending:
                return execution.ending
            if isinstance(execution.waiting[0], Unit):
                return execution.waiting[0]
            # Python cannot tell which values came from a model, so once one had a hand, all count.
            by_model = self._state.by_model or run.model_had_a_hand
            one_question = not self._context.model and _asks_one_thing_of_each(execution)
            requests = execution.waiting if one_question else self._next_requests(execution, room)
            for item, request in enumerate(requests):
                pending = Pending(
                    number=run.next_number(),
                    tool=request.tool,
                    args=deepcopy(request.args),
                    identity=_identity(request),
                    tolerant=True,  # the function decides what a failure means
                    chosen=execution.flow._not_trusted(request.args) if by_model else [],
                    by_model=request.by_model,
                    item=item if one_question else None,
                )
                if request.tool == "wait" and execution.together:
                    pending.since = execution.flow.now.timestamp()
                run.batch.append(pending)
        return None

    def record(self, outcomes: Sequence[tuple[Pending, Outcome]]) -> None:
        for pending, outcome in outcomes:
            self._add(Awaited(call=pending.number, identity=pending.identity, outcome=outcome))

    def record_unit(self, unit: Unit, value: Any) -> None:
        """The function gets it in the next step, so that none is cached with what was never committed."""
        kept = self._context.store_value(f"{_name(self._state.position)}.value", value)
        outcome = Outcome(status="done", result=kept, at=round(self._context.now, 3))
        self._add(Awaited(identity=_identity(unit), outcome=outcome))

    def body_of(self, pending: Pending) -> Callable[..., Any]:
        """The code of a call that lives in the function. Raises Changed."""
        with self.execution() as execution:
            request = execution.waiting[0] if execution.waiting else None
            if not (request and request.body and _identity(request) == pending.identity):
                where = f"At {request.line} the" if request else "The"
                raise Changed(
                    f"{where} playbook no longer asks for {spelled(pending.tool, pending.args, 400)}."
                )
            return partial(execution.run_inside, request.body) if pending.tool == ONCE else request.body

    def rewind(self) -> None:
        """Go back to the checkpoint. What was done after it is not done twice."""
        if self._state.checkpoint < self._state.position:
            calls = [
                each.call for each in self._entries(self._state.checkpoint, self._state.position) if each.call
            ]
            reuse.offer(self._context, after=min(calls) - 1 if calls else self._run.calls)
        self._run.rewind()

    @contextmanager
    def execution(self) -> Iterator[Execution]:
        """The function, with all of the journal answered. Raises Changed."""
        services, key = self._context.services, self._context.claim.lease.key
        function, execution = (
            services.toolbox.playbook(self._context.definition),
            services.executions.take(key),
        )
        if execution and not (
            execution.epoch == self._state.epoch
            and execution.function is function
            and execution.position <= self._state.position
        ):
            execution.close()
            execution = None
        execution = execution or self._start(function)
        try:
            self._catch_up(execution)
            yield execution
        except BaseException:
            execution.close()
            raise
        # An ending is needed once more, by the reason step that follows an observe step.
        if not execution.ending or self._context.claim.phase == "observe":
            services.executions.keep(key, execution)

    def _add(self, entry: Awaited) -> None:
        self._context.changes.values[_name(self._state.position)] = entry.model_dump(exclude_defaults=True)
        self._state.position += 1
        self._state.by_model |= entry.outcome.by_model

    def _start(self, function: Any) -> Execution:
        context, run = self._context, self._run
        flow = Flow(FOR_PLAYBOOKS)
        flow.id, flow.has_model, flow.now = run.id, self._state.has_model, moment(self._state.began)
        flow.settings, flow.tools = deepcopy(context.settings.open), tuple(context.definition.tools)
        shown = {"messages": [], "text": context.settings.mask(run.signal.text)}
        flow.signal = run.signal.model_copy(update=shown).model_copy(deep=True)
        self._show_messages(flow, 0)
        kind = context.services.toolbox.type_of(context.definition, "input_schema") or data_type(function)
        execution = Execution(function, flow, self._state.epoch)
        execution.start(lambda: as_type(kind, deepcopy(run.signal.data), "The job's data"))
        return execution

    def _catch_up(self, execution: Execution) -> None:
        while execution.position < self._state.position:
            entries = self._entries(
                execution.position, min(self._state.position, execution.position + _READ_AT_ONCE)
            )
            results = self._context.fetch([entry.outcome.result for entry in entries])
            for entry, result in zip(entries, results, strict=True):
                self._check(execution, entry)
                outcome = entry.outcome
                if len(execution.waiting) == 1:
                    execution.flow.now = moment(outcome.at)
                    self._show_messages(execution.flow, execution.position + 1)
                own = result if outcome.result.name else deepcopy(result)  # the function may change it
                execution.answer(
                    Answer(
                        outcome.status,
                        own,
                        outcome.error,
                        outcome.nothing_found,
                        execution.position,
                        outcome.edit,
                    )
                )

    def _check(self, execution: Execution, entry: Awaited) -> None:
        request = execution.waiting[0] if execution.waiting else None
        if request and _identity(request) == entry.identity:
            return
        if not entry.call:
            now = f"asks for {request.tool}" if request else "has ended"
            raise Changed(
                f"The agent now {now}, where it asked for a model's reply or other work of its own."
            )
        (made,) = self._context.run_data.calls([entry.call])
        if request and request.tool == made.tool:
            with suppress(InvalidInput):  # another spelling of the same arguments will do
                tool = tool_for(self._context, request.tool)
                if reuse.is_same_call(tool, tool.bind(request.args), made):
                    return
        before = f"{spelled(made.tool, made.asked or made.args, 400)} ({made.id})"
        if request:
            raise Changed(
                f"At {request.line} the playbook now asks for {spelled(request.tool, request.args, 400)}, "
                f"where it asked for {before}."
            )
        if isinstance(execution.ending, Raised):
            raise Changed(f"The playbook now fails where it went on to {before}. {execution.ending.told}")
        code = execution.function.__code__
        raise Changed(
            f"The playbook at {code.co_filename}:{code.co_firstlineno} now ends where it went on to {before}."
        )

    def _next_requests(self, execution: Execution, room: int) -> list[Request[Any]]:
        """Plain reads go together, and so do children. Any other call goes alone."""
        first, definition = execution.waiting[0], self._context.definition
        if first.tool == "delegate" and not definition.is_plain_read(first.tool):
            return list(takewhile(lambda each: each.tool == first.tool, execution.waiting))
        later = islice(execution.waiting, 1, max(1, min(room, READS_AT_ONCE)))
        return [first, *takewhile(lambda each: definition.may_run_together(first.tool, each.tool), later)]

    def _show_messages(self, flow: Flow, position: int) -> None:
        messages = self._run.signal.messages[len(flow.signal.messages) : self._state.messages_at(position)]
        if messages:
            flow.signal = flow.signal.model_copy(
                update={"messages": [*flow.signal.messages, *deepcopy(messages)]}
            )

    def _entries(self, start: int, end: int) -> list[Awaited]:
        return list(
            map(Awaited.model_validate, self._context.values([_name(each) for each in range(start, end)]))
        )


def _asks_one_thing_of_each(execution: Execution) -> bool:
    """A person gets these as one question, as for a `for_each`."""
    first = execution.waiting[0]
    return execution.gathered and all(
        each.tool == "judge" and each.args["question"] == first.args["question"] for each in execution.waiting
    )


def _name(position: int) -> str:
    return f"flow.{position}"


def _identity(request: Request[Any]) -> str:
    return identity(request.tool, request.args)[:16]
