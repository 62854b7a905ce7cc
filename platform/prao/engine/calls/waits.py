"""Waits. A wait reads the event log for itself, so being woken is only a hint, and no event is missed."""

import re

from prao.agent.expressions import ExpressionError, condition_holds, parse_condition
from prao.base.durations import moment
from prao.base.errors import ToolError
from prao.base.results import decimals_in
from prao.base.values import as_json
from prao.engine.step_context import StepContext
from prao.run.calls import Pending
from prao.run.directives import Wait
from prao.run.signals import Event
from prao.run.transitions import Next, Sleep, Watch
from prao.store.scheduling.events import events_after

_LARGEST_FILTER = 16_000
_END_OF_9998 = 253_370_764_800


def wait(context: StepContext, pending: Pending, asked: Wait) -> Next | None:
    run, now = context.run, context.now  # the time is read before the log, so that no event slips in between
    beginning = pending.looked is None
    if beginning:
        ends = [
            None if asked.timeout is None else (pending.since or now) + asked.timeout,
            asked.until.timestamp() if asked.until else None,
        ]
        pending.until = min((end for end in ends if end is not None), default=None)
        if (pending.until or 0) > _END_OF_9998:
            raise ToolError(
                "`until` is too far ahead. To wait for an event without a deadline, leave it out."
            )
        pending.looked = context.claim.since
    try:
        event = _first_match(context, pending, asked)
    except ExpressionError as error:
        raise ToolError(f"In the wait's `where`, {error}.") from None
    if event is None and (pending.until is None or now < pending.until):
        return _sleep(context, pending, asked, beginning)

    run.waits += 1
    # By waiting, a model can neither buy itself new replans nor put a setback behind it.
    if run.planner != "model" or (event and not _is_its_own(context, event)):
        run.diverged_since_wait = False
        run.begin_cycle()
    if event is None:
        context.record_outcome(pending, "done", {"timed_out": True, "event": None})
    else:
        run.consumed.append(event.id)
        run.tainted |= event.taints
        result = {"timed_out": False, "event": event.for_waits()}
        context.record_outcome(
            pending, "done", result, vouched=sorted(event.trusted_values()), from_model=event.by_model
        )
    return None


def _is_its_own(context: StepContext, event: Event) -> bool:
    return event.source == context.run.agent and any(
        call.result.value == {"event_id": event.id} for call in context.calls()
    )


def _first_match(context: StepContext, pending: Pending, asked: Wait) -> Event | None:
    if asked.where and "where" in pending.chosen:
        parse_condition(asked.where).check_written_by_model()
    if asked.event is None:
        return None
    watch = Watch(asked.event, asked.subject, pending.looked or 0)
    for at, event in events_after(context.store.connection, context.keys, watch):
        if pending.until is not None and at > pending.until:
            break
        pending.looked = at
        if event and event.id not in context.run.consumed:
            scope = context.scope(item_number=pending.item, event=event.for_waits())
            if condition_holds(asked.where or True, scope):
                return event
    return None


def _filter(context: StepContext, pending: Pending, asked: Wait) -> str | None:
    """`where` with all else that it reads, so that an event can be tried on it without a step of this run."""
    if not asked.where or asked.subject:
        return None
    where, scope = parse_condition(asked.where), context.scope(item_number=pending.item)
    if "now" in where.variables or "messages" in where.source:  # which change while it waits
        return None
    parts = {name: scope[name] for name in where.variables if name in scope}
    variables = {name: part(where) if callable(part) else part for name, part in parts.items()}
    if "signal" in variables and not re.search(r"\bsignal\b(?!\.(data|subject)\b)", where.source):
        variables["signal"] = {name: variables["signal"][name] for name in ("data", "subject")}
    text = as_json([asked.where, variables, decimals_in(variables)])
    return text if len(text) <= _LARGEST_FILTER else None


def _sleep(context: StepContext, pending: Pending, asked: Wait, beginning: bool) -> Sleep:
    event = asked.event and f"the event {asked.event}" + (f" for {asked.subject}" if asked.subject else "")
    time = None if pending.until is None else f"{moment(pending.until):%Y-%m-%dT%H:%M:%SZ}"
    waiting_for = f"{event}, until {time}" if event and time else event or f"the time {time}"
    if beginning:
        context.note("waiting", call=pending.id, waiting_for=waiting_for)
    return Sleep(
        "act",
        pending.until,
        Watch(asked.event, asked.subject, pending.looked or 0, _filter(context, pending, asked))
        if asked.event
        else None,
        waiting_for=waiting_for,
        yields=context.agent.conversation and context.run.planner == "model",
    )
