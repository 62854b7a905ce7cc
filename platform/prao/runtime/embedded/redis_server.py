"""A private Redis: a real redis-server on loopback that lives no longer than this process."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Literal, Self

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from prao.base.errors import Unavailable
from prao.runtime.embedded import ports
from prao.runtime.embedded.child_processes import Tethered
from prao.runtime.embedded.home import kept_secret, last_words, make_folder
from prao.runtime.embedded.redis_program import redis_program

Fsync = Literal["always", "everysec", "no"]

_CONFIG = """\
bind {host}
port {port}
requirepass {password}
appendonly yes
appendfsync {appendfsync}
maxmemory-policy noeviction
save ""
"""
_TRIES = 3
_SILENCE = 30


class RedisServer:
    """Keeps its data and its password in `folder`, and its URL from one start to the next."""

    def __init__(self, folder: Path | str, port: int | None = None, *, appendfsync: Fsync = "everysec"):
        self.folder = make_folder(Path(folder).absolute())
        self.port = port
        self._appendfsync = appendfsync
        self._password = kept_secret(self.folder / "password")
        self._process: Tethered | None = None

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        return f"redis://:{self._password}@{ports.LOOPBACK}:{self.port}/0"

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> Self:
        """Returns once Redis has loaded its data and answers."""
        if self.running:
            return self
        self.kill()
        if self.port:
            return self._start_on(self.port)
        # The last port first, so that clients and workers outlast a restart. Any may be taken before Redis
        # binds it.
        last = self.folder / "port"
        port = int(text) if last.exists() and (text := last.read_text()).isdigit() else 0
        for _ in range(_TRIES):
            with suppress(Unavailable):
                self._start_on(port)
                break
            port = 0
        else:
            self._start_on(0)
        last.write_text(str(self.port))
        return self

    def stop(self) -> None:
        if self._process:
            self._process.stop()
            self._process = None

    def kill(self) -> None:
        """SIGKILL, as in a crash."""
        if self._process:
            self._process.kill()
            self._process = None

    def _start_on(self, port: int) -> Self:
        self.port = ports.available(port, "Redis needs it: stop what is using it.")
        config = _CONFIG.format(
            host=ports.LOOPBACK, port=self.port, password=self._password, appendfsync=self._appendfsync
        )
        # The configuration goes through standard input, which keeps the password off the command line.
        command = [redis_program(), "-"]
        self._process = Tethered(command, stdin=config, cwd=self.folder, log=self.folder / "redis.log")
        try:
            self._wait_until_it_answers(self._process)
        except BaseException:
            self.kill()
            raise
        return self

    def _wait_until_it_answers(self, process: Tethered) -> None:
        deadline = time.monotonic() + _SILENCE
        with redis.Redis.from_url(self.url, socket_timeout=2, retry=Retry(NoBackoff(), 0)) as client:
            while process.running and time.monotonic() < deadline:
                try:
                    client.ping()
                    return
                except redis.BusyLoadingError:
                    deadline = time.monotonic() + _SILENCE
                except redis.RedisError:
                    pass
                time.sleep(0.01)
        raise Unavailable(f"redis-server did not start. {last_words(process.log)}")
