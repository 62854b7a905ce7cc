"""Reads. They change nothing, so they run side by side, and one that a crash cut short simply runs again."""

from collections.abc import Sequence

from prao.agent.tools import context_parameter
from prao.base.values import fingerprint
from prao.engine.calls import tasks
from prao.engine.calls.invocation import Invocation, Later, Sent, Unknown, ValidCall, back_off, given_up
from prao.engine.step_context import StepContext
from prao.run.calls import ToolResult
from prao.run.transitions import Go, Sleep


def read(context: StepContext, calls: Sequence[ValidCall]) -> Go | Sleep | None:
    if calls[0].pending.until is not None:
        return _await_task(context, calls[0])
    started = [
        (call, Invocation(context, call, call.tool.function))
        for call in calls
        if not _from_cache(context, call)
    ]
    pauses = [pause for call, invocation in started if (pause := _collect(context, call, invocation))]
    return max(pauses, key=lambda pause: pause.after if isinstance(pause, Go) else 0, default=None)


def _await_task(context: StepContext, call: ValidCall) -> Sleep | None:
    news = tasks.collect(context, call, call.pending.since or 0)
    if isinstance(news, Sleep):
        return news
    call.take_result(context, ToolResult(error=news.why) if isinstance(news, Unknown) else news)
    return None


def _collect(context: StepContext, call: ValidCall, invocation: Invocation) -> Go | Sleep | None:
    result, options = invocation.result(), call.tool.options
    if isinstance(result, Sent):
        call.pending.since = context.claim.now
        return tasks.sleep(context, call, context.claim.now)
    if isinstance(result, Later):
        if pause := back_off(context, call, result.why, result.after):
            return pause
        result = given_up(call, result)
    elif isinstance(result, Unknown):
        result = ToolResult(error=result.why)
    elif result.error is None:
        context.changes.memory += invocation.remembered
        context.changes.files |= invocation.attached
        if options.usd:
            context.spend(usd=options.usd)
        # A result that refers to a file would be of no use to another run.
        if options.cache and not invocation.attached:
            context.changes.cached.append((_cache_name(context, call), dict(result), options.cache))
    call.take_result(context, result)
    return None


def _from_cache(context: StepContext, call: ValidCall) -> bool:
    hit = (
        context.store.cached(context.keys, _cache_name(context, call), context.now)
        if call.tool.options.cache
        else None
    )
    if hit:
        context.note(
            "guard",
            call=call.pending.id,
            tool=call.tool.name,
            guard="cache",
            verdict="replay",
            why="It is cached.",
        )
        call.take_result(context, ToolResult(**hit[0]))
    return hit is not None


def _cache_name(context: StepContext, call: ValidCall) -> str:
    """A tool that takes `ctx` can tell subjects and files apart, so its cache must too."""
    run = context.run
    sees = (
        [run.signal.subject, run.signal.data.get("files") and run.id]
        if context_parameter(call.tool.function)
        else []
    )
    return fingerprint("result", run.version, call.tool.name, call.args.canonical, sees)
