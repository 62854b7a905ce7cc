"""A real SMTP server on loopback, which keeps what it is sent. Import the `mailpit` fixture."""

import asyncio
import os
import shutil
import subprocess
from contextlib import suppress
from email import message_from_bytes, policy

import httpx2
import pytest
from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.needs import missing
from tests.support.waiting import free_port, until

USER, PASSWORD = "sam", "correct-horse"


class Mailpit:
    def __init__(self):
        self.smtp_port, self.http_port = free_port(), free_port()
        self._api = httpx2.Client(base_url=f"http://127.0.0.1:{self.http_port}", trust_env=False, timeout=30)

    @property
    def settings(self):
        login = {"smtp_user": USER, "smtp_password": PASSWORD}
        return {
            "smtp_url": f"smtp://127.0.0.1:{self.smtp_port}",
            "mail_from": "Sam Lee <sam@ours.example>",
        } | login

    def mail_to(self, address):
        """Oldest first, by any recipient of the envelope."""
        listed = self._api.get("/api/v1/messages", params={"limit": 1_000}).json()["messages"]
        ids = [
            one["ID"]
            for one in reversed(listed)
            if any(to["Address"] == address for field in ("To", "Cc", "Bcc") for to in one[field] or [])
        ]
        raws = (self._api.get(f"/api/v1/message/{id}/raw").content for id in ids)
        return [message_from_bytes(raw, policy=policy.default) for raw in raws]

    def refuse_recipients(self, code):
        """With None, take them again."""
        rule = {"Recipient": {"ErrorCode": code or 451, "Probability": 100 if code else 0}}
        self._api.put("/api/v1/chaos", json=rule).raise_for_status()

    def reset(self):
        self._api.delete("/api/v1/messages").raise_for_status()
        self.refuse_recipients(None)

    def answers(self):
        with suppress(httpx2.TransportError):
            return self._api.get("/readyz").is_success
        return False


def _program():
    if on_path := shutil.which("mailpit"):
        return on_path
    prefix = user_cache_path("prao", ensure_exists=True) / "mailpit"
    with FileLock(prefix.with_suffix(".lock")):
        if not (prefix / "bin" / "mailpit").exists():
            try:
                asyncio.run(_install(prefix))
            except Exception as error:  # rattler's errors share no base class
                missing(f"Mailpit could not be installed from conda-forge: {error}")
    return prefix / "bin" / "mailpit"


async def _install(prefix):
    import rattler

    packages = await rattler.solve(
        ["conda-forge"], ["mailpit"], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(packages, prefix, show_progress=False)


@pytest.fixture(scope="session")
def mailpit_server(tmp_path_factory):
    server = Mailpit()
    options = {
        "MP_DATABASE": str(tmp_path_factory.mktemp("mailpit") / "mail.db"),
        "MP_SMTP_BIND_ADDR": f"127.0.0.1:{server.smtp_port}",
        "MP_UI_BIND_ADDR": f"127.0.0.1:{server.http_port}",
        "MP_SMTP_AUTH": f"{USER}:{PASSWORD}",
    }
    switches = (
        "SMTP_AUTH_ALLOW_INSECURE",
        "SMTP_DISABLE_RDNS",
        "ENABLE_CHAOS",
        "DISABLE_VERSION_CHECK",
        "QUIET",
    )
    options |= {f"MP_{name}": "true" for name in switches}
    with subprocess.Popen([_program()], env=os.environ | options) as process:
        try:
            until(lambda: process.poll() is not None or server.answers())
            assert process.poll() is None, "Mailpit did not start."
            yield server
        finally:
            process.kill()


@pytest.fixture
def mailpit(mailpit_server):
    mailpit_server.reset()
    return mailpit_server
