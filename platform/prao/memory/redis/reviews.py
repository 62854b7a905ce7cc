"""Ended runs that wait for reflection, or to be studied for a plan. A claim is a lease, so none is lost."""

from typing import Literal

from prao.base.values import as_json
from prao.memory.redis.outbox import Outbox, ring
from prao.store.connection import Command, Connection, loads
from prao.store.keys import Keys

Kind = Literal["reflect", "study"]
Due = tuple[str, str | None]
"""A run's id and its tenant."""

BELL = "reviews"


def request_review(keys: Keys, kind: Kind, run_id: str, now: float) -> list[Command]:
    member = as_json([run_id, keys.tenant])
    return [["ZADD", keys.fleet("outbox", kind), "NX", repr(now), member], *ring(keys, BELL)]


class Reviews:
    def __init__(self, connection: Connection, kind: Kind) -> None:
        self._connection, self._kind = connection, kind
        self._queue = connection.keys().fleet("outbox", kind)

    def claim(self, most: int, lease: float) -> list[Due]:
        claimed = Outbox(self._connection).claim(self._kind, most, lease)
        return [tuple(loads(member.encode())) for member, _ in claimed]

    def pending(self) -> list[Due]:
        return [tuple(loads(member.encode())) for member in Outbox(self._connection).members(self._kind)]

    def begin(self, due: Due, lease: float) -> int:
        """Take the review, and return which attempt this is. 0 if it is done, or another has it."""
        named = {"queue": self._queue, "member": as_json(due), "lock": self._lock(due)}
        return int(self._connection.script("review_begin", **named, lease=lease))

    def put_off(self, due: Due, delay: float) -> None:
        again = repr(self._connection.now() + delay)
        self._connection.batch(
            [["ZADD", self._queue, "XX", again, as_json(due)], ["HSET", self._lock(due), "until", again]]
        )

    def finish(self, due: Due, commands: list[Command]) -> None:
        """Run the commands, unless the review has been finished before."""
        named = {"queue": self._queue, "member": as_json(due), "lock": self._lock(due)}
        self._connection.script("review_finish", **named, commands=commands)

    def _lock(self, due: Due) -> str:
        return self._connection.keys(due[1]).of("review", self._kind, due[0])
