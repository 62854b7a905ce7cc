"""A primary, two replicas and three Sentinels: real processes on loopback, for the tests and for chaos.py.

Replicas and Sentinels log in as users of their own. Switching those off cuts a server off from them, while
clients can still reach it, which is the worst kind of partition.
"""

import secrets
import socket
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from prao.runtime.embedded import redis_server
from prao.runtime.embedded.child_processes import Tethered

MASTER = "prao"
_SERVER = """\
requirepass {password}
user replica on >{password} ~* &* +@all
user sentinel on >{password} ~* &* +@all
masteruser replica
masterauth {password}
appendonly yes
save ""
repl-diskless-sync-delay 0
min-replicas-to-write {min_replicas_to_write}
min-replicas-max-lag 3
"""
_SENTINEL = """\
requirepass {password}
sentinel monitor {master} 127.0.0.1 {primary} 2
sentinel auth-user {master} sentinel
sentinel auth-pass {master} {password}
sentinel down-after-milliseconds {master} 2000
sentinel failover-timeout {master} 5000
"""


class Server:
    def __init__(self, folder: Path, password: str, *flags: str) -> None:
        self._folder, self._flags = folder, flags
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.admin = redis.Redis(
            "127.0.0.1", self.port, password=password, protocol=2, retry=Retry(NoBackoff(), 2)
        )
        self._process: Tethered | None = None

    def configure(self, config: str) -> None:
        self._folder.mkdir(parents=True)
        (self._folder / "redis.conf").write_text(f"bind 127.0.0.1\nport {self.port}\n{config}")

    def start(self) -> None:
        command = [redis_server.redis_program(), str(self._folder / "redis.conf"), *self._flags]
        self._process = Tethered(command, cwd=self._folder, log=self._folder / "redis.log")
        _until(self.admin.ping)

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def shut_out(self, *users: str) -> None:
        for user in users:
            self.admin.execute_command("ACL SETUSER", user, "off")
            self.admin.client_kill_filter(user=user)

    def let_in(self) -> None:
        for user in ("replica", "sentinel"):
            self.admin.execute_command("ACL SETUSER", user, "on")


class SentinelServers:
    def __init__(self, folder: Path, *, min_replicas_to_write: int = 0) -> None:
        password = secrets.token_hex(8)
        self.servers = [Server(folder / f"redis-{number}", password) for number in range(3)]
        self.sentinels = [
            Server(folder / f"sentinel-{number}", password, "--sentinel") for number in range(3)
        ]
        first = self.servers[0].port
        for server in self.servers:
            role = "" if server.port == first else f"replicaof 127.0.0.1 {first}\n"
            server.configure(
                _SERVER.format(password=password, min_replicas_to_write=min_replicas_to_write) + role
            )
        for sentinel in self.sentinels:
            sentinel.configure(_SENTINEL.format(password=password, master=MASTER, primary=first))
        addresses = ",".join(f"127.0.0.1:{each.port}" for each in self.sentinels)
        self.url = f"sentinel://:{password}@{addresses}/0?master={MASTER}&sentinel_password={password}"

    def __enter__(self) -> Self:
        with ExitStack() as on_failure:
            on_failure.push(self)
            for server in self.servers:
                server.start()
            # A Sentinel asks for the replicas as it starts, and then only every ten seconds.
            _until(lambda: self.servers[0].admin.info("replication")["connected_slaves"] == 2)
            for sentinel in self.sentinels:
                sentinel.start()
            self.wait_until_whole()
            on_failure.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        for each in (*self.sentinels, *self.servers):
            each.kill()

    @property
    def primary(self) -> Server:
        port = self.sentinels[-1].admin.sentinel_masters()[MASTER]["port"]
        return next(each for each in self.servers if each.port == port)

    def wait_for_failover(self, old: Server) -> None:
        _until(lambda: self.primary is not old)

    def wait_until_whole(self) -> None:
        """Until both replicas follow the primary, and the Sentinels could replace it."""

        def is_whole() -> bool:
            primary = self.primary
            views = [each.admin.sentinel_masters()[MASTER] for each in self.sentinels]
            links = [each.admin.info("replication") for each in self.servers if each is not primary]
            return all(
                (view["port"], view["flags"], view["num-slaves"], view["num-other-sentinels"])
                == (primary.port, "master", 2, 2)
                for view in views
            ) and all(
                (link.get("master_port"), link.get("master_link_status")) == (primary.port, "up")
                for link in links
            )

        _until(is_whole)


def _until(condition: Callable[[], object], timeout: float = 120) -> None:
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        with suppress(redis.ConnectionError):
            if condition():
                return
        time.sleep(0.05)
    raise TimeoutError(f"Still false after {timeout} seconds: {condition}")
