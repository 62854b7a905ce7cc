"""What a lasting stack and a temporary one have in common."""

import json
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from prao.base.errors import PraoError
from prao.base.records import FORMAT
from prao.base.settings import Settings
from prao.base.values import fingerprint
from prao.runtime.embedded.home import write_private
from prao.runtime.embedded.redis_server import Fsync, RedisServer

log = logging.getLogger(__name__)

CONCURRENCY = 16


class Server(Protocol):
    @property
    def running(self) -> bool: ...
    def start(self) -> object: ...
    def stop(self) -> None: ...


@contextmanager
def kept_running(server: Server, name: str) -> Iterator[None]:
    """Start it again whenever it dies, and stop it at the end."""
    ending = threading.Event()

    def watch() -> None:
        while not ending.wait(0.25):
            if not server.running:
                log.warning("%s has stopped. Starting it again.", name)
                try:
                    server.start()
                except (PraoError, OSError) as error:
                    log.error("%s", error)
                    ending.wait(5)

    watcher = threading.Thread(target=watch, name=f"watch {name}", daemon=True)
    watcher.start()
    try:
        yield
    finally:
        ending.set()
        watcher.join()
        server.stop()


@contextmanager
def home_redis(settings: Settings, appendfsync: Fsync = "everysec") -> Iterator[Settings]:
    """Run the Redis of PRAO_HOME, and tell clients where it is. The caller holds its seat."""
    server = RedisServer(settings.home / "redis", appendfsync=appendfsync).start()
    with kept_running(server, "Redis"):
        write_private(settings.address_file, json.dumps({"format": FORMAT, "redis_url": server.url}))
        try:
            yield settings.model_copy(update={"redis_url": server.url})
        finally:
            settings.address_file.unlink(missing_ok=True)


def installation(settings: Settings) -> str:
    """The same for two processes that share their runs."""
    return fingerprint(settings.redis_url, settings.namespace)
