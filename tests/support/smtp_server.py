"""aiosmtpd on loopback, for what Mailpit cannot do: OAuth logins, and the big providers' own answers."""

import uuid
from base64 import b64decode
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.waiting import free_port


class SmtpServer:
    def __init__(self, tokens=(), without=(), **tls):
        """It takes the access tokens that are in `tokens`, and offers no login that is in `without`."""
        self.tokens, self.mails, self.users = tokens, [], []
        self.refusals = {}
        """The answer to give at `login`, `sender` or `data`."""
        self.replaces_ids = False
        options = {
            "auth_require_tls": False,
            "auth_exclude_mechanism": without,
            "authenticator": self._password,
        }
        self._controller = Controller(
            self, "127.0.0.1", free_port(), server_hostname="mail.example", ready_timeout=60, **options | tls
        )
        self.settings = {
            "smtp_url": f"smtp://127.0.0.1:{self._controller.port}",
            "mail_from": "sam@ours.example",
        }

    def __enter__(self):
        self._controller.start()
        return self

    def __exit__(self, *_):
        self._controller.stop()

    def mail_to(self, address):
        return [mail for mail in self.mails if mail["To"] == address]

    def _password(self, *_):
        return AuthResult(
            success="login" not in self.refusals, handled=False, message=self.refusals.get("login")
        )

    async def auth_XOAUTH2(self, server, arguments):
        user, bearer, *_ = b64decode(arguments[1]).decode().split("\1")
        if bearer.removeprefix("auth=Bearer ") in self.tokens and "login" not in self.refusals:
            self.users.append(user.removeprefix("user="))
            return AuthResult(success=True)
        assert await server.challenge_auth('{"status":"401"}') == b""  # as Gmail does
        quoting = f"535 5.7.3 Authentication unsuccessful: {bearer} in {arguments[1]}"
        return AuthResult(success=False, handled=False, message=self.refusals.get("login", quoting))

    async def handle_EHLO(self, server, session, envelope, hostname, responses):
        session.host_name, server.command_size_limits["AUTH"] = hostname, 12_288  # as in RFC 4954
        return responses

    async def handle_MAIL(self, server, session, envelope, address, options):
        envelope.mail_from = address
        return self.refusals.get("sender", "250 OK")

    async def handle_DATA(self, server, session, envelope):
        if "data" in self.refusals:
            return self.refusals["data"]
        mail, id = message_from_bytes(envelope.content, policy=policy.default), f"0102-{uuid.uuid4()}-000000"
        if self.replaces_ids:
            mail.replace_header("Message-ID", f"<{id}@eu-west-1.amazonses.com>")
        self.mails.append(mail)
        return f"250 Ok {id}"
