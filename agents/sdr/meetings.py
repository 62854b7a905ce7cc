"""Booking a meeting at a time that suits both sides."""

import math
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from prao import ToolContext, tool
from prao.connectors.calendar import Calendar, Entry
from prao.connectors.crm import Contact
from prao.connectors.hours import Hours
from prao.connectors.mail import Address, sender
from prao.kit import fingerprint

from . import people
from .sending import Subject, mails_a_prospect, send_in_thread
from .terms import Terms

_HORIZON = timedelta(days=21)
_HALF_HOUR = 1_800


@tool(effect="reversible", idempotent=True, targets=["email"], requires=["calendar_url"], timeout=180)
def book_meeting(ctx: ToolContext, email: Address) -> dict[str, Any]:
    """Take the first free slot in our calendar that is within both sides' business hours. Tells nobody.

    `start` is null if there is none in the next three weeks. Follow with send_invitation.
    """
    terms, contact, calendar = Terms.of(ctx), people.prospect(ctx, email), Calendar(ctx.settings)
    ours, theirs = Hours.of(ctx.settings), people.hours_of(ctx, contact)
    earliest = ctx.now + timedelta(seconds=terms.meeting_notice)
    entries = calendar.between(ctx.now, earliest + _HORIZON + timedelta(days=1))
    if booked := next((entry for entry in entries if entry.uid == _uid(ctx, email)), None):
        return {"start": calendar.moment(booked.start).astimezone(theirs.zone).isoformat()}
    busy = [(calendar.moment(entry.start), calendar.moment(entry.end)) for entry in entries if entry.busy]
    for start, end in _slots(earliest, terms.meeting_minutes):
        free = not any(begins < end and start < ends for begins, ends in busy)
        suits = free and ours.cover(start, end) and theirs.cover(start, end)
        if suits and calendar.add(_meeting(ctx, contact, start), _slot_name(start)):
            return {"start": start.astimezone(theirs.zone).isoformat()}
    return {"start": None}


@book_meeting.undo
def _release_slot(ctx: ToolContext, email: str, result: dict[str, Any]) -> None:
    if result["start"]:
        Calendar(ctx.settings).remove(_slot_name(datetime.fromisoformat(result["start"])))


@mails_a_prospect
def send_invitation(
    ctx: ToolContext,
    to: Address,
    subject: Subject,
    start: AwareDatetime,
    answering: Annotated[str, Field(max_length=900)] | None = None,
) -> dict[str, str]:
    """Invite a prospect to the slot that book_meeting took. Cannot be undone.

    `answering` is the Message-ID of their reply. Returns `withheld` if they have unsubscribed.
    """
    contact = people.prospect(ctx, to)
    if bar := people.bar_to_any_mail(ctx, contact):
        return {"withheld": bar}
    local, terms = start.astimezone(people.hours_of(ctx, contact).zone), Terms.of(ctx)
    lines = [
        f"Thank you for your reply. I have held {local:%A} {local.day} {local:%B at %H:%M %Z} for us, for "
        f"{terms.meeting_minutes} minutes. If another time suits you better, just say so.",
        terms.meeting_place,
        sender(ctx.settings)[0],
    ]
    text, invitation = (
        "\n\n".join(filter(None, lines)),
        _meeting(ctx, contact, start).as_ical(invitation=True),
    )
    return send_in_thread(
        ctx, contact, "invitation", subject, text, answering=answering, invitation=invitation
    )


def _slots(earliest: datetime, minutes: int) -> Iterator[tuple[datetime, datetime]]:
    """On a fixed grid, so that two runs that want overlapping times ask for the same slot."""
    step = math.ceil(minutes * 60 / _HALF_HOUR) * _HALF_HOUR
    first = math.ceil(earliest.timestamp() / step) * step
    for second in range(first, first + int(_HORIZON.total_seconds()), step):
        start = datetime.fromtimestamp(second, UTC)
        yield start, start + timedelta(minutes=minutes)


def _slot_name(start: datetime) -> str:
    """The server lets only one run create an entry of this name."""
    return f"prao-{start.astimezone(UTC):%Y%m%dT%H%M}"


def _uid(ctx: ToolContext, email: str) -> str:
    return fingerprint(ctx.run_id, email)


def _meeting(ctx: ToolContext, contact: Contact, start: datetime) -> Entry:
    terms = Terms.of(ctx)
    name, organizer = sender(ctx.settings) if ctx.settings.get("mail_from") else ("", None)
    return Entry(
        uid=_uid(ctx, contact.email),
        title=" and ".join(filter(None, [contact.described, name])),
        start=start,
        end=start + timedelta(minutes=terms.meeting_minutes),
        notes=terms.meeting_place,
        attendees=[contact.email],
        organizer=organizer,
    )
