"""`solve`: a bounded model loop as one step of a playbook. Its calls are ordinary steps of the run."""

from typing import Any

from prao.base.errors import ToolError, suggest
from prao.engine.guards import reuse
from prao.engine.step_context import StepContext
from prao.run.calls import Pending
from prao.run.directives import Solve
from prao.run.endings import give_back_quota
from prao.run.meta_tools import FOR_PLAYBOOKS
from prao.run.state import Outer, Solving
from prao.run.transcript import Transcript
from prao.run.transitions import Go


def tools_for(context: StepContext, pending: Pending, asked: Solve) -> list[str]:
    """Raises ToolError."""
    if pending.by_model:
        raise ToolError("solve is for playbooks. Call the tools yourself.")
    listed = context.definition.tools
    if asked.tools is None:
        return [name for name, spec in listed.items() if spec.effect == "read" and spec.kind != "meta"]
    for name in asked.tools:
        if name not in listed and (name not in FOR_PLAYBOOKS or name == "solve"):
            raise ToolError(f'The agent lists no tool "{name}" for solve to use. {suggest(name, listed)}')
    return asked.tools


def begin(context: StepContext, pending: Pending, asked: Solve, tools: list[str]) -> Go:
    run = context.run
    context.changes.values[f"solve.{pending.id}"] = pending.args
    run.solving = Solving(
        call=pending.model_copy(update={"args": {}}),
        tools=tools,
        model_calls=asked.model_calls,
        tool_calls=asked.tool_calls,
        writes=run.writes,
        outer=Outer(**{name: getattr(run, name) for name in Outer.model_fields}),
    )
    context.note("solving", call=pending.id, goal=asked.goal[:300], tools=tools)
    run.transcript = run.fresh_transcript(with_calls=asked.input is None)
    run.planner, run.setbacks, run.last_plan = "model", [], ""
    run.drop_plan()
    run.begin_cycle()
    return Go("reason")


def succeed(context: StepContext, output: Any) -> Go:
    pending = _end(context)
    context.record_outcome(pending, "done", output, from_model=True)
    return Go("observe")


def fail(context: StepContext, why: str) -> Go:
    context.record_outcome(abandon(context), "failed", error=why, from_model=True)
    return Go("observe")


def abandon(context: StepContext) -> Pending:
    """The playbook knows nothing of the writes that the model made, so they are guarded from here on."""
    pending = _end(context)
    reuse.offer(context, after=pending.number)
    return pending


def _end(context: StepContext) -> Pending:
    run = context.run
    assert run.solving
    solving, pending = run.solving, run.solving.call.model_copy(update={"args": context.solve_arguments()})
    give_back_quota(run, context.changes)
    entries = run.fresh_transcript().stored
    for name, value in solving.outer:
        setattr(run, name, value)
    # A playbook's own transcript has not begun. If it ever does, its entries follow those of this solve.
    run.transcript = (run.transcript or Transcript()).model_copy(update={"stored": entries, "first": entries})
    pending.wrote = run.writes > solving.writes
    run.solving, run.batch, run.diverged, run.reasoning, run.last_plan = None, [pending], False, "", ""
    return pending
