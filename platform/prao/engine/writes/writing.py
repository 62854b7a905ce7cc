"""Making a write that the guards allow: its intent goes into the ledger first, and its result after."""

from functools import partial

from prao.base import fault_points
from prao.engine import exits, prospects
from prao.engine.calls import tasks
from prao.engine.calls.invocation import (
    Invocation,
    Later,
    Result,
    Sent,
    Unknown,
    ValidCall,
    back_off,
    given_up,
    idempotency_key,
)
from prao.engine.guards import quotas, replay
from prao.engine.guards.checks import Allowed
from prao.engine.guards.rules import RuleReader
from prao.engine.guards.verdicts import Verdict
from prao.engine.step_context import LeaseLost, StepContext
from prao.engine.writes import approvals, states
from prao.run.calls import Intent, ToolResult, spelled
from prao.run.transitions import Go, Next
from prao.store.runs.ledger import Clearance, read_result


def reserve(context: StepContext, call: ValidCall, allowed: Allowed) -> Next | None:
    """Take the call's quota and record its intent, as one change. A read takes only the quota.

    With None, the call either has an outcome or is free to be made.
    """
    pending, effect = call.pending, call.tool.options.effect
    quota, share = call.quota, None
    if quota:
        asked = quotas.share(quota, context.run.agent, pending.tool, RuleReader(context, call))
        if isinstance(asked, Verdict):
            call.refuse(context, asked)
            return None
        share = asked
        if quota.over == "ask" and allowed.over_quota:
            share = share.model_copy(update={"limit": None})
    elif effect == "read":
        return None
    intent = Intent(
        args=call.args.shown, effect=effect, at=context.now, reservation=share, authority=allowed.authority
    )
    if effect != "read" and pending.absent_at < (context.claim.restored or 0):
        # The source of a backup may have made the write under another key, so only a person can tell.
        why = "the run comes from a backup, and may have gone on after that was taken"
        states.doubt(pending, intent.model_copy(update={"reservation": None}), why)
        return ask_whether_it_happened(context, call, "It has not been made since the restore.")

    clearance = intend(context, call, intent)
    if clearance.verdict == "interrupted":
        return Go("act")  # whose claim brings the message, or the cancel
    if quota and share and clearance.verdict == "over":
        verdict = quotas.overrun(quota, share, clearance.used)
        if verdict.verdict == "deny":
            call.refuse(context, verdict)
            return None
        context.note_verdict(pending, verdict)
        return approvals.ask(context, call, [verdict.why], over_quota=True)
    if share:
        why = f"It takes {share.amount:.12g} of the quota."
        context.note_verdict(pending, Verdict("quota", "allow", why))
    return None


def intend(context: StepContext, call: ValidCall, intent: Intent) -> Clearance:
    run, pending = context.run, call.pending
    audit = {
        "call": pending.id,
        "tool": pending.tool,
        "args": intent.args,
        "agent": run.agent,
        "version": run.version,
        "authority": intent.authority,
        **({"approvers": pending.approvers} if pending.approvers else {}),
        "key": idempotency_key(context, pending),
    }
    # Trying again with the same key is no new write, so a message does not hold it up.
    read = run.messages_read if context.agent.conversation and not pending.intent else None
    # What the guards said goes in with the intent, so that it is there even if this step never commits.
    clearance = context.store.ledger.intend(
        context.claim.lease, pending.id, intent, context.changes.trace, audit, read
    )
    if clearance.verdict == "stale":
        raise LeaseLost
    if clearance.verdict == "go" and intent.effect != "read":
        context.changes.trace.clear()
    if clearance.verdict in ("go", "settled"):
        if intent.effect == "read":
            pending.reservation = intent.reservation
        elif not pending.intent:
            states.intend(pending, intent)
    if clearance.verdict == "settled":
        finish_from_ledger(context, call)
    return clearance


def write(context: StepContext, call: ValidCall, *, repeat: bool = False) -> Next | None:
    """Call the tool. With `repeat`, an earlier try under the same key may have landed."""
    pending, intent = call.pending, call.pending.intent
    assert intent
    fault_points.point("act.after_intent")
    invocation = Invocation(context, call, call.tool.function)
    result = invocation.result()
    fault_points.point("act.after_call")
    if isinstance(result, Sent):
        return tasks.sleep(context, call, intent.at)
    if isinstance(result, Unknown):
        if not result.ended:
            invocation.when_it_lands(partial(_record_late, context, call, invocation, repeat))
        ended = result.ended and (intent.ended or not repeat)
        return leave_in_doubt(context, call, result.why, ended=ended, again=True)
    if isinstance(result, Later):
        if not repeat:
            states.rule_out(pending)
        pause = back_off(context, call, result.why, result.after)
        if pause:
            return pause
        if repeat:
            return leave_in_doubt(context, call, result.why, ended=intent.ended)
        result = given_up(call, result)
    if repeat and result.error:
        # That this try failed says nothing of the first, and "already refunded" may mean that it landed.
        return leave_in_doubt(context, call, f"tried again, it said: {result.error}", ended=intent.ended)
    record(context, call, result, invocation)
    fault_points.point("act.after_result")
    finish(context, call, result)
    return None


def record(
    context: StepContext, call: ValidCall, result: ToolResult, invocation: Invocation, *, late: bool = False
) -> None:
    memory, files = (invocation.remembered, invocation.attached) if result.error is None else ([], {})
    context.store.ledger.record_result(
        context.claim.lease, call.pending.id, result, memory=memory, files=files, now=context.now, late=late
    )


def _record_late(
    context: StepContext, call: ValidCall, invocation: Invocation, repeat: bool, result: Result
) -> None:
    if isinstance(result, ToolResult) and not (repeat and result.error):
        record(context, call, result, invocation, late=True)


def finish(context: StepContext, call: ValidCall, result: ToolResult) -> None:
    call.take_result(context, result)
    if result.error is None:
        replay.mark(context, call.tool, call.args, call.pending.number)
        if call.tool.options.usd:
            context.spend(usd=call.tool.options.usd)


def finish_from_ledger(context: StepContext, call: ValidCall) -> bool:
    """Returns whether the call's result had reached the ledger."""
    result = read_result(context.store.connection, context.claim.lease.key, call.pending.id)
    if result:
        how = "Its result was in the ledger."
        context.note("settled", call=call.pending.id, tool=call.tool.name, how=how)
        finish(context, call, result)
    return result is not None


def leave_in_doubt(
    context: StepContext, call: ValidCall, why: str, *, ended: bool, again: bool = False
) -> Next:
    """The next act step finds out what happened. With `again`, that may be by a call with the same key."""
    pending = call.pending
    assert pending.intent
    pause = back_off(context, call, why) if again and call.tool.options.idempotent else None
    states.doubt(pending, pending.intent, why, ended=ended, may_repeat=pause is not None)
    context.changes.calls[pending.number] = pending.in_doubt()
    context.changes.counts["tool_errors"] += 1
    context.note(
        "called", call=pending.id, tool=pending.tool, args=call.args.shown, status="uncertain", error=why
    )
    return pause or Go("act")


def ask_whether_it_happened(context: StepContext, call: ValidCall, why: str) -> Next:
    pending = call.pending
    assert pending.intent
    record = context.changes.calls[pending.number] = pending.in_doubt()
    need = (
        f"It is not known whether {spelled(pending.tool, call.args.shown, 400)} happened: "
        f"{pending.intent.why.rstrip('.')}. {why} Look in the service itself (the idempotency key is "
        f"{idempotency_key(context, pending)}), then answer happened, or did_not_happen to have it made "
        "again."
    )
    return exits.ask(
        context,
        "uncertain",
        need,
        call=record.public(None),
        answer_schema=prospects.result_schema(context, pending),
    )
