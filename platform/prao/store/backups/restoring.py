"""Filling an empty namespace from a backup. From `begin` until `finish`, every other script is refused."""

import re
from collections.abc import Iterable

from prao.base.errors import Conflict
from prao.store.backups.key_dump import Piece, writing
from prao.store.backups.snapshots import key_batches
from prao.store.connection import Connection
from prao.store.registry import Registry, next_tick, timers_of

_RUN = re.compile(r"@[^:]*:run:[^:]+")
_COMMANDS, _BYTES, _RUNS = 400, 2**20, 200


def is_run(piece: Piece) -> bool:
    return bool(_RUN.fullmatch(piece.key))


class Restoring:
    def __init__(self, connection: Connection, backup_id: str) -> None:
        self._connection, self._keys = connection, connection.keys()
        self._turn, self._mine = self._keys.fleet("backup"), f"restore {backup_id}"

    def was_begun(self) -> bool:
        """Whether an earlier try with this backup was cut short. Raises Conflict if another has the turn."""
        holder = self._connection.call("GET", self._turn)
        if holder and not holder.startswith(b"restore "):
            raise Conflict("A backup of this installation is being taken. Restore once it has ended.")
        if holder and holder.decode() != self._mine:
            raise Conflict(
                "A restore of another backup has not finished here. Finish it with that file, or use an "
                "empty Redis and empty memory stores."
            )
        return bool(holder)

    def holds_data(self) -> bool:
        """Definitions do not count: any worker leaves them, and publishes them again as it starts."""
        tenants = key_batches(self._connection, f"{self._keys.namespace}:@")
        return bool(self._connection.call("EXISTS", self._keys.fleet("tokens")) or next(tenants, None))

    def begin(self) -> bool:
        """Returns False, with nothing changed, if data has come since the caller looked."""
        if self._connection.call("SETNX", self._turn, self._mine) and self.holds_data():
            self.finish()
            return False
        return self.was_begun()

    def load(self, pieces: Iterable[Piece], *, went_on: bool) -> None:
        """With `went_on`, the source may have done more after the backup was taken."""
        self._clear()
        runs = sorted(self._write(pieces))
        for start in range(0, len(runs), _RUNS):
            self._connection.script(
                "reopen", for_backups=True, runs=runs[start : start + _RUNS], went_on=went_on
            )
        if went_on:
            self._skip_missed_ticks()

    def finish(self) -> None:
        self._connection.call("DEL", self._turn)

    def _clear(self) -> None:
        spared = (
            self._turn,
            self._keys.fleet("memory-stores"),
            self._keys.fleet("outbox", "lock", "restore"),
        )
        for keys in key_batches(self._connection, f"{self._keys.namespace}:"):
            self._connection.batch([("UNLINK", key) for key in keys if key.decode() not in spared])

    def _write(self, pieces: Iterable[Piece]) -> set[str]:
        """Returns the keys of the runs."""
        runs, commands, size = set(), [], 0
        for piece in pieces:
            if is_run(piece):
                runs.add(f"{self._keys.namespace}:{piece.key}")
            for command in writing(self._keys.namespace, piece):
                commands.append(command)
                size += sum(len(part) for part in command if isinstance(part, bytes))
            if len(commands) > _COMMANDS or size > _BYTES:
                self._connection.batch(commands)
                commands, size = [], 0
        self._connection.batch(commands)
        return runs

    def _skip_missed_ticks(self) -> None:
        """The source may have fired them."""
        timers, now = self._keys.fleet("timers"), self._connection.now()
        for definition in Registry(self._connection).all_current():
            for name, trigger in timers_of(definition).items():
                if (due := self._connection.call("ZSCORE", timers, name)) and float(due) <= now:
                    self._connection.call("ZADD", timers, next_tick(trigger, float(due), now), name)
