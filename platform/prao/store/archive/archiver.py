"""Copying ended runs to the archive, and purging them from Redis once they are there.

A run's end only puts its key in a queue, which one worker at a time empties on a thread of its own. When a
run's retention is over, the sweeper queues it again. It is purged only if the archive is seen to hold it.
"""

import logging
import math
import secrets
import time
from typing import TYPE_CHECKING

from prao.base import fault_points
from prao.base.errors import ArchiveUnavailable, NewerFormat, RedisUnavailable
from prao.store.archive.link import ArchiveLink
from prao.store.archive.records import ArchivedRun, read_ended
from prao.store.inbox.escalations import Inbox
from prao.store.runs.reader import Runs

if TYPE_CHECKING:
    from prao.store.archive.database import Archive

log = logging.getLogger(__name__)

_AT_ONCE = 50
_FILE_BYTES = 2**24
"""A transaction ends once it holds this much of files."""
_IDLE_CHECK = 10
_SET_ASIDE = 60
"""How long a run that could not be copied is passed over, so that it holds up no other."""


class Archiver:
    def __init__(
        self, link: ArchiveLink, runs: Runs, inbox: Inbox, retention: float | None, lease: float
    ) -> None:
        self._link, self._runs, self._inbox, self._connection = link, runs, inbox, runs.connection
        self._retention, self._lease = retention, lease
        self._name = secrets.token_hex(8)
        self._rested_at = -math.inf
        self._fault: str | None = None
        self._aside: dict[str, float] = {}

    def work(self) -> bool:
        """Copy a batch, if it is this worker's turn. Returns whether there is more to do at once."""
        self._aside = {key: until for key, until in self._aside.items() if until > time.monotonic()}
        turn = self._connection.script(
            "archive_turn",
            worker=self._name,
            lease=self._lease,
            limit=_AT_ONCE + len(self._aside),
            over_limit=True,
        )
        if not turn:
            return False
        registered, scanning, erased, queued = turn
        waiting = [key.decode() for key in queued if key.decode() not in self._aside][:_AT_ONCE]
        idle = registered and not (waiting or erased or scanning or self._fault)
        if idle and self._connection.now() - self._rested_at < _IDLE_CHECK:
            return False
        try:
            archive = self._link.unchecked()
            identity = archive.identity()
            self._link.check(identity, registered)
            archive.delete([key.decode() for key in erased])
            copied = self._copy(archive, waiting)
            fault_points.point("archive.after_copy")
            self._settle(
                id=identity, erased=[key.decode() for key in erased], copied=copied, clear=not self._aside
            )
            old = archive.ended_before(self._oldest_kept()) if self._retention is not None else []
            archive.delete(old)
        except (ArchiveUnavailable, NewerFormat) as error:
            if str(error) != self._fault:
                log.error("Ended runs stay in Redis until the archive can take them. %s", error)
            self._fault = str(error)
            self._settle(down=self._fault)
            return False
        if self._fault:
            log.info("The archive is taking runs again.")
        self._fault, self._rested_at = None, self._connection.now()
        return bool(len(waiting) == _AT_ONCE or erased or scanning or old)

    def give_up_turn(self) -> None:
        self._settle(leaving=True)

    def _settle(self, **given: object) -> None:
        self._connection.script("archive_settle", worker=self._name, over_limit=True, **given)

    def _oldest_kept(self) -> float:
        return -math.inf if self._retention is None else self._connection.now() - self._retention

    def _copy(self, archive: "Archive", run_keys: list[str]) -> list[tuple[str, str | None, int]]:
        """Returns each run that is dealt with, and the version that is safe: none if it is live or gone."""
        current = self._connection.batch([("HMGET", key, "ended", "amended") for key in run_keys])
        oldest_kept, done, batch = self._oldest_kept(), [], dict[str, ArchivedRun]()
        for key, (ended, changes), there in zip(run_keys, current, archive.versions(run_keys), strict=True):
            amended = int(changes or 0)
            if ended and there != (float(ended), amended) and float(ended) >= oldest_kept:
                archived = self._read(key)
                if archived is None:
                    continue
                batch[key] = archived
            done.append((key, ended and ended.decode(), amended))
            if sum(len(content) for each in batch.values() for content in each.files.values()) > _FILE_BYTES:
                self._put(archive, batch)
                batch = {}
        self._put(archive, batch)
        return [each for each in done if each[0] not in self._aside]

    def _read(self, key: str) -> ArchivedRun | None:
        try:
            return read_ended(self._runs, self._inbox, key)
        except RedisUnavailable:
            raise
        except Exception as error:
            self._set_aside(key, error)
            return None

    def _put(self, archive: "Archive", batch: dict[str, ArchivedRun]) -> None:
        """If the archive is up and yet refuses the batch, each run is tried alone."""
        try:
            if batch:
                archive.put(list(batch.values()))
        except Exception as error:
            archive.check_writable()
            if len(batch) == 1:
                self._set_aside(next(iter(batch)), error)
            else:
                for key, archived in batch.items():
                    self._put(archive, {key: archived})

    def _set_aside(self, key: str, error: Exception) -> None:
        cause = str(error).partition("\n")[0]
        fault = f"Run {key.rpartition(':')[2]} could not be archived, and stays in Redis: {cause}"
        log.error("%s", fault)
        self._aside[key] = time.monotonic() + _SET_ASIDE
        self._settle(fault=fault)
