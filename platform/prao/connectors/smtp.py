"""Handing a message to a mail server: the connection, the login, and what each refusal means."""

import re
import smtplib
import ssl
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pydantic import ValidationError

from prao import RetryLater, ToolError
from prao.connectors.oauth import LOOPBACK, OAuth, TokenRefused
from prao.kit import Masker, validation_message

_PORTS = {"smtp": 587, "smtps": 465, "smtp+insecure": 25}
_TIMEOUT = 45
_SES_HOST = re.compile(r"(?:.*\.)?email-smtp(?:-fips)?\.([a-z\d-]+)\.(?:(?:vpce\.)?amazonaws\.com|api\.aws)")
# Gmail, Amazon SES and Microsoft 365. Two of them give it a code that means "never".
_DAILY_LIMIT = re.compile(r"\bdaily\b[\w ]{0,30}(limit|quota)|SubmissionQuotaExceeded", re.IGNORECASE)
_UNTIL_TOMORROW = 5 * 3_600
"""The limit counts the last 24 hours, and a tool's usual five retries must outlast them."""
# By its words: elsewhere than at Microsoft, its code 5.7.30 means other things.
_NO_PASSWORDS = re.compile(r"basic authentication is (disabled|not supported)", re.IGNORECASE)
_ADVICE = {
    "SmtpClientAuthentication is disabled": (
        "Ask a Microsoft 365 administrator to turn on Authenticated SMTP for this mailbox."
    ),
    "Application-specific password": "Set smtp_password to a Google app password, or set smtp_oauth.",
    "SendAsDenied": "Set mail_from to the login's own address, or give the login the permission Send As.",
    "address is not verified": "Verify mail_from in Amazon SES. In its sandbox, verify the recipient too.",
}


def deliver(
    settings: Mapping[str, Any], origin: str, recipient: str, message: bytes, data_folder: Path | None
) -> str | None:
    """Send `message`. If the server is known to replace its Message-ID, return the new one.

    Raises ToolError or RetryLater if it was not sent, and OSError if that is not known.
    """
    with ExitStack() as connections:
        session = _Session(settings, origin, recipient, connections)
        server = session.ready(data_folder)
        try:
            answer = _require(server.data(message))
        except smtplib.SMTPResponseException as refusal:
            if not 400 <= refusal.smtp_code < 600:
                raise
            raise session.explained(refusal) from None
    return replaced_id(session.host, answer)


def replaced_id(host: str, answer: str) -> str | None:
    """Amazon SES puts a Message-ID of its own on each mail. It answers with the part before the @."""
    ses, id = _SES_HOST.fullmatch(host), re.fullmatch(r"Ok ([\w-]+)", answer.strip(), re.ASCII)
    if not (ses and id):
        return None
    return f"<{id[1]}@{'email' if ses[1] == 'us-east-1' else ses[1]}.amazonses.com>"


class _Session:
    def __init__(
        self, settings: Mapping[str, Any], origin: str, recipient: str, connections: ExitStack
    ) -> None:
        self._scheme, self.host, self._port = _place(settings)
        self._origin, self._recipient, self._connections = origin, recipient, connections
        self._user, self._password = settings.get("smtp_user") or origin, settings.get("smtp_password")
        self._mask = Masker.of([])
        try:
            self._oauth = OAuth.model_validate(settings["smtp_oauth"]) if settings.get("smtp_oauth") else None
        except ValidationError as error:
            raise ToolError(f"Correct smtp_oauth: {validation_message(error)}.") from None

    def ready(self, data_folder: Path | None) -> smtplib.SMTP:
        """A server that waits for the message itself. Whatever fails until then has sent nothing."""
        place = f"{self.host}:{self._port}"
        try:
            if not self._oauth:
                self._connect()
                if self._password:
                    self._log_in_with_password()
            elif data_folder:
                self._oauth.log_in(data_folder, self._connect_with_token)
            else:
                raise ToolError("smtp_oauth needs a place for its tokens. Pass data_folder to send_mail.")
            _require(self._server.mail(self._origin))
            _require(self._server.rcpt(self._recipient))
        except smtplib.SMTPResponseException as refusal:
            raise self.explained(refusal) from None
        except (smtplib.SMTPNotSupportedError, ssl.SSLError, UnicodeError) as error:
            raise ToolError(
                f"No safe login to {place} could be made: {error} Check smtp_url (smtp:// needs "
                "STARTTLS, and smtps:// is for port 465) and smtp_password."
            ) from None
        except OSError as error:
            raise RetryLater(f"The mail server {place} did not answer: {error}. Check smtp_url.") from None
        return self._server

    def _connect(self) -> None:
        tls, domain = ssl.create_default_context(), self._origin.partition("@")[2]
        self._server: smtplib.SMTP
        if self._scheme == "smtps":
            self._server = smtplib.SMTP_SSL(self.host, self._port, domain, timeout=_TIMEOUT, context=tls)
        else:
            self._server = smtplib.SMTP(self.host, self._port, domain, _TIMEOUT)
        self._connections.callback(_hang_up, self._server)
        if self._scheme == "smtp" and self.host not in LOOPBACK:
            self._server.starttls(context=tls)
        self._server.ehlo_or_helo_if_needed()

    def _logins_offered(self) -> set[str]:
        return set(self._server.esmtp_features.get("auth", "").upper().split())

    def _log_in_with_password(self) -> None:
        offered = self._logins_offered()
        if offered and not offered & {"PLAIN", "LOGIN", "CRAM-MD5"}:
            raise ToolError(
                f"{self.host} takes no passwords, only {', '.join(sorted(offered))}. Set smtp_oauth."
            )
        self._server.login(self._user, str(self._password))

    def _connect_with_token(self, token: str) -> None:
        """On a new connection each time, since a server may hang up after it has refused a login."""
        self._connect()
        if "XOAUTH2" not in self._logins_offered():
            raise ToolError(f"{self.host} offers no OAuth login. Check smtp_url, or use smtp_password.")
        login = f"user={self._user}\1auth=Bearer {token}\1\1"
        self._mask = Masker.of([token, login])
        try:
            # A challenge holds the reason for a refusal, and must get an empty answer.
            self._server.auth("XOAUTH2", lambda challenge=None: login if challenge is None else "")
        except smtplib.SMTPAuthenticationError as refusal:
            if refusal.smtp_code < 500:
                raise
            raise TokenRefused(str(self.explained(refusal))) from None

    def explained(self, refusal: smtplib.SMTPResponseException) -> Exception:
        code, words = refusal.smtp_code, refusal.smtp_error
        text = words.decode(errors="replace") if isinstance(words, bytes) else words
        said = " ".join(self._mask(f"{code} {text}").split())
        if _DAILY_LIMIT.search(said):
            why = f"The mailbox has sent all that it may in 24 hours ({said}). Send less, or raise its limit."
            return RetryLater(why, after=_UNTIL_TOMORROW)
        if code < 500:
            return RetryLater(
                f"The mail server is busy or limits the rate ({said}). Send less often.", after=300
            )
        if _NO_PASSWORDS.search(said):
            return ToolError(
                f"Microsoft 365 no longer takes a password for this mailbox ({said}). "
                "Set smtp_oauth in place of smtp_password."
            )
        advice = next((remedy for sign, remedy in _ADVICE.items() if sign.lower() in said.lower()), None)
        if isinstance(refusal, smtplib.SMTPAuthenticationError) or code in (530, 534, 535):
            usual = "Check smtp_user and smtp_password."
            if self._oauth:
                usual = "Check the scope in smtp_oauth, and that the app may use the mailbox of smtp_user."
            return ToolError(f"The mail server refused the login ({said}). {advice or usual}")
        advice = advice or "Check it and mail_from."
        return ToolError(f"The mail server refused the mail to {self._recipient} ({said}). {advice}")


def _hang_up(server: smtplib.SMTP) -> None:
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


def _require(reply: tuple[int, bytes]) -> str:
    if reply[0] // 100 != 2:
        raise smtplib.SMTPResponseException(*reply)
    return reply[1].decode(errors="replace")
