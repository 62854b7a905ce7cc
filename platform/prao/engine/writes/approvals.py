"""Asking a person to approve a call, and taking their answer."""

from typing import Any

from prao.base.values import as_json, shortened
from prao.engine import exits, prospects
from prao.engine.calls.invocation import ValidCall
from prao.engine.guards import replay
from prao.engine.step_context import StepContext
from prao.engine.writes import states
from prao.run.approvals import Terms
from prao.run.calls import Call, Pending, spelled
from prao.run.transitions import Next


def ask(context: StepContext, call: ValidCall, concerns: list[str], *, over_quota: bool = False) -> Next:
    pending, shown, run = call.pending, call.args.shown, context.run
    states.ask(pending, shown, over_quota=over_quota)
    reasoning = f' The model says: "{run.reasoning}"' if pending.by_model and run.reasoning else ""
    need = (
        f"It asks for approval to call {spelled(pending.tool, shown, 400)}. {' '.join(concerns)}{reasoning}"
    )
    terms = Terms.of(call.rules)
    need += f" It takes {terms.count} different people." if terms.count > 1 else ""
    proposed = Call(id=pending.id, step=pending.step, tool=pending.tool, args=shown, status="proposed")
    return exits.ask(
        context,
        "approval",
        need,
        call=proposed,
        answer_schema=call.tool.spec.parameters,
        approvals_needed=terms.count,
        approvers=terms.names or [],
        rejection_ends_run=prospects.rejection_ends_run(context, pending),
    )


def approve(context: StepContext, pending: Pending, people: list[str], edits: dict[str, Any]) -> None:
    """The first of the `people` made the edits."""
    assert pending.approval
    who, shown = people[0], pending.approval.args
    changed = [
        f"{name} from {_brief(shown.get(name))} to {_brief(value)}"
        for name, value in edits.items()
        if value != shown.get(name)
    ]
    if changed:
        pending.asked = pending.asked or shown
        did = f"{who} changed {' and '.join(changed)}"
        pending.edit = f"Before approving it, {did}. That is their decision: do not make up the difference."
        replay.mark_corrected(context, pending.tool, [shown, shown | edits], did)
    states.approve(pending, people[-1], edits, others=people[:-1])


def reject(context: StepContext, pending: Pending, who: str, note: str | None) -> None:
    assert pending.approval
    replay.mark_corrected(context, pending.tool, [pending.approval.args], f"{who} rejected it")
    context.record_outcome(pending, "denied", error=f"Rejected by {who}{f': {note}' if note else '.'}")


def _brief(value: Any) -> str:
    return shortened(as_json(value), 200)
