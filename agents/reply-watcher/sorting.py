"""From an arrival to a message that is either settled or waits for judgement."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from urllib.parse import unquote

from pydantic import TypeAdapter, ValidationError

from prao import ToolContext, ToolError, Unavailable
from prao.kit import Config

from . import bounces
from .arrivals import Arrival, Haul
from .contacts import Contacts
from .denylist import Denylist
from .mime import Mail
from .records import Event, Message, Thread
from .rules import Ruling, rule_on

_MESSAGE_ID = re.compile(r"<[^<>\s]{1,500}>")
_OF_A_CAMPAIGN = re.compile(r"<[\w-]+\.([\w.%-]{1,200})@([\w.-]+)>")
_MADE_BY_A_PROGRAM = re.compile(r"[\d.]+|[\da-f.-]{8,}|.*\d{9}.*|.*javamail.*", re.IGNORECASE)
_LONGEST_TEXT, _ALL_TEXT = 20_000, 1_200_000


class Campaign(Config):
    region: str | None = None


class Sorter:
    def __init__(self, ctx: ToolContext) -> None:
        self._ctx, self._contacts = ctx, Contacts(ctx)
        self._denylist = Denylist(ctx, self._contacts)
        try:
            self._campaigns = TypeAdapter(dict[str, Campaign]).validate_python(
                ctx.settings.get("campaigns") or {}
            )
        except ValidationError:
            raise ToolError("Set `campaigns` to a map by name, such as {spring: {region: EMEA}}.") from None

    def sort(self, haul: Haul) -> list[Message]:
        """A message that cannot be read is added to the haul's problems."""
        messages: list[Message] = []
        for arrival in haul.arrivals:
            try:
                message = self._message(arrival, len(messages))
            except Unavailable:
                raise
            except Exception as error:  # or one message would stop every later poll
                where = arrival.file or f"{arrival.mailbox}, at {arrival.at}"
                haul.problems.append(f"A message in {where} is broken ({error}). Open it in a mail program.")
                continue
            message.text = message.text[: min(_LONGEST_TEXT, _ALL_TEXT // len(haul.arrivals))]
            messages.append(message)
        haul.problems += self._contacts.problems
        return messages

    def _message(self, arrival: Arrival, place: int) -> Message:
        mail, ruling = arrival.mail, rule_on(arrival.mail)
        thread = self._thread(arrival, ruling)
        message = Message(
            id=arrival.identity,
            place=place,
            file=arrival.file,
            sender=mail.sender,
            subject=mail.subject[:300],
            text=ruling.text,
            at=arrival.at or _written_at(mail, self._ctx.now),
            thread=thread,
            region=self._campaigns.get(thread.campaign or "", Campaign()).region,
            kind="unclassified" if ruling.kind in ("reply", "receipt") else ruling.kind,
            recipient=ruling.recipient,
            hard=any(failure.hard for failure in ruling.failures) if ruling.failures else None,
            events=_events(ruling, mail.sender),
            forged="dmarc=fail" in mail.header("Authentication-Results").lower(),
        )
        if ruling.kind == "reply" and self._denylist.skips(message):
            message.kind = "spam"
        message.needs_judgement = ruling.kind == "reply" and message.kind == "unclassified"
        return message

    def _thread(self, arrival: Arrival, ruling: Ruling) -> Thread:
        mail = arrival.mail
        answered = _ids(mail.header("In-Reply-To")) + _ids(mail.header("References"))[::-1]
        if ruling.kind in ("bounce", "complaint"):
            returned = mail.enclosed and mail.enclosed.header("Message-ID")
            answered = _ids(returned or bounces.field(mail.body, "Message-ID")) + answered
        own = [*filter(None, [arrival.mailbox]), *mail.addresses("Delivered-To"), *mail.addresses("To")]
        named = (self._campaign_in(id, {address.rpartition("@")[2] for address in own}) for id in answered)
        campaign = next(filter(None, named), None) or self._contacts.campaign_of(
            ruling.recipient or mail.sender
        )
        return Thread(
            campaign=campaign or arrival.campaign,
            mailbox=next(iter(own), None),
            message_id=next(iter(_ids(mail.header("Message-ID"))), None),
            in_reply_to=next(iter(answered), None),
        )

    def _campaign_in(self, message_id: str, own_domains: set[str]) -> str | None:
        """What we send is `<KEY.CAMPAIGN@domain>`. Other programs put dots in theirs too."""
        if not (found := _OF_A_CAMPAIGN.fullmatch(message_id)):
            return None
        name = unquote(found[1])
        likely = (
            found[2].lower() in own_domains and name.isprintable() and not _MADE_BY_A_PROGRAM.fullmatch(name)
        )
        return name if likely or name in self._campaigns else None


def _ids(header: str) -> list[str]:
    return _MESSAGE_ID.findall(header)


def _written_at(mail: Mail, now: datetime) -> datetime:
    with suppress(ValueError, OverflowError):
        written = parsedate_to_datetime(mail.header("Date"))
        return min(now, written.replace(tzinfo=written.tzinfo or UTC).astimezone(UTC))
    return now


def _events(ruling: Ruling, sender: str | None) -> list[Event]:
    """A soft bounce is no event: it must not end contact."""
    dead = dict.fromkeys(each.recipient for each in ruling.failures if each.hard)
    objector = sender if ruling.kind == "unsubscribe" else ruling.recipient if ruling.objects else None
    events = [Event(type="email.bounced", subject=address) for address in dead if address]
    return events + ([Event(type="email.unsubscribed", subject=objector)] if objector else [])
