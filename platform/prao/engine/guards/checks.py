"""The guards that a valid call passes, in their order: draft, replay, provenance and approval."""

from dataclasses import dataclass

from prao.engine.calls.invocation import ValidCall
from prao.engine.guards import permission, provenance, replay, reuse
from prao.engine.guards.rules import RuleReader
from prao.engine.guards.verdicts import Verdict
from prao.engine.step_context import StepContext
from prao.run.approvals import Terms
from prao.run.calls import CallRecord


@dataclass(frozen=True)
class Allowed:
    authority: str
    """The rule that allows the call, or who approved it."""
    over_quota: bool = False
    """A person has approved it knowing that it is past its quota."""


@dataclass(frozen=True)
class NeedsApproval:
    concerns: list[str]


def check(context: StepContext, call: ValidCall) -> Allowed | NeedsApproval | None:
    """With None, the call is not to be made, and its outcome has been recorded."""
    if _keep_as_draft(context, call):
        return None
    pending, effect, shown = call.pending, call.tool.options.effect, call.args.shown
    earlier = replay.look_back(context, call.tool, call.args)
    if isinstance(earlier, CallRecord):
        why = f"This write was already made, as {earlier.id}."
        context.note_verdict(pending, Verdict("replay", "replay", why))
        call.record(context, "replayed", earlier.result, trusted=earlier.trusted)
        return None

    reader = RuleReader(context, call)
    rule = permission.approval(call.rules, effect, reader.holds)
    if rule.verdict == "allow":
        rule = reader.changed() or rule
    second = (
        replay.after_correction(context, pending, call.tool, call.args)
        or earlier
        or reuse.concern(context, call)
    )
    source = provenance.check(context, pending, call.tool, shown)
    approval = pending.approval
    if source and source.verdict == "ask" and not (approval or second or rule.verdict == "ask"):
        advice = provenance.chance_to_look_up(context, pending, call.tool, shown)
        if advice:
            context.note_verdict(pending, advice)
            call.record(context, "denied", error=advice.why, informs=True)
            return None
    verdicts = [each for each in (source, second, rule) if each]
    if approval and not call.args.equals(approval.args):
        why = "Its arguments are no longer those that were shown."
        verdicts.append(Verdict("needs_approval", "ask", why))
    elif approval and approval.by and not Terms.of(call.rules).are_met(approval.approvers):
        why = f"The approval by {' and '.join(approval.approvers)} is not enough under today's `approvers`."
        verdicts.append(Verdict("needs_approval", "ask", why))
    elif approval and approval.by:
        verdicts = [Verdict("needs_approval", "allow", f"approved by {' and '.join(approval.approvers)}")]
    if effect != "read" or rule.verdict == "ask":
        for verdict in verdicts:
            context.note_verdict(pending, verdict)
    concerns = [verdict.why for verdict in verdicts if verdict.verdict != "allow"]
    if concerns:
        return NeedsApproval(concerns)
    return Allowed(verdicts[-1].why, over_quota=bool(approval and approval.by and approval.over_quota))


def _keep_as_draft(context: StepContext, call: ValidCall) -> bool:
    unset = [name for name in call.tool.options.requires if not context.settings.resolved.get(name)]
    if unset:
        why = f"It is kept as a draft, and nothing was sent: set {' and '.join(unset)} to connect it."
        context.note_verdict(call.pending, Verdict("connection", "draft", why))
        call.record(context, "drafted", {"draft": call.args.shown, "note": why})
    return bool(unset)
