"""Flower, behind a login and with a bounded task list."""

import signal
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.runtime.embedded import ports
from prao.runtime.embedded.child_processes import Tethered
from prao.runtime.embedded.home import admin_token, last_words

USER = "admin"
MAX_TASKS = 10_000


def run_flower(settings: Settings, host: str, port: int, on_ready: Callable[[], None]) -> None:
    """Blocks until SIGTERM or SIGINT. Flower's own FLOWER_* variables apply, bar its address and login."""
    from flower import command
    from flower.app import Flower
    from flower.options import options

    from prao.client.broker import celery_app

    options.max_tasks = MAX_TASKS
    options.tasks_columns = "name,args,state,received,runtime,worker"
    options.purge_offline_workers = 3600
    command.apply_env_options()
    options.address, options.port = host, port
    options.basic_auth = [f"{USER}:{admin_token(settings)}"]
    command.extract_settings()
    command.setup_logging()

    # Never on an exchange that the user's workers share, whose events hold their tasks' arguments.
    app = celery_app(settings.model_copy(update={"event_exchange": None}))
    flower = Flower(capp=app, options=options, **command.settings)
    flower.start_http_server()
    flower.io_loop.add_callback(on_ready)
    for number in (signal.SIGTERM, signal.SIGINT):
        flower.io_loop.asyncio_loop.add_signal_handler(number, flower.stop)
    flower.start()


class FlowerServer:
    """Flower as a child process, where its work on events does not hold up the worker's threads."""

    def __init__(self, settings: Settings, port: int) -> None:
        self._settings, self._port = settings, port
        self._process: Tethered | None = None
        self.url = f"http://{ports.LOOPBACK}:{port}"

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.running

    def start(self) -> None:
        self.stop()
        self._process = Tethered(
            [sys.executable, "-P", "-m", __name__, str(self._port)],
            stdin=self._settings.model_dump_json(),
            log=self._settings.home / "flower.log",
        )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + 60
        while self.running and time.monotonic() < deadline:
            with (
                closing(HTTPConnection(ports.LOOPBACK, self._port, timeout=5)) as connection,
                suppress(OSError, HTTPException),
            ):
                connection.request("GET", "/healthcheck")
                connection.getresponse()
                return
            time.sleep(0.05)
        raise Unavailable(f"Flower did not start. {last_words(self._settings.home / 'flower.log')}")

    def stop(self) -> None:
        if self._process:
            self._process.kill()  # it has nothing to save
            self._process = None


if __name__ == "__main__":
    run_flower(Settings.model_validate_json(sys.stdin.read()), ports.LOOPBACK, int(sys.argv[1]), lambda: None)
