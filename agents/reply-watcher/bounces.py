"""Whom a notice of failure is about, and whether that address is dead (RFC 3463 and 3464)."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from . import wording
from .mime import ADDRESS, Mail

_STATUS = re.compile(r"(?<![\d.])[45]\.\d\.\d{1,3}(?!\.?\d)")
_DEAD = {"5.1.1", "5.1.2", "5.1.3", "5.1.6", "5.1.10"}
_NOT_THE_ADDRESS = re.compile(r"4\.|5\.(1\.[78]|2\.[23]|3\.4|6\.)")
_OF_OTHERS = re.compile(
    r"((?<!ed )from|sender|reply-to|message-id|contact|references)\W{0,4}$", re.IGNORECASE
)
_ECHOED_HEADER = re.compile(r"^[ \t]*(to|cc|subject):.*", re.IGNORECASE | re.MULTILINE)
_OPENS_AN_ENTRY = re.compile(r"[\W\d]*|.*(:|\b(to|user|recipient|for))\W*", re.IGNORECASE)
_LONGEST_NOTICE, _MOST_RECIPIENTS = 20_000, 100


@dataclass(frozen=True)
class Failure:
    recipient: str | None
    hard: bool
    """The address is dead. A refusal for good, over spam or a full mailbox, is not hard."""
    reason: str


def failures_in(mail: Mail) -> list[Failure]:
    """Empty if the report is of success. For mail that is known to come from a mail system."""
    notice = notice_of(mail)
    if event := amazon_ses_event(mail):
        listed = listed_by_amazon_ses(event, "bounce", "bouncedRecipients")
        return [_from_words(address, said, "") for address, said in listed]
    blocks = _recipient_blocks(mail.report("delivery-status") or mail.body[:_LONGEST_NOTICE])
    failed = [
        block for block in blocks if not re.match("deliver|relayed|expanded", field(block, "Action").lower())
    ]
    if blocks and not failed:
        return []
    found = [_from_block(block, notice, mail.addresses("To")) for block in failed]
    if any(failure.recipient for failure in found):
        return found
    recipients = (mail.addresses("X-Failed-Recipients") or _named_in(notice, mail))[:_MOST_RECIPIENTS]
    if len(recipients) > 1:
        return [_from_words(one, _passage(notice, one, recipients), notice) for one in recipients]
    return [_from_words(next(iter(recipients), None), notice, notice)]


def notice_of(mail: Mail) -> str:
    """What the server says, without the message that it returns."""
    body = mail.body[:_LONGEST_NOTICE]
    returned = wording.RETURNED_MESSAGE.search(body, 1)
    return body[: returned.start()] if returned else body


def field(block: str, name: str) -> str:
    found = re.search(rf"^{name} ?:(.*(\n[ \t].*)*)", block, re.IGNORECASE | re.MULTILINE)
    return " ".join(found[1].split()) if found else ""


def address_in(text: str) -> str | None:
    found = ADDRESS.search(text)
    # X.400 gateways write SMTP=ann@acme.com.
    return found[0].lower().removeprefix("smtp=") if found else None


def _recipient_blocks(report: str) -> list[str]:
    """Not all servers leave the empty line between recipients, or keep the fields in order."""
    blocks = []
    for block in re.split(r"\n\s*\n", report):
        several = len(re.findall(r"(?im)^final-recipient", block)) > 1
        blocks += re.split(r"(?im)^(?=final-recipient)", block) if several else [block]
    return [block for block in blocks if field(block, "(?:Final|Original)-Recipient")][:_MOST_RECIPIENTS]


def _from_block(block: str, notice: str, ours: list[str]) -> Failure:
    # The original is the address that was written to, and the final one is where it was forwarded.
    original, final = (address_in(field(block, f"{which}-Recipient")) for which in ("Original", "Final"))
    recipient = original if original and original not in ours else final or original
    said, status = field(block, "Diagnostic-Code").split(";", 1)[-1].strip(), field(block, "Status")
    delayed = field(block, "Action").lower().startswith("delayed")
    hard = not delayed and _is_dead(f"{said} {status}", notice)
    return Failure(recipient, hard, said or _flat(notice) or status)


def _from_words(recipient: str | None, passage: str, notice: str) -> Failure:
    hard = not wording.DELAYED.search(_flat(notice)) and _is_dead(passage, notice)
    return Failure(recipient, hard, _flat(passage))


def _is_dead(*accounts: str) -> bool:
    """The first account that is clear decides. In doubt an address lives: a hard bounce ends all contact."""
    for said in map(_flat, accounts):
        codes = _STATUS.findall(said)
        words = ADDRESS.sub("X", wording.SAYS_NOTHING.sub("", said))
        if codes and _NOT_THE_ADDRESS.match(codes[0]):
            return False
        if wording.MAILBOX_EXISTS.search(words):
            return False
        # A server that took the address and then refused the text, or that speaks of the mailbox's state,
        # has a filter at work, though it may call the user unknown.
        filtered = wording.AFTER_THE_TEXT.search(words) or any(code.startswith("5.2.") for code in codes)
        if (filtered or wording.OTHER_FAULT.search(words)) and not _DEAD.intersection(codes[:1]):
            return False
        if _DEAD.intersection(codes) or wording.DEAD_ADDRESS.search(words):
            return True
        if any(code.startswith("5.7.") for code in codes):
            return False
    return False


def _named_in(notice: str, mail: Mail) -> list[str]:
    """A notice also names the sender, a help desk and people with similar names."""
    returned = mail.enclosed or Mail.parse(f"To: {field(mail.body, 'To')}".encode())
    ours = {*mail.addresses("To"), *mail.addresses("From")}
    named, listed = [], []
    for line in _ECHOED_HEADER.sub("", notice).splitlines():
        for found in ADDRESS.finditer(line):
            address, before = str(address_in(found[0])), line[max(0, found.start() - 60) : found.start()]
            system = wording.SYSTEM_SENDER.fullmatch(address.partition("@")[0]) or wording.DAEMON.match(
                address
            )
            if not (address in ours or system or _OF_OTHERS.search(before)):
                named.append(address)
                listed += [address] if _OPENS_AN_ENTRY.fullmatch(before) else []
    written_to = returned.addresses("To")
    known = [address for address in named if address in written_to + returned.addresses("Cc")]
    in_subject = ADDRESS.findall(mail.subject.lower())
    return list(dict.fromkeys(known or listed or named[:1] or written_to or in_subject))


def _passage(notice: str, recipient: str, everyone: list[str]) -> str:
    """All that follows a mention of this recipient, up to a mention of another."""
    pieces = re.split(f"(?i)({'|'.join(map(re.escape, everyone))})", notice)
    mentions = zip(pieces[1::2], pieces[2::2], strict=True)
    return " ".join(name + after.rstrip("<") for name, after in mentions if name.lower() == recipient)


def amazon_ses_event(mail: Mail) -> dict[str, Any] | None:
    """SES can send its notifications by mail, as JSON. Servers on the way fold its long line with a `!`."""
    with suppress(ValueError, TypeError):
        event, _ = json.JSONDecoder(strict=False).raw_decode(mail.body.replace("!\n ", ""))
        event = json.loads(event["Message"], strict=False) if "Message" in event else event
        return event if isinstance(event, dict) and {"notificationType", "eventType"} & set(event) else None
    return None


def listed_by_amazon_ses(event: dict[str, Any], section: str, name: str) -> list[tuple[str | None, str]]:
    """Each recipient, with what was said of them."""
    listed = event.get(section, {}).get(name, [])[:_MOST_RECIPIENTS]
    return [(address_in(each["emailAddress"]), each.get("diagnosticCode", "")) for each in listed]


def _flat(text: str) -> str:
    return " ".join(text.split())
