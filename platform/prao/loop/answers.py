"""What a person's answer, or the lack of one, does to a run."""

from dataclasses import replace
from typing import Any

from prao.domain.calls import Approval, Pending
from prao.domain.escalations import EXPIRED, Resolution
from prao.domain.jobs import job_for, new_id
from prao.domain.signals import Signal
from prao.domain.transitions import End, Next
from prao.domain.values import as_json, leaves, shortened
from prao.guards import replay
from prao.loop import course, exits, settling
from prao.loop.turn import Turn

_GUIDANCE_KEPT = 5


def take(turn: Turn, answer: Resolution) -> Next | None:
    """With None, the step goes on in the phase in which the run stopped."""
    run, who = turn.run, answer.by or "a person"
    waiting = [pending for pending in run.batch if pending.outcome is None]
    if run.asked == "approval":  # earlier repetitions of a meta tool may have passed, and not yet been made
        waiting = [pending for pending in waiting if pending.approval and not pending.approval.by]
    stated = answer.model_dump(include={"action", "by", "note", "args", "value"})
    turn.note("retried" if run.failure else "resolved", reason=run.asked, **stated)
    if answer.note and answer.action in ("retry", "reject", "approve", "answer"):
        run.guidance = [*run.guidance, shortened(answer.note, 4_000)][-_GUIDANCE_KEPT:]
    run.corrected |= (
        bool(answer.args) or answer.action == "reject" or (answer.action == "retry" and bool(answer.note))
    )
    noted = f": {answer.note}" if answer.note else "."

    match answer.action:
        case "abort":
            return exits.fail(turn, "aborted", f"Aborted by {who}{noted}")
        case "finish":
            _pass_on_unread(turn)
            return End(
                turn.claim.phase,
                "succeeded",
                output=turn.keep("output", answer.value),
                why=f"Finished by {who}.",
            )
        case "retry":
            _try_again(turn, guided=bool(answer.note))
        case "approve":
            pending, edits = waiting[0], answer.args or {}
            assert pending.approval
            shown = pending.approval
            _record_edit(turn, pending, shown.args, edits, who)
            pending.args = pending.args | edits
            pending.approval = Approval(args=shown.args | edits, over_quota=shown.over_quota, by=who)
        case "reject":
            assert waiting[0].approval
            replay.mark_corrected(turn, waiting[0].tool, [waiting[0].approval.args], f"{who} rejected it")
            turn.conclude(waiting[0], "denied", error=f"Rejected by {who}{noted}")
        case "answer":
            gathered = waiting[0].tool == "judge" and waiting[0].item is not None
            for pending, value in zip(waiting, answer.value if gathered else [answer.value], strict=False):
                turn.conclude(pending, "done", value, vouched=list(leaves(value)))
        case "happened":
            settling.it_happened(turn, waiting[0], answer.value)
        case "did_not_happen":
            waiting[0].intent, waiting[0].tries, waiting[0].absent_at = None, 0, answer.at.timestamp()
        case _:
            assert answer.action == EXPIRED
            if turn.agent.escalation.on_expire == "fail" or run.asked not in ("approval", "question"):
                return exits.fail(turn, "expired", f"Nobody answered its escalation ({run.asked}) in time.")
            for pending in waiting if run.asked == "question" else waiting[:1]:
                turn.conclude(
                    pending, "denied", error="Rejected, because the request expired with no answer."
                )
    return None


def _record_edit(
    turn: Turn, pending: Pending, shown: dict[str, Any], edits: dict[str, Any], who: str
) -> None:
    def brief(value: Any) -> str:
        return shortened(as_json(value), 200)

    changed = [
        f"{name} from {brief(shown.get(name))} to {brief(value)}"
        for name, value in edits.items()
        if value != shown.get(name)
    ]
    if changed:
        did = f"{who} changed {' and '.join(changed)}"
        pending.edit = f"Before approving it, {did}. That is their decision: do not make up the difference."
        replay.mark_corrected(turn, pending.tool, [shown, shown | edits], did)


def _pass_on_unread(turn: Turn) -> None:
    """The person has not seen what came meanwhile, so it begins the subject's next run."""
    run = turn.run
    unread = run.signal.messages[run.messages_read :]
    for number, message in enumerate(unread):
        signal = Signal(**dict(run.signal) | dict(message) | {"messages": []})
        job = job_for(turn.definition, signal, run.tenant, id=new_id(run.id, "unread", str(number)))
        turn.changes.children.append(replace(job, carried=list(leaves(message.data.get("files")))))
    run.signal = run.signal.model_copy(update={"messages": run.signal.messages[: run.messages_read]})


def _try_again(turn: Turn, *, guided: bool) -> None:
    run, playbook = turn.run, turn.agent.playbook
    if run.failure or run.asked == "limit":
        run.renew_allowance()
    run.failure = None
    run.begin_cycle()
    # Guidance is words, which only a model can follow.
    written = run.planner == "learned" or (
        run.planner == "playbook" and playbook and playbook.on_divergence == "model"
    )
    if guided and run.diverged and written and turn.model:
        course.give_to_model(turn)
