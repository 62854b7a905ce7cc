"""What is known of a prospect, and whether we may write to them."""

from contextlib import suppress
from datetime import datetime, timedelta

from pydantic import ValidationError

from prao import ToolContext, ToolError
from prao.connectors.crm import Contact, open_crm
from prao.connectors.crm.tools import DO_NOT_CONTACT, is_denied
from prao.connectors.hours import Hours
from prao.connectors.mail import address_in
from prao.kit import LearnedList, validation_message

from .countries import main_zone
from .terms import Terms

LAST_CONTACTED = "last_contacted"


def job_address(ctx: ToolContext) -> str:
    """Raises ValueError."""
    return address_in(str(ctx.signal.data.get("email") or ctx.signal.subject or ctx.signal.text))


def prospect(ctx: ToolContext, email: str) -> Contact:
    """The CRM's record, under what the job says of this person. It always has a campaign."""
    described = {}
    with suppress(ValueError):
        if job_address(ctx) == email:
            described = {name: value for name, value in ctx.signal.data.items() if value not in (None, "")}
    try:
        given = Contact.model_validate(described | {"email": email, "status": None})
    except ValidationError as error:
        raise ToolError(f"Correct the prospect's data: {validation_message(error)}") from None
    contact = given.over(open_crm(ctx).contact(email))
    contact.campaign = contact.campaign or Terms.of(ctx).campaign
    return contact


def hours_of(ctx: ToolContext, contact: Contact) -> Hours:
    """In their time zone, or else their country's, or else ours."""
    for zone in filter(None, (contact.timezone, main_zone(contact.country or ""))):
        with suppress(ToolError):
            return Hours.of(ctx.settings, zone)
    return Hours.of(ctx.settings)


def do_not_contact(ctx: ToolContext) -> LearnedList:
    """Kept under no subject, so that erasing a person does not lift their unsubscribe."""
    return ctx.memory.learned(DO_NOT_CONTACT, subject=None)


def bar_to_any_mail(ctx: ToolContext, contact: Contact) -> str | None:
    if contact.opted_out or do_not_contact(ctx).match(contact.email):
        return "They have unsubscribed, or their address bounces."
    return None


def bar_to_follow_up(ctx: ToolContext, contact: Contact) -> str | None:
    answered = contact.status not in (None, "contacted")
    return bar_to_any_mail(ctx, contact) or (_answered(contact) if answered else None)


def bar_to_first_email(ctx: ToolContext, contact: Contact) -> str | None:
    """`data.again` gets past an earlier answer, and past nothing else."""
    if bar := (bar_to_any_mail if ctx.signal.data.get("again") else bar_to_follow_up)(ctx, contact):
        return bar
    if is_denied(ctx, contact.email, contact.campaign, open_crm(ctx).contact(contact.email)):
        return "Their domain is on the denylist."
    rest = timedelta(seconds=Terms.of(ctx).rest)
    for fact in ctx.memory.facts(contact.email, subject=contact.email):
        if fact.predicate == LAST_CONTACTED and ctx.now < fact.at + rest:
            return f"We wrote to them on {day(fact.at)}, and will not again before {day(fact.at + rest)}."
    return None


def _answered(contact: Contact) -> str:
    return f"They have answered already: the CRM's status is {contact.status}."


def day(moment: datetime) -> str:
    return moment.date().isoformat()
