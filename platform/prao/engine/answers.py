"""What a person's answer, or the lack of one, does to a run."""

from dataclasses import replace

from prao.base.values import leaves, shortened
from prao.engine import exits, replanning
from prao.engine.step_context import StepContext
from prao.engine.writes import approvals, doubts, states
from prao.run.escalations import EXPIRED, Resolution
from prao.run.jobs import job_for, new_id
from prao.run.signals import Signal
from prao.run.transitions import End, Next

_GUIDANCE_KEPT = 5


def take(context: StepContext, answer: Resolution) -> Next | None:
    """With None, the step goes on in the phase in which the run stopped."""
    run, who = context.run, answer.by or "a person"
    waiting = [pending for pending in run.batch if pending.outcome is None]
    if run.asked == "approval":  # earlier repetitions of a meta tool may have passed, and not yet been made
        waiting = [each for each in waiting if isinstance(states.state_of(each), states.AwaitingApproval)]
    stated = answer.model_dump(include={"action", "by", "note", "args", "value"}) | {
        "others": answer.others or None
    }
    context.note("retried" if run.failure or answer.latest else "resolved", reason=run.asked, **stated)
    if answer.note and answer.action in ("retry", "reject", "approve", "answer"):
        run.guidance = [*run.guidance, shortened(answer.note, 4_000)][-_GUIDANCE_KEPT:]
    run.corrected |= (
        bool(answer.args) or answer.action == "reject" or (answer.action == "retry" and bool(answer.note))
    )
    noted = f": {answer.note}" if answer.note else "."

    match answer.action:
        case "abort":
            return exits.fail(context, "aborted", f"Aborted by {who}{noted}")
        case "finish":
            _pass_on_unread(context)
            return End(
                context.claim.phase,
                "succeeded",
                output=context.store_value("output", answer.value),
                why=f"Finished by {who}.",
            )
        case "retry":
            run.starts_over |= answer.latest or run.asked == "changed"
            _try_again(context, guided=bool(answer.note))
        case "approve":
            approvals.approve(context, waiting[0], [*answer.others, who], answer.args or {})
        case "reject":
            approvals.reject(context, waiting[0], who, answer.note)
        case "answer":
            gathered = waiting[0].tool == "judge" and waiting[0].item is not None
            for pending, value in zip(waiting, answer.value if gathered else [answer.value], strict=False):
                context.record_outcome(pending, "done", value, vouched=list(leaves(value)))
        case "happened":
            doubts.it_happened(context, waiting[0], answer.value)
        case "did_not_happen":
            states.rule_out(waiting[0], by_person_at=answer.at.timestamp())
        case _:
            assert answer.action == EXPIRED
            if context.agent.escalation.on_expire == "fail" or run.asked not in ("approval", "question"):
                return exits.fail(
                    context, "expired", f"Nobody answered its escalation ({run.asked}) in time."
                )
            for pending in waiting if run.asked == "question" else waiting[:1]:
                context.record_outcome(
                    pending, "denied", error="Rejected, because the request expired with no answer."
                )
    return None


def _pass_on_unread(context: StepContext) -> None:
    """The person has not seen what came meanwhile, so it begins the subject's next run."""
    run = context.run
    unread = run.signal.messages[run.messages_read :]
    for number, message in enumerate(unread):
        signal = Signal(**dict(run.signal) | dict(message) | {"messages": []})
        job = job_for(context.definition, signal, run.tenant, id=new_id(run.id, "unread", str(number)))
        context.changes.children.append(replace(job, carried=list(leaves(message.data.get("files")))))
    run.signal = run.signal.model_copy(update={"messages": run.signal.messages[: run.messages_read]})


def _try_again(context: StepContext, *, guided: bool) -> None:
    run, playbook = context.run, context.agent.playbook
    if run.failure or run.asked == "limit":
        run.renew_allowance()
    run.failure = None
    run.begin_cycle()
    # Guidance is words, which only a model can follow.
    written = run.planner == "learned" or (
        run.planner == "playbook" and playbook and playbook.on_divergence == "model"
    )
    if guided and run.diverged and written and context.model:
        replanning.give_to_model(context)
