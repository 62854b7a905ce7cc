"""Sending mail. Settings: `smtp_url`, `mail_from`, and for a login `smtp_user` and `smtp_password`."""

import re
import smtplib
import ssl
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formataddr, formatdate, parseaddr
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from prao import RetryLater, ToolContext, ToolError, tool

CONNECTION = ("smtp_url", "mail_from")
_PORTS = {"smtp": 587, "smtps": 465, "smtp+insecure": 25}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_TIMEOUT = 45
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
) -> str:
    """Send one mail in plain text, and return its Message-ID, which is `<KEY@sender's domain>`.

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

    with _envelope(settings, origin, recipient) as server:
        try:
            _require(server.data(message.as_bytes(policy=_HEADERS)))
        except smtplib.SMTPResponseException as refusal:
            if not 400 <= refusal.smtp_code < 600:
                raise
            raise _explained(refusal, recipient) from None
    return id


def _in_ascii(address: str) -> str:
    person, _, domain = address.partition("@")
    if not person.isascii():
        raise ValueError(f"{address} has letters outside ASCII before the @. Use another address")
    return f"{person}@{domain.encode('idna').decode()}"


@contextmanager
def _envelope(settings: Mapping[str, Any], origin: str, recipient: str) -> Iterator[smtplib.SMTP]:
    """A server that is ready for the message itself. Whatever fails until then has sent nothing."""
    scheme, host, port = _place(settings)
    tls = ssl.create_default_context()
    server: smtplib.SMTP | None = None
    try:
        try:
            if scheme == "smtps":
                server = smtplib.SMTP_SSL(host, port, origin.partition("@")[2], timeout=_TIMEOUT, context=tls)
            else:
                server = smtplib.SMTP(host, port, origin.partition("@")[2], _TIMEOUT)
            if scheme == "smtp" and host not in _LOOPBACK:
                server.starttls(context=tls)
            server.ehlo_or_helo_if_needed()
            if password := settings.get("smtp_password"):
                server.login(settings.get("smtp_user") or origin, password)
            _require(server.mail(origin))
            _require(server.rcpt(recipient))
        except smtplib.SMTPResponseException as refusal:
            raise _explained(refusal, recipient) from None
        except (smtplib.SMTPNotSupportedError, ssl.SSLError, UnicodeError) as error:
            raise ToolError(
                f"No safe login to {host}:{port} could be made: {error} Check smtp_url (smtp:// needs "
                "STARTTLS, and smtps:// is for port 465) and smtp_password."
            ) from None
        except OSError as error:
            raise RetryLater(
                f"The mail server {host}:{port} did not answer: {error}. Check smtp_url."
            ) from None
        yield server
    finally:
        if server:
            with closing(server), suppress(OSError):
                server.quit()


def _place(settings: Mapping[str, Any]) -> tuple[str, str, int]:
    with suppress(ValueError):
        url = urlsplit(str(settings.get("smtp_url")))
        if url.scheme in _PORTS and url.hostname and not url.username:
            return url.scheme, url.hostname, url.port or _PORTS[url.scheme]
    raise ToolError(
        "Set smtp_url to smtp://HOST:587 or smtps://HOST:465. A login goes in smtp_user and smtp_password."
    )


def _require(reply: tuple[int, bytes]) -> None:
    if reply[0] // 100 != 2:
        raise smtplib.SMTPResponseException(*reply)


def _explained(refusal: smtplib.SMTPResponseException, recipient: str) -> Exception:
    code, words = refusal.smtp_code, refusal.smtp_error
    said = f"{code} {words.decode(errors='replace') if isinstance(words, bytes) else words}"
    if code < 500:
        return RetryLater(f"The mail server is busy or limits the rate ({said}). Send less often.", after=300)
    if code in (530, 534, 535):
        return ToolError(f"The mail server refused the login ({said}). Check smtp_user and smtp_password.")
    return ToolError(f"The mail server refused the mail to {recipient} ({said}). Check it and mail_from.")


@tool(effect="irreversible", targets=["to"], requires=CONNECTION)
def send_email(
    ctx: ToolContext, to: Address, subject: Annotated[str, Field(max_length=300)], text: str
) -> dict[str, str]:
    """Send one email in plain text to one address. Cannot be undone."""
    return {"to": to, "message_id": send_mail(ctx.settings, to, subject, text, key=ctx.idempotency_key)}
