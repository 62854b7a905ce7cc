"""Radicale, a real CalDAV server, on loopback. The `calendar` fixture is an empty calendar's settings."""

import subprocess
import sys
import uuid
from contextlib import suppress

import httpx2
import pytest

from tests.support.waiting import free_port, until

USER, PASSWORD = "sam", "correct-horse"


@pytest.fixture(scope="session")
def radicale(tmp_path_factory):
    home, address = tmp_path_factory.mktemp("radicale"), f"127.0.0.1:{free_port()}"
    (home / "users").write_text(f"{USER}:{PASSWORD}\n")
    (home / "conf").write_text(
        f"[server]\nhosts = {address}\n[storage]\nfilesystem_folder = {home}/data\n"
        "[logging]\nlevel = critical\n"
        f"[auth]\ntype = htpasswd\nhtpasswd_filename = {home}/users\nhtpasswd_encryption = plain\ndelay = 0\n"
    )
    with (
        subprocess.Popen([sys.executable, "-m", "radicale", "--config", home / "conf"]) as process,
        httpx2.Client(
            base_url=f"http://{address}", auth=(USER, PASSWORD), trust_env=False, timeout=30
        ) as client,
    ):

        def answers():
            with suppress(httpx2.TransportError):
                return client.options("/")

        try:
            until(lambda: process.poll() is not None or answers(), timeout=90)
            assert process.poll() is None, "Radicale did not start."
            yield client
        finally:
            process.kill()


@pytest.fixture
def calendar(radicale):
    made = radicale.request("MKCALENDAR", f"/{USER}/{uuid.uuid4().hex}/").raise_for_status()
    return {"calendar_url": str(made.url), "calendar_user": USER, "calendar_password": PASSWORD}
