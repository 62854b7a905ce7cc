"""Act: pass the next calls through the guards, and make them."""

from dataclasses import replace

from prao.base.errors import InvalidInput
from prao.engine import exits, replanning
from prao.engine.calls import meta_tools, reads
from prao.engine.calls.invocation import ValidCall, rules_for, tool_for
from prao.engine.guards import budget, checks, permission, repetition, reuse
from prao.engine.guards.rules import RuleReader
from prao.engine.planners import solving
from prao.engine.planners.function import FunctionPlanner
from prao.engine.planners.model import unquoted
from prao.engine.step_context import StepContext
from prao.engine.writes import approvals, doubts, writing
from prao.run.calls import Pending
from prao.run.meta_tools import DIRECTING, once
from prao.run.transitions import Go, Next


def act(context: StepContext) -> Next:
    run = context.run
    waiting = [pending for pending in run.batch if pending.outcome is None]
    if waiting and waiting[0].intent:
        follows = doubts.resolve(context, waiting[0])
    elif waiting and run.unread and not _sees_it_through(context, waiting[0]):
        follows = Go("reason")
    else:
        follows = _within_limits(context, waiting) or _make(context, waiting)
    return follows or Go("observe" if all(pending.outcome for pending in run.batch) else "act")


def _sees_it_through(context: StepContext, pending: Pending) -> bool:
    """A message does not break off children at work, nor a wait that a playbook prescribes."""
    return pending.child is not None or (pending.looked is not None and context.run.planner != "model")


def _within_limits(context: StepContext, waiting: list[Pending]) -> Next | None:
    if why := budget.out_of_time(context):
        return exits.at_limit(context, why)
    new = [pending for pending in waiting if not pending.counted]
    if verdict := repetition.stuck(context, new):
        context.note_verdict(new[0], verdict)
        if context.run.solving:
            return solving.fail(context, verdict.why)
        context.run.setbacks = [verdict.why]
        replanning.drop_plan(context, "you have made nearly the same call too often")
        return exits.hand_over(context, "stuck", verdict.why)
    specs = [
        spec
        for pending in new
        if (spec := context.definition.tools.get(pending.tool)) and spec.kind != "meta"
    ]
    if context.run.solving and len(specs) > context.run.solving.tool_calls:
        why = f"Only {context.run.solving.tool_calls} tool calls are left. Finish with what you know."
        for pending in waiting:
            context.record_outcome(pending, "denied", error=why, informs=True)
        return Go("observe")
    if specs:
        if why := budget.before_calls(
            context, "tool_calls", len(specs), paid=any(spec.usd for spec in specs)
        ):
            return exits.at_limit(context, why)
        context.spend(tool_calls=len(specs))
        if context.run.solving:
            context.run.solving.tool_calls -= len(specs)
    for pending in new:
        pending.counted = True
    repetition.mark(context, new)
    return None


def _make(context: StepContext, waiting: list[Pending]) -> Next | None:
    """A batch is of one kind: plain reads, or the repetitions of one meta tool, or a single call."""
    ready = [call for pending in waiting if (call := _admit(context, pending))]
    if not ready:
        return None
    if context.definition.is_plain_read(ready[0].pending.tool):
        return reads.read(context, ready)
    for call in ready:
        stop = None if call.pending.cleared else _clear(context, call)
        if stop:
            return stop
    cleared = [call for call in ready if call.pending.outcome is None]
    if not cleared:
        return None
    if cleared[0].tool in DIRECTING.values():
        for call in cleared:
            call.pending.cleared = True
        return meta_tools.follow(context, cleared)
    if cleared[0].tool.options.effect == "read":
        return reads.read(context, cleared)
    return writing.write(context, cleared[0])


def _clear(context: StepContext, call: ValidCall) -> Next | None:
    """With None, the call either has an outcome or is free to be made."""
    match checks.check(context, call):
        case checks.NeedsApproval(concerns):
            return approvals.ask(context, call, concerns)
        case checks.Allowed() as allowed:
            return writing.reserve(context, call, allowed)
    return None


def _admit(context: StepContext, pending: Pending) -> ValidCall | None:
    """Validation, then `deny_when`: again each time that the run resumes."""
    if context.run.planner in ("model", "learned") and (
        fault := permission.unknown_tool(context, pending.tool)
    ):
        context.record_outcome(pending, "failed", error=fault)
        return None
    tool = tool_for(context, pending.tool)
    if pending.by_model and not context.run.in_function:
        pending.args = unquoted(pending.args, tool.spec.parameters)
    try:
        call = ValidCall(pending, tool, tool.bind(pending.args), rules_for(context, pending))
    except InvalidInput as error:
        context.record_outcome(pending, "failed", error=str(error))
        return None
    # A parameter with an alias may have been given by its own name. Guards and edits go by the alias.
    aliases = call.args.aliases
    pending.args = {aliases.get(name, name): value for name, value in pending.args.items()}
    pending.chosen = [aliases.get(name, name) for name in pending.chosen]
    if reuse.take(context, call):  # before the rules: what has been done is not refused now
        return None
    if tool is once or (tool.spec.in_playbook and context.run.in_function):
        call = replace(call, body=FunctionPlanner(context).body_of(pending))
    if verdict := permission.denial(call.rules, RuleReader(context, call).holds):
        advice = permission.what_to_read_again(context, [rule.deny_when for rule in call.rules])
        call.refuse(context, replace(verdict, why=verdict.why + advice))
        return None
    return call
