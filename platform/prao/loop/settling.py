"""A write with an intent and no result: find out what happened, and never by a blind retry."""

from contextlib import suppress

from prao.domain.arguments import Arguments
from prao.domain.calls import Intent, Pending, Settlement, spelled
from prao.domain.errors import InvalidInput
from prao.domain.transitions import Go, Next
from prao.loop import exits, writing
from prao.loop.calling import Invocation, Later, Ready, Result, back_off, idempotency_key, tool_for
from prao.loop.turn import MissingTool, Turn

_KEYS_LAST = 23 * 3_600
"""Services forget an idempotency key after a day."""


def settle(turn: Turn, pending: Pending) -> Next | None:
    intent = pending.intent
    assert intent
    call, callable_as_before = _as_intended(turn, pending)
    if writing.recall_result(turn, call):
        return None
    if not callable_as_before:
        return _ask_person(turn, call, "The tool no longer takes these arguments.")

    if call.tool.options.idempotent and intent.may_repeat and turn.now - intent.at < _KEYS_LAST:
        turn.note("settled", call=pending.id, tool=pending.tool, how="It is called again with the same key.")
        match writing.intend(turn, call, intent).verdict:
            case "go":
                return writing.write(turn, call, repeat=True)
            case "settled":
                return None
            case "interrupted":
                return Go("act")
        why = "It cannot be called again, because others have taken its quota meanwhile."
        turn.note("settled", call=pending.id, tool=pending.tool, how=why)

    match _reconcile(turn, call):
        case None:
            return _ask_person(turn, call, "The tool has no way to check.")
        case Settlement(error=None, result=None) if not intent.ended:
            return _ask_person(turn, call, "The service has no sign of it yet, but it could still land.")
        case Settlement(error=None, result=None):
            pending.intent = None
            turn.note(
                "settled", call=pending.id, tool=pending.tool, how="reconcile found that it did not happen."
            )
            if pause := back_off(turn, call, intent.why):
                return pause
            call.settle(turn, Settlement(error=f"It did not happen: {intent.why}."))
            return None
        case Settlement(error=None):
            return None
        case Later(why=why, after=after) if pause := back_off(turn, call, why, after):
            return pause
        case failure:
            told = failure.error if isinstance(failure, Settlement) else failure.why
            return _ask_person(turn, call, f"Checking failed too: {told}")


def settle_without_writing(turn: Turn) -> None:
    """For a run that is being cancelled: learn what can be learnt, but do not risk making the write now."""
    if turn.run.batch and turn.run.batch[0].intent:
        with suppress(MissingTool):
            call, callable_as_before = _as_intended(turn, turn.run.batch[0])
            if not writing.recall_result(turn, call) and callable_as_before:
                _reconcile(turn, call)


def doubt_restored(turn: Turn, call: Ready, intent: Intent) -> Next:
    """The source of a backup may have made the write under another key, so only a person can tell."""
    why = "the run comes from a backup, and may have gone on after that was taken"
    call.pending.intent = intent.model_copy(update={"why": why, "may_repeat": False, "reservation": None})
    return _ask_person(turn, call, "It has not been made since the restore.")


def it_happened(turn: Turn, pending: Pending, result: object) -> None:
    """On a person's word, unless the real result has come meanwhile."""
    call, _ = _as_intended(turn, pending)
    if not writing.recall_result(turn, call):
        writing.conclude(turn, call, Settlement(result=result))


def _as_intended(turn: Turn, pending: Pending) -> tuple[Ready, bool]:
    """The call with the ledger's arguments, and whether the tool, as now deployed, still takes just those."""
    assert pending.intent
    tool, shown = tool_for(turn, pending.tool), pending.intent.args
    pending.reservation = pending.intent.reservation
    for args in (pending.args, shown):
        with suppress(InvalidInput):
            if (bound := tool.bind(args)).equals(shown):
                return Ready(pending, tool, bound, []), True
    return Ready(pending, tool, Arguments({}, shown), []), False


def _reconcile(turn: Turn, call: Ready) -> Result | None:
    """Concludes the call if it is found."""
    if not call.tool.reconciler:
        return None
    invocation = Invocation(turn, call, call.tool.reconciler)
    result = invocation.result()
    if isinstance(result, Settlement) and result.result is not None:
        turn.note(
            "settled", call=call.pending.id, tool=call.tool.name, how="reconcile found that it happened."
        )
        writing.record(turn, call, result, invocation)
        writing.conclude(turn, call, result)
    return result


def _ask_person(turn: Turn, call: Ready, why: str) -> Next:
    pending = call.pending
    assert pending.intent
    record = turn.changes.calls[pending.number] = pending.in_doubt()
    need = (
        f"It is not known whether {spelled(pending.tool, call.args.shown, 400)} happened: "
        f"{pending.intent.why.rstrip('.')}. {why} Look in the service itself (the idempotency key is "
        f"{idempotency_key(turn, pending)}), then answer happened, or did_not_happen to have it made again."
    )
    return exits.ask(turn, "uncertain", need, call=record.public(None))
