"""A stack for as long as commands need one."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.runtime.embedded.home import last_words, open_log
from prao.runtime.embedded.ownership import Seat, Service
from prao.runtime.embedded.services import installation

READY = "ready"


@contextmanager
def attached(settings: Settings, *, worker: bool = True) -> Iterator[Settings]:
    """Settings with the URL of a Redis that is up. What is missing is started, for all commands to share.

    With `worker=False` no worker is started, so that a command that only looks sets no job going.
    """
    with ExitStack() as stack:
        if not settings.redis_url:
            settings = stack.enter_context(_with_redis(settings))
        if worker:
            stack.enter_context(_with_worker(settings))
        yield settings


def will_keep_working(settings: Settings) -> bool:
    """Whether there is a worker that does not end with the commands now running."""
    if (holder := Seat(settings.home, "worker").holder()) and holder.serves == installation(settings):
        return not holder.temporary
    return _has_workers(settings)


@contextmanager
def _with_redis(settings: Settings) -> Iterator[Settings]:
    from prao.client.address import find_redis

    with Seat(settings.home, "redis").joined(lambda: _start_keeper("redis", settings)):
        yield settings.model_copy(update={"redis_url": find_redis(settings)})


@contextmanager
def _with_worker(settings: Settings) -> Iterator[None]:
    if will_keep_working(settings):
        yield
        return
    seat = Seat(settings.home, "worker")
    with seat.joined(lambda: _start_keeper("worker", settings)) as holder:
        if holder.serves != installation(settings):
            raise seat.in_use_by(holder, ", which serves another Redis or namespace")
        yield


def _has_workers(settings: Settings) -> bool:
    from prao.client.client import Client

    with Client(settings=settings) as client:
        return bool(client.workers())


def _start_keeper(service: Service, settings: Settings) -> None:
    """In a session of its own: the command that starts it may end, or be killed, before others do."""
    log = settings.home / f"temporary-{service}.log"
    reading, writing = os.pipe()
    with os.fdopen(reading) as report:
        with os.fdopen(writing, "w"), open_log(log) as output:
            command = [sys.executable, "-P", "-m", "prao.runtime.embedded.supervisor", service, str(writing)]
            keeper = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                pass_fds=[writing],
                start_new_session=True,
            )
        threading.Thread(
            target=keeper.communicate, args=[settings.model_dump_json().encode()], daemon=True
        ).start()
        try:
            said = report.read()
        except KeyboardInterrupt:
            keeper.kill()
            raise
    if said != READY:
        raise Unavailable(said or f"The temporary {service} did not start. {last_words(log)}")
