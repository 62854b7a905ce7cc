"""Writing down what was sent and what came of it, in memory and in the CRM."""

import re
from datetime import timedelta
from typing import Any, Literal, get_args

from pydantic import BaseModel

from prao import ToolContext, tool
from prao.connectors.crm import Contact, open_crm
from prao.connectors.crm.records import Status
from prao.connectors.mail import Address
from prao.kit import fingerprint, shortened

from . import people
from .profile import segment_of
from .terms import Terms

Answer = Literal["interested", "not_interested", "unsubscribe", "other", "silence"]

_STATUSES: dict[str, Status] = {
    "meeting": "meeting",
    "interested": "interested",
    "not_interested": "not_interested",
    "unsubscribe": "not_interested",
}
_TASKS = {
    "interested": "Arrange a meeting with {who}: they are interested, and no invitation went out.",
    "other": "Answer the reply of {who}.",
}

keeps_a_record = tool(effect="reversible", idempotent=True, targets=["email"], timeout=180)


class Sending(BaseModel):
    """A step that was to send a mail, as `steps.ID` gives it."""

    ok: bool
    drafted: bool = False
    error: str | None = None
    result: Any = None

    @property
    def withheld(self) -> str | None:
        """After a crash the result is whatever a person gave, or nothing."""
        return self.result.get("withheld") if isinstance(self.result, dict) else None

    @property
    def went_out(self) -> bool:
        return self.ok and not self.withheld


@keeps_a_record
def log_sending(ctx: ToolContext, email: Address, approach: str, sending: Sending) -> dict[str, Any]:
    """Record a mail of the sequence, if it really went out. `outcome` is `sent`, `drafted` or `withheld`."""
    if sending.drafted:
        return {"outcome": "drafted", "why": "Nothing was sent. Set smtp_url and mail_from to connect mail."}
    if not sending.went_out:
        return {"outcome": "withheld", "why": sending.withheld or sending.error}
    terms, contact, crm = Terms.of(ctx), people.prospect(ctx, email), open_crm(ctx)
    told = _remember(ctx, contact, approach, "sent", "")
    _assert(ctx, contact, {people.LAST_CONTACTED: people.day(ctx.now), "title": contact.title})
    crm.save(contact.model_copy(update={"status": "contacted"}))
    crm.log(email, "note", told, ctx.idempotency_key)
    due = ctx.now + timedelta(seconds=terms.reply_within + terms.pause)
    return {"outcome": "sent", "follow_up_at": people.hours_of(ctx, contact).next_open(due)}


@tool(effect="read")
def read_answer(event: dict[str, Any] | None) -> dict[str, Any]:
    """What an `email.replied` event says, or with none, silence. `answer` is null if nobody has sorted it."""
    if event is None:
        return {"answer": "silence", "said": "", "message_id": None}
    data, said = event.get("data") or {}, event.get("text") or ""
    kind = data.get("kind") if data.get("kind") in get_args(Answer) else None
    id = re.search(r"[^\s<>]{1,400}@[^\s<>]{1,400}", str(data.get("message_id")), re.ASCII)
    return {"answer": kind, "said": said, "message_id": f"<{id[0]}>" if id and id[0].isascii() else None}


@keeps_a_record
def log_outcome(
    ctx: ToolContext,
    email: Address,
    approach: str,
    answer: Answer,
    said: str = "",
    meeting: str | None = None,
    invitation: Sending | None = None,
) -> dict[str, Any]:
    """End a sequence: credit the last mail's approach with the answer, and keep a refusal's objection.

    `said` is their reply, and `meeting` the start of the slot that was booked. What is left for a person to
    do becomes a task in the CRM. An `unsubscribe` holds for good.
    """
    contact, crm, said = people.prospect(ctx, email), open_crm(ctx), shortened(said.strip(), 1_000)
    outcome = "meeting" if meeting and invitation and invitation.went_out else answer
    told = _remember(ctx, contact, approach, answer, said)
    _assert(ctx, contact, {"objection": said if answer == "not_interested" else None, "meeting": meeting})
    if answer == "unsubscribe":
        people.do_not_contact(ctx).add(email)
    crm.save(contact.model_copy(update={"status": _STATUSES.get(outcome)}))
    crm.log(
        email, "note", told + (f" A meeting is booked for {meeting}." if meeting else ""), ctx.idempotency_key
    )
    if task := _TASKS.get(outcome, "").format(who=contact.described):
        crm.log(email, "task", f"{task}\n{said}".strip(), ctx.idempotency_key)
    report = {"outcome": outcome, "email": email, "who": contact.described, "approach": approach}
    return report | {
        name: told for name, told in (("said", said), ("meeting", meeting), ("task", task)) if told
    }


@keeps_a_record
def stop_contact(ctx: ToolContext, email: Address) -> dict[str, str]:
    """Never write to this address again, in any campaign or agent that shares this memory."""
    people.do_not_contact(ctx).add(email)
    return {"outcome": "stopped", "email": email}


def _remember(ctx: ToolContext, contact: Contact, approach: str, outcome: str, said: str) -> str:
    """One episode for each mail, whose outcome is replaced when the answer is known."""
    ending = "" if outcome == "sent" else f" The outcome: {outcome.replace('_', ' ')}."
    told = f"Wrote to {contact.described} with the approach {approach}.{ending}" + f' "{said}"' * bool(said)
    fields = {"email": contact.email, "account": contact.account, "campaign": contact.campaign}
    fields |= {"approach": approach, "segment": segment_of(contact)}
    id = fingerprint(ctx.run_id, approach)
    ctx.memory.record(told, subject=contact.email, outcome=outcome, fields=fields, id=id)
    return told


def _assert(ctx: ToolContext, contact: Contact, values: dict[str, str | None]) -> None:
    for predicate, value in (values | {"works_at": contact.company}).items():
        if value:
            ctx.memory.assert_fact(contact.email, predicate, value, subject=contact.email, exclusive=True)
