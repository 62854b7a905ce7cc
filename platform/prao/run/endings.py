"""What follows from a run's ending or escalating, whoever brings that about."""

from typing import Any

from prao.agent.config import AgentConfig
from prao.base.values import leaves, shortened
from prao.run.calls import StoredValue
from prao.run.jobs import new_id
from prao.run.signals import MAX_CHAIN, Event, Origin
from prao.run.state import RunState
from prao.run.transitions import Changes, End, Escalate, Next, Transition
from prao.run.views import Phase

_SAID = 2_000


def transition(
    run: RunState, agent: AgentConfig, phase: Phase, follows: Next, changes: Changes, now: float
) -> Transition:
    """Leaves `run` and `changes` as they are, because the commit may ask for another choice."""
    if isinstance(follows, End | Escalate):
        run, changes = run.model_copy(), changes.copy()
    if isinstance(follows, End):
        _end(run, agent, follows, changes)
        reason = follows.failure and follows.failure.reason
        message = follows.failure.message if follows.failure else follows.why
        changes.trace.append(
            (now, phase, "ended", {"status": follows.status, "reason": reason, "message": message})
        )
    elif isinstance(follows, Escalate):
        escalation = follows.escalation
        changes.counts["escalations"] += 1
        changes.counts["escalated_runs"] += run.escalations == 0
        changes.counts[f"escalated_{escalation.reason}"] += 1
        run.asked, run.escalations = escalation.reason, run.escalations + 1
        changes.trace.append(
            (now, phase, "escalated", escalation.model_dump(include={"id", "reason", "summary"}))
        )
        facts = {"escalation_id": escalation.id, "reason": escalation.reason}
        reply = {"reply": escalation.reply} if escalation.reply else {}
        _announce(run, changes, "run.escalated", escalation.summary, facts, **reply)
    return Transition(run, follows, changes, now)


def give_back_quota(run: RunState, changes: Changes) -> None:
    """For calls that will not be made after all. One that may have happened keeps its share."""
    for pending in run.batch:
        if pending.reservation and not (pending.intent or pending.outcome):
            changes.released.append((pending.id, pending.reservation))


def _end(run: RunState, agent: AgentConfig, end: End, changes: Changes) -> None:
    run.failure, run.output, run.asked = end.failure, end.output, None
    give_back_quota(run, changes)
    if run.batch and run.batch[0].intent:
        changes.calls[run.batch[0].number] = run.batch[0].in_doubt()
    if run.planner != "undo":
        changes.counts[end.status] += 1
    if agent.conversation and run.signal.subject and run.planner != "undo" and end.status != "ignored":
        changes.said = _said(run, end.output, changes)
    facts = {"status": end.status, "reason": end.failure and end.failure.reason}
    _announce(run, changes, "run.ended", "", facts, output=(end.output or StoredValue()).value)


def _said(run: RunState, output: StoredValue | None, changes: Changes) -> list[dict[str, str]]:
    unsaid = (run.signal, *run.signal.messages)[run.messages_kept :]
    run.messages_kept += len(unsaid)
    said = [{"from": "person", "text": shortened(message.text or message.data, _SAID)} for message in unsaid]
    if run.reply:
        said.append({"from": "agent", "text": shortened(run.reply, _SAID)})
    if output:
        reply = changes.values.get(output.name or "", output.head or output.value)
        said.append({"from": "agent", "text": shortened(reply, _SAID)})
    return said


def _announce(
    run: RunState, changes: Changes, kind: str, text: str, facts: dict[str, Any], **more: Any
) -> None:
    if run.depth > MAX_CHAIN:
        return  # this is where a circle of agents stops
    facts = facts | {"run_id": run.id, "agent": run.agent}
    subject = run.signal.subject
    vouched = [*leaves(facts), *([subject] if subject and subject in run.signal.trusted_values() else [])]
    origin = Origin(
        depth=run.depth + 1,
        untrusted=run.tainted,
        by_model=run.model_had_a_hand,
        vouched=vouched if run.tainted else [],
    )
    event = Event(
        id=new_id(), type=kind, source=run.agent, text=text, data=facts | more, subject=subject, origin=origin
    )
    changes.events.append(event)
