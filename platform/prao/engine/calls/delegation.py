"""Reaching other agents: by an event, or by a child run. What is passed on keeps its provenance."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from prao.base.errors import InvalidInput, UnknownAgent
from prao.base.values import leaves
from prao.engine.guards.provenance import planted_by, trusted_values
from prao.engine.step_context import StepContext
from prao.run import traceparents
from prao.run.calls import Pending, StoredValue
from prao.run.directives import Delegate, Emit
from prao.run.jobs import job_for, new_id, refusal
from prao.run.signals import MAX_CHAIN, Event, Origin, Signal
from prao.run.state import Root, RunState
from prao.run.transitions import Next, Sleep
from prao.run.views import ENDED


class _Sender:
    """Makes the signals that a run sends. What the run trusts is worked out once for all of them."""

    def __init__(self, context: StepContext) -> None:
        self._run = context.run
        self._trusted = cache(lambda: trusted_values(context))

    def fields(
        self, pending: Pending, text: str, data: dict[str, Any], subject: str | None
    ) -> dict[str, Any]:
        run = self._run
        if run.depth >= MAX_CHAIN:
            raise InvalidInput(
                f"The chain of emits and delegations has reached the depth limit of {MAX_CHAIN}. "
                "Check whether agents trigger each other in a circle."
            )
        origin = Origin(
            depth=run.depth + 1,
            untrusted=run.tainted,
            by_model=bool({"text", "data", "subject"} & set(pending.chosen)) or run.signal.by_model,
            vouched=sorted(set(leaves([data, subject])) & self._trusted()) if run.tainted else [],
        )
        weight = {"urgency": run.signal.urgency, "impact": run.signal.impact}
        return {
            "text": text,
            "data": data,
            "subject": subject,
            "source": run.agent,
            "origin": origin,
            **weight,
        }


def emit(context: StepContext, pending: Pending, asked: Emit) -> dict[str, str]:
    fields = _Sender(context).fields(
        pending, asked.text, asked.data, asked.subject or context.run.signal.subject
    )
    event = Event.checked(id=new_id(context.claim.lease.key, pending.id), type=asked.type, **fields)
    context.changes.events.append(event)
    return {"event_id": event.id}


def delegate(context: StepContext, asked: Sequence[tuple[Pending, Delegate]]) -> Next | None:
    sender = _Sender(context)
    for pending, each in asked:
        if pending.child is None:
            try:
                _start_child(context, sender, pending, each)
            except (InvalidInput, UnknownAgent) as error:
                context.record_outcome(pending, "failed", error=str(error))
    awaited = {pending.child: pending for pending, _ in asked if pending.child}
    waiting_for = f"{len(awaited)} child run{'s' * (len(awaited) > 1)}"
    if context.changes.children:
        context.note("waiting", waiting_for=waiting_for, children=list(awaited))
        return Sleep("act", children=True, waiting_for=waiting_for)
    children = context.store.runs.states(context.keys, list(awaited))
    if any(child and child[0] not in ENDED for child in children):
        return Sleep("act", children=True, waiting_for=waiting_for)
    for pending, child in zip(awaited.values(), children, strict=True):
        if child:
            _hear_back(context, pending, *child)
        else:
            context.record_outcome(pending, "failed", error=f"The child run {pending.child} has been erased.")
    return None


def _start_child(context: StepContext, sender: _Sender, pending: Pending, asked: Delegate) -> None:
    run, definition = context.run, context.store.registry.current(asked.agent)
    fields = sender.fields(pending, asked.text, asked.data, run.signal.subject)
    signal = Signal.checked(**fields | {"type": "delegation", "source": f"agent:{run.agent}"})
    if fault := refusal(definition, signal, run.tenant):
        raise InvalidInput(fault)
    pending.child = new_id(context.claim.lease.key, pending.id)
    root = run.root or Root(id=run.id, limits=context.agent.limits)
    links = {"parent_id": run.id, "root": root, "traceparent": traceparents.of_run(run.id, run.traceparent)}
    context.changes.children.append(job_for(definition, signal, run.tenant, id=pending.child, **links))


def _hear_back(context: StepContext, pending: Pending, status: str, child: RunState) -> None:
    """Only the child's result comes back, with what it spent."""
    kept = child.output or StoredValue()
    run_data = context.store.run_data(context.keys.run(child.id))
    result = {
        "run_id": child.id,
        "status": status,
        "output": run_data.values([kept.name])[0] if kept.name else kept.value,
    }
    if child.failure:
        result["failure"] = child.failure.model_dump()
    if not pending.adopted:
        context.run.spent += child.spent
    if child.agent != context.run.agent and not pending.adopted:
        context.changes.counts["delegated_usd"] += child.spent.usd
        context.changes.counts["delegated_unpriced_calls"] += child.spent.unpriced_calls
    context.run.tainted |= child.tainted
    theirs = run_data.calls() if child.model_had_a_hand else []
    context.record_outcome(
        pending,
        "done",
        result,
        vouched=[child.id, *child.vouched],
        from_model=child.model_had_a_hand,
        planted=sorted({value for call in theirs for value in planted_by(child, call)}),
    )
