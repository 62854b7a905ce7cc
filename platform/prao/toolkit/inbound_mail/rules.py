"""What can be said of a message with no model.

Words alone never make a message automatic: a person may quote, paste or forward any of them. It takes a
sign that only a program leaves, in the message's own headers or structure.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from prao.toolkit.inbound_mail import bounces, wording
from prao.toolkit.inbound_mail.history import without_history
from prao.toolkit.inbound_mail.mime import Mail


@dataclass(frozen=True)
class Ruling:
    kind: Literal["bounce", "complaint", "auto_reply", "unsubscribe", "receipt", "reply"]
    text: str
    recipient: str | None = None
    failures: list[bounces.Failure] = field(default_factory=list)
    objects: bool = False
    """A complaint that a person made, as opposed to a report on authentication."""


def rule_on(mail: Mail) -> Ruling:
    if found := _complaint(mail):
        return found
    if _is_delivery_report(mail):
        if not (failures := bounces.failures_in(mail)):
            return Ruling("receipt", bounces.notice_of(mail).strip())
        first = max(failures, key=lambda failure: failure.hard)
        return Ruling("bounce", first.reason[:500], first.recipient, failures)
    text = without_history(mail.body)
    # Mail programs mark what their unsubscribe button sends as automatic.
    if mail.subject.strip(" .!").casefold() == "unsubscribe":
        return Ruling("unsubscribe", text)
    return Ruling("auto_reply" if _is_auto_reply(mail, text) else "reply", text)


def _is_report(mail: Mail, kind: str) -> bool:
    """A forwarded report may keep its parts, but is no longer a `multipart/report` (RFC 6522)."""
    declared = mail.message.get_content_type() == "multipart/report"
    if declared and kind in mail.header("Content-Type").lower():
        return True
    return bool(mail.report(kind)) and (declared or (_is_from_a_system(mail) and not _answers(mail)))


def _answers(mail: Mail) -> bool:
    return bool(wording.ANSWER_OR_FORWARD.match(mail.subject))


def _is_from_a_system(mail: Mail) -> bool:
    return bool(
        wording.SYSTEM_SENDER.search(mail.header("From"))
        or wording.DAEMON.search(mail.header("Return-Path"))
        or mail.header("Auto-Submitted").lower().startswith("auto")
        or not mail.sender
    )


def _complaint(mail: Mail) -> Ruling | None:
    """A feedback report (RFC 5965), or the older form that Outlook.com still sends."""
    original = mail.enclosed
    outlook = original.addresses("X-HmXmrOriginalRecipient") if original else []
    if not (_is_report(mail, "feedback-report") or (outlook and mail.subject.startswith("complaint about"))):
        return None
    report = mail.report("feedback-report")
    named = bounces.address_in(bounces.field(report, "(?:Original-Rcpt-To|Removal-Recipient)"))
    recipient = named or next(iter(outlook or (original.addresses("To") if original else [])), None)
    kind = bounces.field(report, "Feedback-Type").lower() or "abuse"
    return Ruling("complaint", f"Reported as: {kind}", recipient, objects=kind in ("abuse", "opt-out"))


def _is_delivery_report(mail: Mail) -> bool:
    if _is_report(mail, "delivery-status") or mail.header("X-Failed-Recipients"):
        return True
    if _has_auto_reply_subject(mail):
        return False
    if wording.DAEMON.search(mail.header("From")):
        return True
    if _answers(mail) or not _is_from_a_system(mail):
        return False
    notice = " ".join(bounces.notice_of(mail).split())
    if notice.startswith("{") and "notificationType" in notice:
        return True
    subject, words = wording.FAILURE_SUBJECT.search(mail.subject), wording.FAILURE_NOTICE.search(notice)
    cause = wording.DEAD_ADDRESS.search(notice) or wording.OTHER_FAULT.search(notice)
    postmaster = re.search(r"post_?master", mail.header("From"), re.IGNORECASE)
    return sum(map(bool, (subject, words, cause, postmaster))) >= 2


def _has_auto_reply_subject(mail: Mail) -> bool:
    return bool(wording.AUTO_REPLY_SUBJECT.match(mail.subject))


def _is_auto_reply(mail: Mail, text: str) -> bool:
    """RFC 3834, and what responders did before it. Help desks mark their staff's mail `auto-generated`."""
    submitted = mail.header("Auto-Submitted").lower()
    if submitted == "no":
        return False
    marked = (
        submitted.startswith("auto-replied")
        or any(mail.header(name) for name in ("X-Autoreply", "X-Autorespond", "X-Autoresponder"))
        or "auto_reply" in (mail.header("Precedence") + mail.header("X-Precedence")).lower()
        or mail.header("X-Apple-Action").lower() == "vacation"
    )
    unattended = (
        submitted.startswith("auto")
        or mail.header("Return-Path") == "<>"
        or mail.header("Precedence").lower() in ("bulk", "junk")
    )
    away = wording.AWAY.search(mail.subject) or wording.AWAY.search(" ".join(text[:500].split()))
    read_receipt = _is_report(mail, "disposition-notification")
    return marked or read_receipt or _has_auto_reply_subject(mail) or (unattended and bool(away))
