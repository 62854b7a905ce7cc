"""A write with an intent and no result: find out what happened, and never by a blind retry."""

from contextlib import suppress

from prao.agent.arguments import Arguments
from prao.agent.task_tools import TaskTool
from prao.base.errors import InvalidInput
from prao.engine.calls import tasks
from prao.engine.calls.invocation import (
    Invocation,
    Later,
    Result,
    Unknown,
    ValidCall,
    back_off,
    tool_for,
)
from prao.engine.step_context import MissingTool, StepContext
from prao.engine.writes import states, writing
from prao.run.calls import Pending, ToolResult
from prao.run.transitions import Go, Next, Sleep

_KEYS_LAST = 23 * 3_600
"""Services forget an idempotency key after a day."""


def resolve(context: StepContext, pending: Pending) -> Next | None:
    intent = pending.intent
    assert intent
    call, callable_as_before = _as_intended(context, pending)
    if isinstance(call.tool, TaskTool) and not intent.is_in_doubt:
        return _await_task(context, call, intent.at)
    if writing.finish_from_ledger(context, call):
        return None
    if not callable_as_before:
        return writing.ask_whether_it_happened(context, call, "The tool no longer takes these arguments.")

    if call.tool.options.idempotent and intent.may_repeat and context.now - intent.at < _KEYS_LAST:
        context.note(
            "settled", call=pending.id, tool=pending.tool, how="It is called again with the same key."
        )
        match writing.intend(context, call, intent).verdict:
            case "go":
                return writing.write(context, call, repeat=True)
            case "settled":
                return None
            case "interrupted":
                return Go("act")
        why = "It cannot be called again, because others have taken its quota meanwhile."
        context.note("settled", call=pending.id, tool=pending.tool, how=why)

    match _reconcile(context, call):
        case None:
            return writing.ask_whether_it_happened(context, call, "The tool has no way to check.")
        case ToolResult(error=None, result=None) if not intent.ended:
            return writing.ask_whether_it_happened(
                context, call, "The service has no sign of it yet, but it could still land."
            )
        case ToolResult(error=None, result=None):
            states.rule_out(pending)
            context.note(
                "settled", call=pending.id, tool=pending.tool, how="reconcile found that it did not happen."
            )
            if pause := back_off(context, call, intent.why):
                return pause
            call.take_result(context, ToolResult(error=f"It did not happen: {intent.why}."))
            return None
        case ToolResult(error=None):
            return None
        case Later(why=why, after=after) if pause := back_off(context, call, why, after):
            return pause
        case failure:
            told = failure.error if isinstance(failure, ToolResult) else failure.why
            return writing.ask_whether_it_happened(context, call, f"Checking failed too: {told}")


def _await_task(context: StepContext, call: ValidCall, sent_at: float) -> Next | None:
    """It is never sent again, even if the worker died before it could send it."""
    news = tasks.collect(context, call, sent_at)
    if isinstance(news, Sleep):
        return news
    call.pending.until = None
    if isinstance(news, Unknown):
        return writing.leave_in_doubt(context, call, news.why, ended=news.ended)
    writing.finish(context, call, news)
    return None


def resolve_without_writing(context: StepContext) -> None:
    """For a run that is being cancelled: learn what can be learnt, but do not risk making the write now."""
    if context.run.batch and context.run.batch[0].intent:
        with suppress(MissingTool):
            call, callable_as_before = _as_intended(context, context.run.batch[0])
            if not writing.finish_from_ledger(context, call) and callable_as_before:
                _reconcile(context, call)


def it_happened(context: StepContext, pending: Pending, result: object) -> None:
    """On a person's word, unless the real result has come meanwhile."""
    call, _ = _as_intended(context, pending)
    if not writing.finish_from_ledger(context, call):
        writing.finish(context, call, ToolResult(result=result))


def _as_intended(context: StepContext, pending: Pending) -> tuple[ValidCall, bool]:
    """The call with the ledger's arguments, and whether the tool, as now deployed, still takes just those."""
    assert pending.intent
    tool, shown = tool_for(context, pending.tool), pending.intent.args
    pending.reservation = pending.intent.reservation
    for args in (pending.args, shown):
        with suppress(InvalidInput):
            if (bound := tool.bind(args)).equals(shown):
                return ValidCall(pending, tool, bound, []), True
    return ValidCall(pending, tool, Arguments({}, shown), []), False


def _reconcile(context: StepContext, call: ValidCall) -> Result | None:
    """Finishes the call if it is found."""
    if not call.tool.reconciler:
        return None
    invocation = Invocation(context, call, call.tool.reconciler)
    result = invocation.result()
    if isinstance(result, ToolResult) and result.result is not None:
        context.note(
            "settled", call=call.pending.id, tool=call.tool.name, how="reconcile found that it happened."
        )
        writing.record(context, call, result, invocation)
        writing.finish(context, call, result)
    return result
