"""Who runs PRAO_HOME's Redis and its worker, and who is using them.

It is all file locks, which the system frees however their holder ends. Each seat has three:
`holder` is kept by the process that runs the service, `users` is shared by the commands that need it, and
`gate` is taken to start, join or leave, so that nobody meets a service half started.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Literal

from prao.base.errors import Unavailable
from prao.base.records import FORMAT, Record
from prao.runtime.embedded.home import make_folder
from prao.store.connection import check_format

Service = Literal["redis", "worker"]

_SHORT_COMMAND = 10
_GRACE = 30


class Holder(Record):
    format: int = FORMAT
    pid: int
    temporary: bool
    serves: str = ""
    """For a worker, a fingerprint of its Redis and namespace."""

    def __str__(self) -> str:
        return (
            f"{'the stack of another prao command' if self.temporary else '`prao up`'} (process {self.pid})"
        )


class Seat:
    def __init__(self, home: Path, service: Service) -> None:
        self.home, self.service = home, service

    def holder(self) -> Holder | None:
        """Waits for a service that is starting."""
        if not self._path("holder").exists():
            return None
        with self._locked("gate"):
            return self._holder()

    @contextmanager
    def joined(self, start: Callable[[], None]) -> Iterator[Holder]:
        """Keep the service up, calling `start` first if nobody runs it. The last to leave sees it end."""
        with self._open("users") as users:
            try:
                with self._locked("gate"):
                    fcntl.flock(users, fcntl.LOCK_SH)
                    if not self._holder():
                        start()
                    holder = self._holder()
                if not holder:
                    raise Unavailable(
                        f"The {self.service} stopped as it started. See the logs in {self.home}."
                    )
                yield holder
            finally:
                with self._locked("gate"):
                    fcntl.flock(users, fcntl.LOCK_UN)
                    self._see_off()

    @contextmanager
    def kept(self, serves: str = "") -> Iterator[Callable[[], None]]:
        """Hold the seat for the command at the gate. Yields a function that waits for all to leave."""
        with self._open("users") as users, self._held(temporary=True, serves=serves):
            yield lambda: fcntl.flock(users, fcntl.LOCK_EX)

    @contextmanager
    def taken(self, serves: str = "") -> Iterator[Callable[[], None]]:
        """Hold the seat for good. Yields a function to call once the service is ready."""
        deadline = time.monotonic() + _SHORT_COMMAND
        with ExitStack() as gate:
            gate.enter_context(self._locked("gate"))
            while holder := self._holder():
                gate.close()
                if not holder.temporary or time.monotonic() > deadline:
                    raise self.in_use_by(holder)
                time.sleep(0.05)
                gate.enter_context(self._locked("gate"))
            with self._held(temporary=False, serves=serves):
                yield gate.close

    def in_use_by(self, holder: Holder, detail: str = "") -> Unavailable:
        return Unavailable(
            f"{self.home} is locked by {holder}{detail}. Stop that first, or set PRAO_HOME to another folder."
        )

    def _see_off(self) -> None:
        # A shared lock is refused only once the keeper has found itself alone.
        if self._is_free("users", fcntl.LOCK_EX) or not self._is_free("users", fcntl.LOCK_SH):
            deadline = time.monotonic() + _GRACE
            while (holder := self._holder()) and holder.temporary and time.monotonic() < deadline:
                time.sleep(0.01)

    def _holder(self) -> Holder | None:
        while not self._is_free("holder", fcntl.LOCK_SH):
            if text := self._path("holder").read_text():
                holder = Holder.model_validate_json(text)
                check_format(holder.format, f"The stack in {self.home}")
                return holder
            time.sleep(0.01)
        return None

    @contextmanager
    def _held(self, *, temporary: bool, serves: str) -> Iterator[None]:
        with self._locked("holder") as file:
            file.truncate(0)
            file.write(Holder(pid=os.getpid(), temporary=temporary, serves=serves).model_dump_json())
            file.flush()
            yield

    @contextmanager
    def _locked(self, lock: str) -> Iterator[IO[str]]:
        with self._open(lock) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield file

    def _is_free(self, lock: str, mode: int) -> bool:
        with self._open(lock) as file:
            try:
                fcntl.flock(file, mode | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            return True

    def _open(self, lock: str) -> IO[str]:
        if not self._path(lock).exists():
            make_folder(make_folder(self.home) / "locks")
        return self._path(lock).open("a")

    def _path(self, lock: str) -> Path:
        return self.home / "locks" / f"{self.service}.{lock}"
