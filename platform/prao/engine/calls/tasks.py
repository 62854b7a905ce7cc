"""Waiting, with no thread, for a task that the user's own Celery workers run."""

from prao.base.durations import format_duration
from prao.base.results import normalised
from prao.engine.calls.invocation import Unknown, ValidCall, idempotency_key, result_of
from prao.engine.step_context import StepContext
from prao.run.calls import ToolResult
from prao.run.transitions import Sleep
from prao.store.runs.ledger import failure_name, read_result

_GRACE = 2
"""For the clock of the user's worker, which judges whether the task has expired."""
_POLL_EVERY = (0.2, 10)


def sleep(context: StepContext, call: ValidCall, sent_at: float) -> Sleep:
    pending, task_id = call.pending, idempotency_key(context, call.pending)
    waiting_for = f"the result of {pending.tool} (Celery task {task_id})"
    if pending.until is None:
        context.note("waiting", call=pending.id, waiting_for=waiting_for)
    until = pending.until = sent_at + call.tool.options.timeout + _GRACE
    if context.services.toolbox.polls_tasks():
        soonest, latest = _POLL_EVERY
        until = min(until, context.now + min(latest, max(soonest, (context.now - sent_at) / 4)))
    return Sleep(
        "act", until, effects=(pending.id, failure_name(pending.id, task_id)), waiting_for=waiting_for
    )


def collect(context: StepContext, call: ValidCall, sent_at: float) -> ToolResult | Unknown | Sleep:
    """What has come of a task that was sent, or may have been."""
    pending, task_id, timeout = (
        call.pending,
        idempotency_key(context, call.pending),
        call.tool.options.timeout,
    )
    connection, key = context.store.connection, context.claim.lease.key
    overdue = context.now >= sent_at + timeout + _GRACE
    result = read_result(connection, key, pending.id)
    if result:
        return result
    failed = read_result(connection, key, failure_name(pending.id, task_id))
    toolbox = context.services.toolbox
    ending = toolbox.task_ending(task_id) if failed or overdue or toolbox.polls_tasks() else None
    if ending and ending.error is None:
        return result_of(
            normalised(ending.value), pending.tool, pending.intent is not None, context.settings.mask
        )
    if ending or failed:
        why = context.settings.mask(str(ending.error) if ending else "its worker's log says why")
        return Unknown(f"the Celery task {task_id} failed: {why}", ended=True)
    if overdue:
        why = (
            f"the Celery task {task_id} gave no result within {format_duration(timeout)}, and can no longer "
            "start"
        )
        return Unknown(why, ended=False)
    return sleep(context, call, sent_at)
