"""A run that goes back over its steps takes the results of what it has done, and does nothing twice."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from prao.agent.arguments import Arguments
from prao.agent.tools import Tool
from prao.base.durations import moment
from prao.base.errors import InvalidInput
from prao.engine.calls.invocation import ValidCall
from prao.engine.guards import replay
from prao.engine.guards.verdicts import Verdict
from prao.engine.step_context import StepContext
from prao.run.calls import CallRecord
from prao.run.escalations import Resolution
from prao.run.meta_tools import DIRECTING


def offer(context: StepContext, *, after: int = 0) -> None:
    """Let the calls that follow the number `after` stand in for equal ones, the nth for the nth."""
    unmatched = context.run.unmatched
    for call in context.calls(after):
        if call.reuses or _stands(context, call):
            unmatched[call.tool] = sorted({*unmatched.get(call.tool, []), call.reuses or call.number})


def offer_failed_children(context: StepContext) -> None:
    """Those of the batch that is about to be made again."""
    numbers = [pending.number for pending in context.run.batch if pending.tool == "delegate"]
    for call in context.run_data.calls(numbers):
        child = _child_of(context, call) if _stands(context, call) else None
        if child and child.get("status") == "failed":
            context.run.unmatched.setdefault(call.tool, []).append(call.number)


def _stands(context: StepContext, call: CallRecord) -> bool:
    if call.effect != "read":
        return call.status == "done"
    spec = context.definition.tools.get(call.tool)
    if call.tool not in DIRECTING or (spec and spec.kind != "meta"):
        return False
    if call.tool == "delegate":
        return _child_of(context, call) is not None
    # Nobody is asked twice, and no wait is sat out twice. A model that asks again means it.
    answered = call.tool in ("wait", "ask_human") or (call.tool in ("judge", "solve") and not call.from_model)
    return call.status == "done" and (call.tool in ("emit", "once") or (answered and not call.by_model))


def take(context: StepContext, call: ValidCall) -> bool:
    """Returns whether an earlier call's result has been recorded for this one."""
    run, pending = context.run, call.pending
    numbers = run.unmatched.get(pending.tool)
    if not numbers or pending.cleared or pending.child:
        return False
    for part in (numbers[:1], numbers[1:]):  # it is nearly always the first
        for earlier in context.run_data.calls(part):
            if is_same_call(call.tool, call.args, earlier) and _take_over(context, call, earlier):
                run.unmatched[pending.tool] = [each for each in numbers if each != earlier.number]
                run.unmatched = {tool: left for tool, left in run.unmatched.items() if left}
                return pending.outcome is not None
    return False


def is_same_call(tool: Tool[..., Any], args: Arguments, earlier: CallRecord) -> bool:
    """By the arguments that were asked for, or those that a person made of them."""
    for stored in [earlier.asked, earlier.args] if earlier.asked else [earlier.args]:
        if args.equals(stored):
            return True
        with suppress(InvalidInput):  # a meta tool's record has no defaults
            if args.equals(tool.bind(stored).shown):
                return True
        # A write's record has every argument that its function then had, so any other is one that it gained.
        gained = type(tool) is Tool and earlier.effect != "read" and stored.keys() < args.shown.keys()
        if gained and replace(args, shown={name: args.shown[name] for name in stored}).equals(stored):
            return True
    return False


def concern(context: StepContext, call: ValidCall) -> Verdict | None:
    """A write that is not equal to an unmatched one may still be that one, slightly changed."""
    pending = call.pending
    if pending.child or (call.tool.options.effect == "read" and pending.tool != "delegate"):
        return None
    left = context.run_data.calls(context.run.unmatched.get(pending.tool, []))
    if call.tool.options.effect == "read":
        left = [each for each in left if each.args.get("agent") == call.args.shown["agent"]]
    # One that was asked for beside them, and came to nothing, is plainly another.
    if not left or any(
        each.tool == pending.tool
        and each.status in ("failed", "denied")
        and is_same_call(call.tool, call.args, each)
        for each in context.calls()
        if each.result.value is None
    ):
        return None
    more = f" and {len(left) - 1} more" if len(left) > 1 else ""
    why = (
        f"Before it went back, this run made the call {left[0].line()}{more}, which it has not asked for "
        "again."
    )
    return Verdict("second_write", "ask", f"{why} This one may repeat that.")


def _take_over(context: StepContext, call: ValidCall, earlier: CallRecord) -> bool:
    run, pending = context.run, call.pending
    child = _child_of(context, earlier) if earlier.tool == "delegate" and earlier.effect == "read" else None
    if child and child["status"] != "succeeded":
        return _adopt(context, call, child["run_id"])
    context.note_verdict(pending, Verdict("replay", "replay", f"This was already done, as {earlier.id}."))
    shared = earlier.model_dump(include={"trusted", "vouched", "checked", "files", "edit", "asked"})
    from_model = earlier.from_model or (child is not None and run.model_had_a_hand)
    context.record_outcome(
        pending,
        "replayed",
        earlier.result,
        args=earlier.args,
        effect=earlier.effect,
        reuses=earlier.number,
        from_model=from_model,
        **shared,
    )
    # The replay guard counts waits and writes, so they are counted as if they had been made now.
    if earlier.effect != "read":
        replay.mark(context, call.tool, call.args, earlier.number)
    elif earlier.tool == "wait":
        run.waits += 1
    return True


def _adopt(context: StepContext, call: ValidCall, child_id: str) -> bool:
    """A new child would repeat the writes of the one that failed, so that one starts over too."""
    key = context.keys.run(child_id)
    status = context.store.runs.status(key)
    if status in (None, "cancelled", "ignored"):
        return False
    if status == "failed":
        context.store.retry(key, Resolution(action="retry", at=moment(context.now), latest=True))
    call.pending.child, call.pending.cleared, call.pending.adopted = child_id, True, True
    return True


def _child_of(context: StepContext, call: CallRecord) -> dict[str, Any] | None:
    (result,) = context.fetch([call.result])
    return result if isinstance(result, dict) and "run_id" in result else None
