"""What Redis knows of the installation's archive, and this process's way to it."""

import threading
from typing import TYPE_CHECKING

from prao.base.errors import ArchiveUnavailable
from prao.base.records import Record
from prao.store.connection import Connection

if TYPE_CHECKING:
    from prao.store.archive.database import Archive

_SILENT_FOR = 60
"""How long the archive counts as up with no worker having reached it."""

NOT_SET = "This installation has an archive, and PRAO_ARCHIVE_URL is not set here."


class ArchiveState(Record):
    """Whether the archive is `up`, and how many runs are `waiting` to be copied, the oldest for how long."""

    up: bool
    waiting: int
    oldest_seconds: float


def read_state(connection: Connection) -> tuple[ArchiveState, str | None] | None:
    """And what last went wrong. None if the installation has no archive."""
    fleet = connection.keys().fleet
    queue = fleet("archive", "queue")
    (reached, down, fault), waiting, first = connection.batch(
        [
            ("HMGET", fleet("archive"), "reached", "down", "fault"),
            ("ZCARD", queue),
            ("ZRANGE", queue, 0, 0, "WITHSCORES"),
        ]
    )
    if reached is None:
        return None
    now = connection.now()
    up = not down and now - float(reached) < _SILENT_FOR
    state = ArchiveState(up=up, waiting=waiting, oldest_seconds=max(0, now - float(first[1])) if first else 0)
    return state, fault.decode() if fault else None


class ArchiveLink:
    def __init__(self, connection: Connection, url: str | None) -> None:
        self._connection, self.url = connection, url
        self._key = connection.keys().fleet("archive")
        self._archive: Archive | None = None
        self._checked = False
        self._lock = threading.Lock()

    def attach(self) -> None:
        """From now on no worker purges a run that is not in the archive, whatever its own settings are."""
        self._connection.batch_over_limit([("HSETNX", self._key, "reached", self._connection.now())])

    def is_attached(self) -> bool:
        return bool(self._connection.call("EXISTS", self._key))

    def detach(self) -> int:
        """Let runs expire without being copied. Returns how many were still waiting."""
        total = 0
        while True:
            dropped = self._connection.script("archive_detach", over_limit=True)
            if not dropped:
                return total
            total += dropped

    def unchecked(self) -> "Archive":
        """The database at the URL, whether or not it is the installation's."""
        with self._lock:
            if self._archive is None:
                from prao.store.archive.database import Archive

                assert self.url
                self._archive = Archive(self.url, self._connection.namespace)
            return self._archive

    def open(self) -> "Archive":
        """Raises ArchiveUnavailable if the URL leads to another database than the workers write to."""
        archive = self.unchecked()
        if not self._checked:
            self.check(archive.identity(), self._connection.call("HGET", self._key, "id"))
            self._checked = True
        return archive

    def required(self) -> "Archive | None":
        """For what must not pass an archive over. None if the installation has none."""
        if not self.url and self.is_attached():
            raise ArchiveUnavailable(
                f"{NOT_SET} Set it or, if the archive is given up, run `prao archive detach`."
            )
        return self.open() if self.url else None

    def check(self, identity: str, registered: bytes | None) -> None:
        if registered and registered.decode() != identity:
            raise ArchiveUnavailable(
                f"{self.unchecked().where} is not the archive that this installation uses, or it has "
                "been emptied. Give every process the same PRAO_ARCHIVE_URL, with a whole path for SQLite. "
                "To go on with this one, run `prao archive detach`."
            )

    def forget_identity(self) -> None:
        """After a restore into another database."""
        self._connection.call("HDEL", self._key, "id", "scanned")

    def close(self) -> None:
        if self._archive:
            self._archive.close()
