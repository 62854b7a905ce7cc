"""The mails of a sequence. Each checks again as it sends, since an approval may have taken days."""

from typing import Annotated, Literal
from urllib.parse import quote

from pydantic import Field

from prao import RetryLater, ToolContext, tool
from prao.connectors.crm import Contact
from prao.connectors.mail import CONNECTION, Address, message_id, send_mail, sender
from prao.kit import fingerprint

from . import people
from .terms import Terms

Touch = Literal["first", "follow_up", "invitation"]
Subject = Annotated[str, Field(pattern=r"\S", max_length=300)]
Text = Annotated[str, Field(pattern=r"\S", max_length=20_000)]

# A wait for business hours comes in days, and each day uses a retry.
mails_a_prospect = tool(effect="irreversible", targets=["to"], requires=CONNECTION, timeout=180, retries=15)


@mails_a_prospect
def send_first_email(ctx: ToolContext, to: Address, subject: Subject, text: Text) -> dict[str, str]:
    """Open a sequence, in the prospect's business hours. Cannot be undone.

    Returns `withheld`, and sends nothing, if they have unsubscribed, answered, or had mail from us lately.
    """
    contact = people.prospect(ctx, to)
    if bar := people.bar_to_first_email(ctx, contact):
        return {"withheld": bar}
    _keep_to_their_hours(ctx, contact)
    return send_in_thread(ctx, contact, "first", subject, text)


@mails_a_prospect
def send_follow_up(ctx: ToolContext, to: Address, subject: Subject, text: Text) -> dict[str, str]:
    """Follow this job's first email up in its thread, in the prospect's business hours. Cannot be undone.

    Returns `withheld`, and sends nothing, if they have unsubscribed or answered.
    """
    contact = people.prospect(ctx, to)
    if bar := people.bar_to_follow_up(ctx, contact):
        return {"withheld": bar}
    _keep_to_their_hours(ctx, contact)
    return send_in_thread(ctx, contact, "follow_up", subject, text)


def _keep_to_their_hours(ctx: ToolContext, contact: Contact) -> None:
    opening = people.hours_of(ctx, contact).next_open(ctx.now)
    if opening > ctx.now:
        why = f"It is outside the business hours of {contact.email} until {opening:%a %H:%M %Z}."
        raise RetryLater(why, after=(opening - ctx.now).total_seconds())


def send_in_thread(
    ctx: ToolContext,
    contact: Contact,
    touch: Touch,
    subject: str,
    text: str,
    *,
    answering: str | None = None,
    invitation: bytes | None = None,
) -> dict[str, str]:
    terms = Terms.of(ctx)
    ways_out = [f"<mailto:{quote(sender(ctx.settings)[1], safe='@')}?subject=unsubscribe>"]
    headers = {}
    if terms.unsubscribe_url:
        ways_out.insert(0, f"<{terms.unsubscribe_url.replace('{email}', quote(contact.email, safe=''))}>")
        headers["List-Unsubscribe-Post"] = "List-Unsubscribe=One-Click"
    headers["List-Unsubscribe"] = ", ".join(ways_out)
    # A server may replace the Message-ID. Ours is in References too, from where replies copy it.
    thread, id_file = (
        [message_id(ctx.settings, _key(ctx, contact, "first"))],
        f"first-mail-{fingerprint(contact.email)[:8]}.txt",
    )
    if touch != "first":
        thread += filter(None, [ctx.stored_files().get(id_file, b"").decode(), answering])
        headers["In-Reply-To"] = thread[-1]
    headers["References"] = " ".join(thread)
    footer = "\n".join(filter(None, ['To hear no more from us, reply "unsubscribe".', terms.postal_address]))
    key, body = _key(ctx, contact, touch), f"{text}\n\n-- \n{footer}"
    sent = send_mail(
        ctx.settings,
        contact.email,
        subject,
        body,
        key=key,
        headers=headers,
        invitation=invitation,
        data_folder=ctx.data_folder,
    )
    if touch == "first" and sent != thread[0]:
        ctx.attach(id_file, sent)
    return {"to": contact.email, "message_id": sent}


def _key(ctx: ToolContext, contact: Contact, touch: Touch) -> str:
    """It follows from the run, so that a thread holds even if a crash has lost the first mail's result.

    A reply quotes it, and so names its campaign.
    """
    campaign = quote((contact.campaign or "")[:60], safe="").replace(".", "%2E").replace("~", "%7E")
    return f"{fingerprint(ctx.run_id, contact.email, touch)}.{campaign}"
