"""The guards that a valid call passes, in their order: draft, replay, provenance, approval, quota."""

from collections.abc import Callable, Sequence

from prao.domain.calls import Approval, Call, CallRecord, Intent, Reservation, spelled
from prao.domain.transitions import Go, Next
from prao.guards import permission, provenance, quotas, replay
from prao.guards.verdicts import Verdict
from prao.loop import exits, reading, settling, writing
from prao.loop.calling import Ready
from prao.loop.turn import Turn

Follow = Callable[[Turn, Sequence[Ready]], Next | None]


def pass_through(turn: Turn, calls: Sequence[Ready], follow: Follow | None) -> Next | None:
    """`follow` carries out meta tools, which pass the same guards if the agent has rules for them."""
    for call in calls:
        if not call.pending.cleared and (stop := _clear(turn, call)):
            return stop
    if not (cleared := [call for call in calls if call.pending.outcome is None]):
        return None
    if follow:
        for call in cleared:
            call.pending.cleared = True
        return follow(turn, cleared)
    return (
        reading.read(turn, cleared)
        if cleared[0].tool.options.effect == "read"
        else writing.write(turn, cleared[0])
    )


def _clear(turn: Turn, call: Ready) -> Next | None:
    """With None, the call is either concluded or free to be made."""
    pending, options, shown = call.pending, call.tool.options, call.args.shown
    if unset := [name for name in options.requires if not turn.settings.resolved.get(name)]:
        why = f"It is kept as a draft, and nothing was sent: set {' and '.join(unset)} to connect it."
        turn.note_verdict(pending, Verdict("connection", "draft", why))
        call.conclude(turn, "drafted", {"draft": shown, "note": why})
        return None

    earlier = replay.look_back(turn, call.tool, call.args)
    if isinstance(earlier, CallRecord):
        turn.note_verdict(
            pending, Verdict("replay", "replay", f"This write was already made, as {earlier.id}.")
        )
        call.conclude(turn, "replayed", earlier.result, trusted=earlier.trusted)
        return None

    rule = permission.approval(call.rules, options.effect, call.scope(turn))
    second = replay.after_correction(turn, pending, call.tool, call.args) or earlier
    source = provenance.check(turn, pending, call.tool, shown)
    approval = pending.approval
    if source and source.verdict == "ask" and not (approval or second or rule.verdict == "ask"):
        advice = provenance.chance_to_look_up(turn, pending, call.tool, shown)
        if advice:
            turn.note_verdict(pending, advice)
            call.conclude(turn, "denied", error=advice.why, informs=True)
            return None
    verdicts = [each for each in (source, second, rule) if each]
    if approval and not call.args.equals(approval.args):
        verdicts.append(
            Verdict("needs_approval", "ask", "Its arguments are no longer those that were shown.")
        )
        pending.args, approval = shown, None
    if approval and approval.by:
        verdicts = [Verdict("needs_approval", "allow", f"approved by {approval.by}")]
    if options.effect != "read" or rule.verdict == "ask":
        for verdict in verdicts:
            turn.note_verdict(pending, verdict)
    if concerns := [verdict.why for verdict in verdicts if verdict.verdict == "ask"]:
        return _ask_approval(turn, call, concerns)
    return _reserve(turn, call, approval, authority=verdicts[-1].why)


def _reserve(turn: Turn, call: Ready, approval: Approval | None, authority: str) -> Next | None:
    """The quota and the intent are taken together, so that neither can be had without the other."""
    pending, options = call.pending, call.tool.options
    quota = next((rule.quota for rule in reversed(call.rules) if rule.quota), None)
    share = quota and quotas.share(
        quota, turn.run.agent, pending.tool, call.scope(turn, canonical=True), call.scope(turn)
    )
    if isinstance(share, Verdict):
        call.refuse(turn, share)
        return None
    if options.effect == "read" and not share:
        return None
    if share and quota and quota.over == "ask" and approval and approval.by and approval.over_quota:
        share = share.model_copy(update={"limit": None})
    intent = Intent(
        args=call.args.shown, effect=options.effect, at=turn.now, reservation=share, authority=authority
    )
    if options.effect != "read" and pending.absent_at < (turn.claim.restored or 0):
        return settling.doubt_restored(turn, call, intent)
    clearance = writing.intend(turn, call, intent)
    if clearance.verdict == "interrupted":
        return Go("act")  # whose claim brings the message, or the cancel
    if clearance.verdict == "over":
        assert quota and isinstance(share, Reservation)
        verdict = quotas.overrun(quota, share, clearance.used)
        if verdict.verdict == "deny":
            call.refuse(turn, verdict)
            return None
        turn.note_verdict(pending, verdict)
        return _ask_approval(turn, call, [verdict.why], over_quota=True)
    if share:
        turn.note_verdict(pending, Verdict("quota", "allow", f"It takes {share.amount:.12g} of the quota."))
    return None


def _ask_approval(turn: Turn, call: Ready, concerns: list[str], *, over_quota: bool = False) -> Next:
    pending, shown = call.pending, call.args.shown
    pending.approval = Approval(args=shown, over_quota=over_quota)
    reasoning = f' The model says: "{turn.run.reasoning}"' if pending.by_model and turn.run.reasoning else ""
    need = (
        f"It asks for approval to call {spelled(pending.tool, shown, 400)}. {' '.join(concerns)}{reasoning}"
    )
    proposed = Call(id=pending.id, step=pending.step, tool=pending.tool, args=shown, status="proposed")
    return exits.ask(turn, "approval", need, call=proposed, answer_schema=call.tool.spec.parameters)
