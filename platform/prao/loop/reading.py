"""Reads. They change nothing, so they run side by side, and one that a crash cut short simply runs again."""

from collections.abc import Sequence

from prao.domain.calls import Settlement
from prao.domain.tools import context_parameter
from prao.domain.transitions import Go
from prao.domain.values import fingerprint
from prao.loop.calling import Invocation, Later, Ready, Unknown, back_off, given_up
from prao.loop.turn import Turn


def read(turn: Turn, calls: Sequence[Ready]) -> Go | None:
    started = [
        (call, Invocation(turn, call, call.tool.function)) for call in calls if not _from_cache(turn, call)
    ]
    pauses = [pause for call, invocation in started if (pause := _collect(turn, call, invocation))]
    return max(pauses, key=lambda pause: pause.after, default=None)


def _collect(turn: Turn, call: Ready, invocation: Invocation) -> Go | None:
    result, options = invocation.result(), call.tool.options
    if isinstance(result, Later):
        if pause := back_off(turn, call, result.why, result.after):
            return pause
        result = given_up(call, result)
    elif isinstance(result, Unknown):
        result = Settlement(error=result.why)
    elif result.error is None:
        turn.changes.memory += invocation.remembered
        turn.changes.files |= invocation.attached
        if options.usd:
            turn.spend(usd=options.usd)
        # A result that refers to a file would be of no use to another run.
        if options.cache and not invocation.attached:
            turn.changes.cached.append((_cache_name(turn, call), dict(result), options.cache))
    call.settle(turn, result)
    return None


def _from_cache(turn: Turn, call: Ready) -> bool:
    hit = turn.store.cached(turn.keys, _cache_name(turn, call), turn.now) if call.tool.options.cache else None
    if hit:
        turn.note(
            "guard",
            call=call.pending.id,
            tool=call.tool.name,
            guard="cache",
            verdict="replay",
            why="It is cached.",
        )
        call.settle(turn, Settlement(**hit[0]))
    return hit is not None


def _cache_name(turn: Turn, call: Ready) -> str:
    """A tool that takes `ctx` can tell subjects and files apart, so its cache must too."""
    run = turn.run
    sees = (
        [run.signal.subject, run.signal.data.get("files") and run.id]
        if context_parameter(call.tool.function)
        else []
    )
    return fingerprint("settlement", run.version, call.tool.name, call.args.canonical, sees)
