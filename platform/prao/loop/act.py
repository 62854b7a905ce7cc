"""Act: pass the next calls through the guards, and make them."""

from dataclasses import replace

from prao.domain.calls import Pending
from prao.domain.errors import InvalidInput
from prao.domain.transitions import Go, Next
from prao.guards import budget, permission, repetition
from prao.loop import course, directing, exits, gate, reading, settling
from prao.loop.calling import Ready, rules_for, tool_for
from prao.loop.turn import Turn
from prao.planners.model import unquoted
from prao.toolkit.meta import DIRECTING


def act(turn: Turn) -> Next:
    run = turn.run
    waiting = [pending for pending in run.batch if pending.outcome is None]
    if waiting and waiting[0].intent:
        follows = settling.settle(turn, waiting[0])
    elif waiting and run.unread and not _sees_it_through(turn, waiting[0]):
        follows = Go("reason")
    else:
        follows = _within_limits(turn, waiting) or _make(turn, waiting)
    return follows or Go("observe" if all(pending.outcome for pending in run.batch) else "act")


def _sees_it_through(turn: Turn, pending: Pending) -> bool:
    """A message does not break off children at work, nor a wait that a playbook prescribes."""
    return pending.child is not None or (pending.looked is not None and turn.run.planner != "model")


def _within_limits(turn: Turn, waiting: list[Pending]) -> Next | None:
    if why := budget.out_of_time(turn):
        return exits.at_limit(turn, why)
    new = [pending for pending in waiting if not pending.counted]
    if verdict := repetition.stuck(turn, new):
        turn.note_verdict(new[0], verdict)
        turn.run.setbacks = [verdict.why]
        course.drop_plan(turn, "you have made nearly the same call too often")
        return exits.hand_over(turn, "stuck", verdict.why)
    specs = [
        spec for pending in new if (spec := turn.definition.tools.get(pending.tool)) and spec.kind != "meta"
    ]
    if specs:
        if why := budget.before_calls(turn, "tool_calls", len(specs), paid=any(spec.usd for spec in specs)):
            return exits.at_limit(turn, why)
        turn.spend(tool_calls=len(specs))
    for pending in new:
        pending.counted = True
    repetition.mark(turn, new)
    return None


def _make(turn: Turn, waiting: list[Pending]) -> Next | None:
    """A batch is of one kind: plain reads, or the repetitions of one meta tool, or a single call."""
    ready = [call for pending in waiting if (call := _admit(turn, pending))]
    if not ready:
        return None
    if turn.definition.is_plain_read(ready[0].pending.tool):
        return reading.read(turn, ready)
    return gate.pass_through(turn, ready, directing.follow if ready[0].tool in DIRECTING.values() else None)


def _admit(turn: Turn, pending: Pending) -> Ready | None:
    """Validation, then `deny_when`: again each time that the run resumes."""
    if turn.run.planner in ("model", "learned") and (fault := permission.unknown_tool(turn, pending.tool)):
        turn.conclude(pending, "failed", error=fault)
        return None
    tool = tool_for(turn, pending.tool)
    if pending.by_model:
        pending.args = unquoted(pending.args, tool.spec.parameters)
    try:
        call = Ready(pending, tool, tool.bind(pending.args), rules_for(turn, pending))
    except InvalidInput as error:
        turn.conclude(pending, "failed", error=str(error))
        return None
    # A parameter with an alias may have been given by its own name. Guards and edits go by the alias.
    aliases = call.args.aliases
    pending.args = {aliases.get(name, name): value for name, value in pending.args.items()}
    pending.chosen = [aliases.get(name, name) for name in pending.chosen]
    if verdict := permission.denial(call.rules, call.scope(turn)):
        advice = permission.what_to_read_again(turn, [rule.deny_when for rule in call.rules])
        call.refuse(turn, replace(verdict, why=verdict.why + advice))
        return None
    return call
