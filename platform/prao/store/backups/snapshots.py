"""A namespace as it was at one moment, read at leisure while the fleet goes on.

From that moment, every script copies a key before it first changes it (lua/lib/backups.lua), and notes it
in a hash. So a key that is still not noted after it has been read was read as it stood at that moment.
The others are read from their copies.
"""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, count
from typing import Any, NamedTuple

from redis import ResponseError

from prao.base.errors import Unavailable
from prao.store.backups.key_dump import Piece, Value, reading, values_of
from prao.store.connection import Connection

_TURN = 60
"""How long a backup that was killed goes on having keys copied for it."""
_KEYS, _MEMBERS, _BYTES = 200, 500, 250_000
"""The most for one batch, and for one key within it. A larger key is read in pages."""
_NO_KEY = -2
# What describes the processes and stores of one installation, and means nothing in another.
_LOCAL = re.compile(
    rb"(workers|workers:heard|memory-stores|sweeps|claimed|marks|backup|archive:turn)$|(backup|bell|suspect|outbox:lock):"
)


class _Found(NamedTuple):
    key: bytes
    source: bytes
    """The key itself, or its copy."""
    kind: Any
    """A `Kind`, or "none" if there is no such key."""
    members: int
    size: int
    expires: int

    @property
    def small(self) -> bool:
        return self.members <= _MEMBERS and self.size <= _BYTES


def key_batches(connection: Connection, prefix: str) -> Iterator[list[bytes]]:
    """A key may come twice. One that is added or deleted meanwhile may not come at all."""
    cursor = None
    while cursor != 0:
        cursor, keys = connection.call("SCAN", cursor or 0, "MATCH", f"{prefix}*", "COUNT", _KEYS)
        if keys:
            yield keys


@contextmanager
def snapshot(connection: Connection) -> Iterator["Snapshot"]:
    """The moment is now. Raises Unavailable while another backup or a restore is under way."""
    turn, mine = connection.keys().fleet("backup"), secrets.token_hex(8)
    _, holder = connection.batch_over_limit([("SET", turn, mine, "NX", "EX", _TURN), ("GET", turn)])
    if holder.startswith(b"restore "):
        raise Unavailable("A restore has not finished here. Wait for it, or start `prao restore` again.")
    if holder.decode() != mine:
        raise Unavailable("Another backup is under way, or was killed in the last minute. Try again later.")
    try:
        # Tokens are written outside scripts, and one that came without its name could not be revoked.
        connection.script("backup_preserve", keys=["tokens", "token-names"], over_limit=True)
        yield Snapshot(connection, mine)
    finally:
        with suppress(Unavailable):  # The turn then lapses, and the next backup clears the copies.
            for keys in key_batches(connection, f"{turn}:"):
                _keep_turn(connection, mine)
                connection.call("UNLINK", *keys)
            connection.script("backup_turn", for_backups=True, id=mine, seconds=0)


def _keep_turn(connection: Connection, id: str) -> None:
    if not connection.script("backup_turn", for_backups=True, id=id, seconds=_TURN):
        raise Unavailable(f"The backup stood still for {_TURN} seconds and lost its moment. Take it again.")


class Snapshot:
    def __init__(self, connection: Connection, id: str) -> None:
        self._connection, self._id = connection, id
        self._prefix = f"{connection.namespace}:"
        self._changed = connection.keys().fleet("backup", id).encode()
        self._done: set[bytes] = set()

    def pieces(self) -> Iterator[Piece]:
        """A large key that changes while it is read comes again, from its start."""
        server = self._server()
        for keys in key_batches(self._connection, self._prefix):
            yield from self._read_unchanged(self._wanted(keys))
        cursor = None
        while cursor != 0:
            cursor, expiries = self._connection.call("HSCAN", self._changed, cursor or 0, "COUNT", _KEYS)
            yield from self._read_copies({key: int(expiries[key]) for key in self._wanted(list(expiries))})
        _keep_turn(self._connection, self._id)
        if self._server() != server:  # A scan cannot be taken up in another process.
            raise Unavailable("Redis was restarted during the backup. Take it again.")

    def _wanted(self, keys: Sequence[bytes]) -> list[bytes]:
        return [key for key in keys if key not in self._done and not _LOCAL.match(key, len(self._prefix))]

    def _unchanged(self, found: Sequence[_Found]) -> list[bool]:
        keys = [each.key for each in found]
        return [not noted for noted in self._connection.call("HMGET", self._changed, *keys)] if keys else []

    def _read_unchanged(self, keys: Sequence[bytes]) -> Iterator[Piece]:
        found = [each for each in self._survey(keys, b"") if each.kind != "none"]
        small = [each for each in found if each.small]
        pieces = self._whole(small)
        for each, piece, unchanged in zip(small, pieces, self._unchanged(small), strict=True):
            if unchanged:
                self._done.add(each.key)
                yield piece
        for each in found:
            if not each.small and all(self._unchanged([each])):
                yield from self._paged(each)
                if all(self._unchanged([each])):
                    self._done.add(each.key)

    def _read_copies(self, expiries: dict[bytes, int]) -> Iterator[Piece]:
        existed = [key for key, expires in expiries.items() if expires != _NO_KEY]
        copies = self._survey(existed, self._changed + b":")
        if any(each.kind == "none" for each in copies):
            raise Unavailable("Redis has dropped keys that the backup needs. Run `prao doctor`.")
        found = [each._replace(expires=expiries[each.key]) for each in copies]
        self._done.update(existed)
        yield from self._whole([each for each in found if each.small])
        yield from chain.from_iterable(self._paged(each) for each in found if not each.small)

    def _survey(self, keys: Sequence[bytes], prefix: bytes) -> list[_Found]:
        _keep_turn(self._connection, self._id)
        replies = self._connection.script("backup_survey", *(prefix + key for key in keys), for_backups=True)
        pairs = zip(keys, replies, strict=True)
        return [_Found(key, prefix + key, kind.decode(), *sizes) for key, (kind, *sizes) in pairs]

    def _whole(self, found: Sequence[_Found]) -> list[Piece]:
        replies = self._connection.batch([reading(each.source, each.kind) for each in found])
        pairs = zip(found, replies, strict=True)
        return [self._piece(each, values_of(each.kind, reply)) for each, reply in pairs]

    def _paged(self, found: _Found) -> Iterator[Piece]:
        start = 0
        for page in self._pages(found):
            _keep_turn(self._connection, self._id)
            if values := values_of(found.kind, page):
                yield self._piece(found, values, start)
                start += len(values)

    def _pages(self, found: _Found) -> Iterator[Any]:
        call, key = self._connection.call, found.source
        most = max(1, min(_MEMBERS, _BYTES * found.members // (found.size or 1)))
        if found.kind == "string":
            yield call("GET", key)
        elif found.kind == "list":
            for start in count(0, most):
                if not (page := call("LRANGE", key, start, start + most - 1)):
                    return
                yield page
        else:
            cursor = None
            while cursor != 0:
                scan = f"{found.kind[0].upper()}SCAN"
                cursor, page = call(scan, key, cursor or 0, "COUNT", most)
                if found.kind == "zset":  # Here redis-py has read the scores, and paired them.
                    page = [part for member, score in page for part in (member, repr(score).encode())]
                yield page

    def _piece(self, found: _Found, values: list[Value], start: int = 0) -> Piece:
        name, expires = found.key.decode().removeprefix(self._prefix), found.expires
        return Piece(
            key=name, kind=found.kind, values=values, start=start, expires=expires if expires > 0 else None
        )

    def _server(self) -> str | None:
        with suppress(ResponseError):  # some hosted services withhold INFO
            return str(self._connection.call("INFO", "server").get("run_id"))
        return None
