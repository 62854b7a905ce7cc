"""The ways out of the loop: to a person, or to an end."""

from itertools import groupby
from typing import Any

from prao.base.durations import moment
from prao.base.values import shortened
from prao.engine import prospects
from prao.engine.step_context import StepContext
from prao.run.escalations import Escalation, Reason, actions_for
from prao.run.jobs import new_id
from prao.run.transitions import End, Escalate, Next
from prao.run.views import Failure, FailureReason, Phase

_RECOUNTED = 5


def fail(context: StepContext, reason: FailureReason, message: str, *, resume: Phase | None = None) -> End:
    return End(resume or context.claim.phase, "failed", Failure(reason=reason, message=message))


def at_limit(context: StepContext, why: str, *, resume: Phase | None = None) -> Next:
    context.note("guard", guard="budget", verdict="deny", why=why)
    if context.agent.limits.on_limit == "escalate":
        return hand_over(context, "limit", why, resume=resume or context.claim.phase)
    advice = "Raise the limit, or retry the run for one fresh allowance."
    return fail(context, "limit", f"{why} {advice}", resume=resume)


def hand_over(
    context: StepContext, reason: Reason, why: str, *, resume: Phase = "reason", reply: str | None = None
) -> Escalate:
    note = ", with a note if you can point the way" if prospects.reads_notes(context) else ""
    advice = f"Retry it{note}; finish it with a result of your own; or abort it."
    return ask(
        context,
        reason,
        f"{why} {advice}",
        resume=resume,
        answer_schema=context.agent.output_schema,
        reply=reply,
    )


def ask(
    context: StepContext, reason: Reason, need: str, *, resume: Phase = "act", **details: Any
) -> Escalate:
    run, expires = context.run, context.agent.escalation.expires
    if context.agent.escalation.reply and not run.reply:
        run.reply = details["reply"] = context.agent.escalation.reply
    # Nobody's silence can tell whether money has moved.
    in_doubt = any(pending.intent for pending in run.batch)
    escalation = Escalation(
        id=new_id().replace("-", "")[:12],
        run_id=run.id,
        agent=run.agent,
        reason=reason,
        summary=f"{_story(context)} {need}",
        need=need,
        actions=actions_for(reason),
        reads_notes=prospects.reads_notes(context),
        priority=max(run.score or 0, 0.9 if in_doubt else 0),
        created_at=moment(context.now),
        expires_at=moment(context.now + expires) if expires and not in_doubt else None,
        notify=[each.model_dump(exclude_defaults=True) for each in context.agent.escalation.notify],
        **details,
    )
    yields = reason == "approval" and context.agent.conversation
    return Escalate(resume, escalation, waiting_for=f"a person ({reason})", yields=yields)


def _story(context: StepContext) -> str:
    """What the run was asked and what it has tried, from its records alone, so that it needs no model."""
    run, signal = context.run, context.run.signal
    about = f" for {signal.subject}" if signal.subject else ""
    given = [
        f'"{" ".join(shortened(each.text, 300).split())}"'
        for each in (signal, *signal.messages[-2:])
        if each.text
    ]
    given += [shortened(signal.data, 200)] if signal.data else []
    story = f"{run.agent} took a job{about}{': ' if given else ''}{', '.join(given)}."
    calls = [call for call in context.calls(max(0, run.calls - 4 * _RECOUNTED)) if call.status != "uncertain"]
    if not calls:
        return story
    lead = "Its latest calls" if len(calls) > _RECOUNTED else "So far"
    repeats = groupby(call.line(100).rstrip(".") for call in calls[-_RECOUNTED:])
    counted = ((line, len(list(same))) for line, same in repeats)
    told = (line if times == 1 else f"{line} ({times} times)" for line, times in counted)
    return f"{story} {lead}: {'; '.join(told)}."
