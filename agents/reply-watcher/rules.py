"""What can be said of a message with no model.

Words alone never make a message automatic: a person may quote, paste or forward any of them. It takes a
sign that only a program leaves, in the message's own headers or structure.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

from . import bounces, wording
from .history import without_history
from .mime import Mail

_RESPONDERS_HEADERS = ("X-Autoreply", "X-Autorespond", "X-Autoresponder", "X-Auto-Reply", "X-Vacation")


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


def _is_unattended(mail: Mail) -> bool:
    """Sent so that nothing can answer it."""
    return bool(
        wording.DAEMON.search(mail.header("Return-Path"))
        or mail.header("Auto-Submitted").lower().startswith("auto")
        or not mail.sender
    )


def _is_from_a_system(mail: Mail) -> bool:
    name = re.sub(r"@[\w.-]+", "", mail.header("From"))
    typed = wording.MAIL_PROGRAM.search(mail.header("User-Agent") + mail.header("X-Mailer"))
    return _is_unattended(mail) or bool(wording.SYSTEM_SENDER.search(name) and not typed)


def _complaint(mail: Mail) -> Ruling | None:
    """A feedback report (RFC 5965), or the forms of Outlook.com and Amazon SES."""
    event = bounces.amazon_ses_event(mail) if _is_from_a_system(mail) else None
    if event and (listed := bounces.listed_by_amazon_ses(event, "complaint", "complainedRecipients")):
        return Ruling("complaint", "Reported as: abuse", listed[0][0], objects=True)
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
    if bounces.amazon_ses_event(mail):
        return True
    notice = " ".join(bounces.notice_of(mail).split())
    causes = (wording.DEAD_ADDRESS, wording.MAILBOX_EXISTS, wording.OTHER_FAULT)
    postmaster = re.search(r"post_?master", mail.header("From"), re.IGNORECASE)
    subject = wording.FAILURE_SUBJECT.search(mail.subject)
    signs = (
        subject,
        wording.FAILURE_NOTICE.search(notice),
        any(cause.search(notice) for cause in causes),
        # A postmaster may also be a person, who writes to complain of spam.
        postmaster and (subject or _is_unattended(mail)),
    )
    return sum(map(bool, signs)) >= 2


def _has_auto_reply_subject(mail: Mail) -> bool:
    return bool(wording.AUTO_REPLY_SUBJECT.match(mail.subject))


def _is_auto_reply(mail: Mail, text: str) -> bool:
    """RFC 3834, and what responders did before it. Help desks mark their staff's mail `auto-generated`."""
    submitted = mail.header("Auto-Submitted").lower()
    if submitted == "no":
        return False
    marked = (
        submitted.startswith("auto-replied")
        or any(mail.header(name).lower() not in ("", "no", "false") for name in _RESPONDERS_HEADERS)
        or "auto_reply" in (mail.header("Precedence") + mail.header("X-Precedence")).lower()
        or mail.header("X-Apple-Action").lower() == "vacation"
    )
    unattended = (
        submitted.startswith("auto")
        or mail.header("Return-Path") == "<>"
        or (mail.header("Precedence").lower() in ("bulk", "junk") and not mail.header("List-Id"))
        or (mail.header("X-Auto-Response-Suppress").lower() == "all" and not _answers(mail))
    )
    away = wording.AWAY.search(mail.subject) or wording.AWAY.search(" ".join(text[:500].split()))
    read_receipt = _is_report(mail, "disposition-notification")
    return marked or read_receipt or _has_auto_reply_subject(mail) or (unattended and bool(away))
