"""A real IMAP server on loopback. Import the `dovecot` fixture, and make a mailbox with `dovecot.account`."""

import grp
import imaplib
import os
import pwd
import shutil
import socket
import subprocess
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from tests.support.needs import missing
from tests.support.waiting import free_port, until

PASSWORD = "correct-horse"

_CONFIG = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap
ssl = yes
ssl_cert = <{home}/certificate.pem
ssl_key = <{home}/key.pem
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
auth_failure_delay = 0
auth_mechanisms = plain login xoauth2
mail_location = sdbox:~/mail
mail_fsync = never
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}/users/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  service_count = 0
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
_SELF_SIGN = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -keyout key.pem "
    "-out certificate.pem -subj /CN=127.0.0.1 -addext subjectAltName=IP:127.0.0.1"
)


class Account:
    def __init__(self, server, address):
        self.server, self.address = server, address

    @property
    def settings(self):
        """An entry of an agent's `mailboxes`. The password is `PASSWORD`."""
        return {"address": self.address, "host": "127.0.0.1", "port": self.server.port, "security": "none"}

    @contextmanager
    def connected(self):
        with imaplib.IMAP4("127.0.0.1", self.server.port, timeout=30) as imap:
            imap.login(self.address, PASSWORD)
            yield imap

    def deliver(self, *messages, folder="INBOX", at=None):
        """Each is bytes or an EmailMessage. `at` is when it arrived."""
        with self.connected() as imap:
            imap.create(folder)
            for message in messages:
                assert imap.append(folder, None, at, bytes(message))[0] == "OK"

    def unread(self):
        with self.connected() as imap:
            imap.select(readonly=True)
            return len(imap.search(None, "UNSEEN")[1][0].split())

    def renumber(self, folder):
        """Give the folder's messages new UIDs under a new UIDVALIDITY, as a migration does."""
        with self.connected() as imap:
            imap.create("Moved")
            imap.select(folder)
            for number in reversed(imap.search(None, "ALL")[1][0].split()):
                imap.copy(number, "Moved")
            imap.close()
            imap.delete(folder)
            assert imap.rename("Moved", folder)[0] == "OK"


class Dovecot:
    """Any user name logs in with `PASSWORD`. `port` also offers STARTTLS."""

    def __init__(self, home):
        self.port, self.tls_port, self.certificate = free_port(), free_port(), home / "certificate.pem"

    def account(self, address=None):
        return Account(self, address or f"sales-{uuid.uuid4().hex[:8]}@ours.example")

    def answers(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port), timeout=10) as probe:
            return probe.recv(4) == b"* OK"
        return False


@contextmanager
def running_dovecot():
    program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        missing("dovecot is not installed (Debian: dovecot-imapd)")
    # Dovecot will not serve mail as root, and the paths of its sockets must be short.
    owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
    as_owner = {} if os.getuid() else {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []}
    with TemporaryDirectory(prefix="dovecot-", dir="/tmp") as folder:
        home = Path(folder)
        server = Dovecot(home)
        os.chown(home, owner.pw_uid, owner.pw_gid)
        subprocess.run(_SELF_SIGN.split(), cwd=home, check=True, capture_output=True, **as_owner)
        names = {"user": owner.pw_name, "group": grp.getgrgid(owner.pw_gid).gr_name}
        (home / "conf").write_text(_CONFIG.format(home=home, password=PASSWORD, **names, **vars(server)))
        process = subprocess.Popen([program, "-F", "-c", home / "conf"], cwd=home, **as_owner)
        try:
            until(lambda: process.poll() is not None or server.answers())
            assert process.poll() is None, "Dovecot did not start. It must be version 2.3."
            yield server
        finally:
            process.terminate()
            process.wait()


@pytest.fixture(scope="session")
def dovecot():
    with running_dovecot() as server:
        yield server
