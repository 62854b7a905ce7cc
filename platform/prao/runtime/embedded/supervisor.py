"""The process that runs a temporary Redis or worker until the last command that needs it has ended."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress

from dotenv import load_dotenv

from prao.base.errors import PraoError
from prao.base.settings import Settings
from prao.runtime.embedded.ownership import Seat
from prao.runtime.embedded.services import CONCURRENCY, home_redis, installation
from prao.runtime.embedded.temporary import READY

_LAST_STEPS = 8
"""Seconds for steps in flight to finish. One that is cut off is recovered as after any crash."""


def keep_redis(settings: Settings, report: Callable[[str], None]) -> None:
    with Seat(settings.home, "redis").kept() as wait_until_alone, home_redis(settings):
        report(READY)
        wait_until_alone()


def keep_worker(settings: Settings, report: Callable[[str], None]) -> None:
    from prao.runtime.celery.workers import run_worker

    def stop_when_alone() -> None:
        wait_until_alone()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_LAST_STEPS)
        os._exit(1)

    def on_ready() -> None:
        report(READY)
        threading.Thread(target=stop_when_alone, daemon=True).start()

    load_dotenv(".env")
    with ExitStack() as stack:
        wait_until_alone = stack.enter_context(Seat(settings.home, "worker").kept(installation(settings)))
        if _uses_home_redis(settings):  # then it must outlast our last step
            stack.enter_context(Seat(settings.home, "redis").joined(lambda: None))
        run_worker(settings, concurrency=CONCURRENCY, embedded=True, on_ready=on_ready)


def _uses_home_redis(settings: Settings) -> bool:
    return settings.address_file.exists() and str(settings.redis_url) in settings.address_file.read_text()


def main(service: str, descriptor: str) -> None:
    os.set_inheritable(int(descriptor), False)
    pipe = os.fdopen(int(descriptor), "w")

    def report(message: str) -> None:
        if not pipe.closed:
            with suppress(BrokenPipeError), pipe:
                pipe.write(message)

    keep = keep_redis if service == "redis" else keep_worker
    try:
        keep(Settings.model_validate_json(sys.stdin.read()), report)
    except PraoError as error:
        report(str(error))
        raise
    # The seat is free, so we count as gone: do not wait for a tool's threads.
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
