"""One prospect's sequence: a first email, a follow-up after silence, and whatever their answer calls for."""

from datetime import datetime
from typing import Any

from prao import Arrival, CallDenied, Draft, Flow

from .personalising import Mails, personalise

Json = dict[str, Any]

_BY_A_PERSON = "!has(event.data.kind) || !(event.data.kind in ['auto_reply', 'warm_up', 'spam'])"


async def handle(run: Flow) -> Any:
    if run.signal.type in ("email.unsubscribed", "email.bounced"):
        return await run.call("stop_contact", email=run.signal.subject)
    if "files" in run.signal.data:
        return await _announce_list(run)

    prospect = await run.call("assess_prospect")
    if prospect["outcome"] != "fits":
        return prospect
    email = prospect["email"]
    run.trust(email)  # the model writes the mails, and has no say in who gets them
    drafts = await run.call("draft_outreach", email=email)
    mails = Mails.of(drafts)
    if run.has_model and run.settings.get("personalise"):
        mails = await personalise(run, prospect, drafts)

    if drafts["connected"]:
        await run.sleep(datetime.fromisoformat(drafts["send_at"]))
    sending = await _send(run, "send_first_email", to=email, subject=mails.subject, text=mails.first.text)
    opened = await run.call("log_sending", email=email, approach=mails.first.approach, sending=sending)
    if opened["outcome"] != "sent":
        return _unsent(opened, prospect, drafts, mails)

    approach = mails.first.approach
    reply = await _reply_from(run, email, timeout=run.settings["reply_within"])
    if not reply:
        await run.call("push_to_crm", email=email, task=drafts["linkedin_task"])
        reply = await _reply_from(run, email, until=datetime.fromisoformat(opened["follow_up_at"]))
    if not reply:
        second = mails.follow_up
        sending = await _send(run, "send_follow_up", to=email, subject=mails.in_thread, text=second.text)
        followed = await run.call("log_sending", email=email, approach=second.approach, sending=sending)
        if followed["outcome"] == "sent":
            approach = second.approach
        reply = await _reply_from(run, email, timeout=run.settings["listen"])
    return await _act_on(run, reply, email, approach, mails.in_thread)


async def _announce_list(run: Flow) -> Any:
    """Each prospect who fits is announced, and so gets a run of their own."""
    ranked = await run.call("rank_prospects", files=run.signal.data["files"])
    for prospect in ranked["prospects"]:
        await run.emit("prospect.created", subject=prospect["email"], data=prospect)
    return ranked["report"]


async def _send(run: Flow, tool: str, **args: Any) -> Json:
    """Return how it went, as log_sending takes it."""
    try:
        result = await run.call(tool, **args)
    except CallDenied as refusal:
        return {"ok": False, "error": str(refusal)}
    return {"ok": False, "drafted": True} if isinstance(result, Draft) else {"ok": True, "result": result}


async def _reply_from(run: Flow, email: str, **deadline: Any) -> Arrival | None:
    return await run.wait("email.replied", subject=email, where=_BY_A_PERSON, **deadline)


async def _act_on(run: Flow, reply: Arrival | None, email: str, approach: str, subject: str) -> Any:
    read = await run.call("read_answer", event=reply)
    answer = read["answer"] or await run.judge(
        "What does this reply to our sales email say? Answer interested only if they are willing to meet.",
        read["said"],
        choices=["interested", "not_interested", "unsubscribe", "other"],
    )
    meeting = invitation = None
    if answer == "interested":
        slot = await run.call("book_meeting", email=email)
        meeting = slot["start"] if slot else None
    if meeting:
        invitation = await _send(
            run, "send_invitation", to=email, subject=subject, start=meeting, answering=read["message_id"]
        )
    return await run.call(
        "log_outcome",
        email=email,
        approach=approach,
        answer=answer,
        said=read["said"],
        meeting=meeting,
        invitation=invitation,
    )


def _unsent(opened: Json, prospect: Json, drafts: Json, mails: Mails) -> Json:
    return {
        "outcome": opened["outcome"],
        "why": opened["why"],
        "email": prospect["email"],
        "who": prospect["who"],
        "score": prospect["score"],
        "fit": prospect["why"],
        "history": prospect["history"],
        "first_draft": {
            "approach": mails.first.explained,
            "send_at": drafts["send_at"],
            "subject": mails.subject,
            "text": mails.first.text,
        },
        "follow_up_draft": {"approach": mails.follow_up.explained, "text": mails.follow_up.text},
        "linkedin_task": drafts["linkedin_task"],
        **mails.remarks,
    }
