"""Making a write: its intent goes into the ledger first, and its result after."""

from functools import partial

from prao.domain import faults
from prao.domain.calls import Intent, Settlement
from prao.domain.transitions import Go, Next
from prao.guards import replay
from prao.loop.calling import Invocation, Later, Ready, Result, Unknown, back_off, given_up, idempotency_key
from prao.loop.turn import LeaseLost, Turn
from prao.state.ledger import Clearance, read_settlement


def intend(turn: Turn, call: Ready, intent: Intent) -> Clearance:
    run, pending = turn.run, call.pending
    audit = {
        "call": pending.id,
        "tool": pending.tool,
        "args": intent.args,
        "agent": run.agent,
        "version": run.version,
        "authority": intent.authority,
        "key": idempotency_key(turn, pending),
    }
    # Settling an earlier try is no new write, so a message does not hold it up.
    read = run.messages_read if turn.agent.conversation and not pending.intent else None
    # What the guards said goes in with the intent, so that it is there even if this step never commits.
    clearance = turn.store.ledger.intend(
        turn.claim.lease, pending.id, intent, turn.changes.trace, audit, read
    )
    if clearance.verdict == "stale":
        raise LeaseLost
    if clearance.verdict == "go" and intent.effect != "read":
        turn.changes.trace.clear()
    if clearance.verdict in ("go", "settled"):
        pending.reservation = intent.reservation
        if intent.effect != "read":
            pending.intent = pending.intent or intent
    if clearance.verdict == "settled":
        recall_result(turn, call)
    return clearance


def write(turn: Turn, call: Ready, *, repeat: bool = False) -> Next | None:
    """The intent is in the ledger. With `repeat`, an earlier try under the same key may have landed."""
    pending, intent = call.pending, call.pending.intent
    assert intent
    faults.point("act.after_intent")
    invocation = Invocation(turn, call, call.tool.function)
    result = invocation.result()
    faults.point("act.after_call")
    if isinstance(result, Unknown):
        if not result.ended:
            invocation.when_it_lands(partial(_record_late, turn, call, invocation, repeat))
        return _leave_open(
            turn, call, result.why, ended=result.ended and (intent.ended or not repeat), again=True
        )
    if isinstance(result, Later):
        if not repeat:
            pending.intent = None
        if pause := back_off(turn, call, result.why, result.after):
            return pause
        if repeat:
            return _leave_open(turn, call, result.why, ended=intent.ended)
        result = given_up(call, result)
    if repeat and result.error:
        # That this try failed says nothing of the first, and "already refunded" may mean that it landed.
        return _leave_open(turn, call, f"tried again, it said: {result.error}", ended=intent.ended)
    record(turn, call, result, invocation)
    faults.point("act.after_result")
    conclude(turn, call, result)
    return None


def record(
    turn: Turn, call: Ready, settlement: Settlement, invocation: Invocation, *, late: bool = False
) -> None:
    done = settlement.error is None
    memory, files = (invocation.remembered, invocation.attached) if done else ([], {})
    turn.store.ledger.settle(
        turn.claim.lease, call.pending.id, settlement, memory=memory, files=files, now=turn.now, late=late
    )


def _record_late(turn: Turn, call: Ready, invocation: Invocation, repeat: bool, result: Result) -> None:
    if isinstance(result, Settlement) and not (repeat and result.error):
        record(turn, call, result, invocation, late=True)


def recall_result(turn: Turn, call: Ready) -> bool:
    """Conclude from the ledger, if the result has reached it."""
    settlement = read_settlement(turn.store.connection, turn.claim.lease.key, call.pending.id)
    if settlement:
        turn.note("settled", call=call.pending.id, tool=call.tool.name, how="Its result was in the ledger.")
        conclude(turn, call, settlement)
    return settlement is not None


def conclude(turn: Turn, call: Ready, settlement: Settlement) -> None:
    call.settle(turn, settlement)
    if settlement.error is None:
        replay.mark(turn, call.tool, call.args, call.pending.number)
        if call.tool.options.usd:
            turn.spend(usd=call.tool.options.usd)


def _leave_open(turn: Turn, call: Ready, why: str, *, ended: bool, again: bool = False) -> Next:
    """The next act step settles it. With `again`, that may be by a call with the same key."""
    pending, options = call.pending, call.tool.options
    assert pending.intent
    pause = back_off(turn, call, why) if again and options.idempotent else None
    pending.intent = pending.intent.model_copy(
        update={"why": why, "ended": ended, "may_repeat": pause is not None}
    )
    turn.changes.calls[pending.number] = pending.in_doubt()
    turn.changes.counts["tool_errors"] += 1
    turn.note(
        "called", call=pending.id, tool=pending.tool, args=call.args.shown, status="uncertain", error=why
    )
    return pause or Go("act")
