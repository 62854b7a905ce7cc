"""Sending mail. Settings: `smtp_url`, `mail_from`, and `smtp_user` with `smtp_password` or `smtp_oauth`."""

import re
from collections.abc import Mapping
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr, formatdate, parseaddr
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from prao import ToolContext, ToolError, tool
from prao.connectors.smtp import deliver

CONNECTION = ("smtp_url", "mail_from")
_ADDRESS = re.compile(r"[\w!#$%&'*+/=?^`{|}~.-]{1,64}@(?:[\w-]{1,63}\.)+[\w-]{1,63}")
# Seven bits, which every server takes; and lines so long that no id in a header is folded into code words.
_POLICY = SMTP.clone(cte_type="7bit")
_HEADERS = _POLICY.clone(max_line_length=998)


def address_in(text: str) -> str:
    """The one address in `ann@acme.com` or `Ann <ann@acme.com>`, in lower case. Raises ValueError."""
    named = re.fullmatch(r"[^<>@\r\n]*<([^<>]*)>", text.strip())
    address = (named[1] if named else text).strip().lower().removeprefix("mailto:")
    if not _ADDRESS.fullmatch(address):
        raise ValueError(f"{text[:80]!r} is not one email address, such as ann@example.com")
    return address


Address = Annotated[str, AfterValidator(address_in)]


def sender(settings: Mapping[str, Any]) -> tuple[str, str]:
    """The name and the address in `mail_from`."""
    written = str(settings.get("mail_from") or "")
    try:
        return parseaddr(written)[0], address_in(written)
    except ValueError as error:
        raise ToolError(f"Set mail_from to the sender, as in Sam Lee <sam@example.com>: {error}.") from None


def message_id(settings: Mapping[str, Any], key: str) -> str:
    domain = sender(settings)[1].partition("@")[2].encode("idna").decode()
    return f"<{re.sub(r'[^A-Za-z0-9_.%-]', '-', key)}@{domain}>"


def send_mail(
    settings: Mapping[str, Any],
    to: str,
    subject: str,
    text: str,
    *,
    key: str,
    headers: Mapping[str, str] | None = None,
    invitation: bytes | None = None,
    data_folder: Path | None = None,
) -> str:
    """Send one mail in plain text, and return the Message-ID that its recipient sees.

    That is `<KEY@sender's domain>`, unless the server is Amazon SES, which sets its own. `invitation` is a
    calendar entry to send along. `data_folder` is the tool's `ctx.data_folder`, where OAuth tokens are kept.

    Raises ToolError or RetryLater if it was not sent, and OSError if that is not known.
    """
    name, address = sender(settings)
    try:
        origin, recipient = _in_ascii(address), _in_ascii(address_in(to))
    except ValueError as error:
        raise ToolError(f"The mail was not sent: {error}.") from None
    message, id = EmailMessage(_POLICY), message_id(settings, key)
    own = {"From": formataddr((name, origin)), "To": recipient, "Subject": subject, "Message-ID": id}
    for header, value in {**own, "Date": formatdate(usegmt=True), **(headers or {})}.items():
        # The library decodes what looks like an encoded word, and one of those could hide a line break.
        message[header] = " ".join((value if header == "From" else value.replace("=?", "= ?")).split())
    message.set_content(text)
    if invitation:
        message.add_alternative(invitation.decode(), subtype="calendar", params={"method": "REQUEST"})
    return deliver(settings, origin, recipient, message.as_bytes(policy=_HEADERS), data_folder) or id


def _in_ascii(address: str) -> str:
    person, _, domain = address.partition("@")
    if not person.isascii():
        raise ValueError(f"{address} has letters outside ASCII before the @. Use another address")
    return f"{person}@{domain.encode('idna').decode()}"


@tool(effect="irreversible", targets=["to"], requires=CONNECTION)
def send_email(
    ctx: ToolContext, to: Address, subject: Annotated[str, Field(max_length=300)], text: str
) -> dict[str, str]:
    """Send one email in plain text to one address. Cannot be undone."""
    sent = send_mail(ctx.settings, to, subject, text, key=ctx.idempotency_key, data_folder=ctx.data_folder)
    return {"to": to, "message_id": sent}
