"""Starting a run over on today's definition, with its ledger."""

from prao.base.errors import UnknownAgent
from prao.base.values import shortened
from prao.engine import exits
from prao.engine.guards import reuse
from prao.engine.step_context import StepContext
from prao.run.calls import StoredValue
from prao.run.endings import give_back_quota
from prao.run.transitions import Go, Next

_WRITES_TOLD = 30


def start_over(context: StepContext) -> Next:
    """Call it only when no write is in doubt. The next step runs on the new definition."""
    run = context.run
    run.starts_over = False
    try:
        today = context.store.registry.latest(run.agent, strict=True)
    except UnknownAgent as error:
        return exits.fail(context, "error", f"The run cannot start over. {error}")
    _close_batch(context)
    reuse.offer(context)
    context.note("started_over", version=today.version, was=run.version)
    follows = Go("reason" if run.planner else "perceive")
    run.version, run.planner, run.flow, run.solving = today.version, None, None, None
    run.drop_plan()
    run.outcomes, run.setbacks, run.looked_up, run.draft, run.literal = {}, [], [], None, False
    run.diverged = run.diverged_since_wait = False
    run.model_tries, run.messages_read = 0, 0
    run.renew_allowance()
    run.begin_cycle()
    _tell_the_model(context)
    context.next_definition = today
    return follows


def _close_batch(context: StepContext) -> None:
    run = context.run
    give_back_quota(run, context.changes)
    for pending in run.batch:
        if pending.outcome is None and pending.child:
            child = StoredValue(value={"run_id": pending.child, "status": "running"})
            error = "The run started over before this child had ended."
            context.changes.calls[pending.number] = pending.record("failed", result=child, error=error)
        elif pending.outcome is None and (
            pending.tries or pending.absent_at
        ):  # its record may say `uncertain`
            context.changes.calls[pending.number] = pending.record("failed", error="It did not happen.")


def _tell_the_model(context: StepContext) -> None:
    """Its transcript begins afresh, since the old one holds refusals that may no longer apply."""
    run = context.run
    if run.transcript or run.calls:
        run.transcript = run.fresh_transcript()
    writes = [call.line(100) for call in context.calls() if call.effect != "read" and call.status == "done"]
    made = shortened("; ".join(writes[-_WRITES_TOLD:]), 6_000)
    run.last_plan = (
        f"This job has been started over. Do not repeat the writes that it has made: {made}" if writes else ""
    )
