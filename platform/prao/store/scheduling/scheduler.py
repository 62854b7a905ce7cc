"""Scripts that make steps ready, and the messages that tell workers so."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from prao.store.connection import Connection

log = logging.getLogger(__name__)


class StepMessage(NamedTuple):
    """That a run has a step to take. It may be lost or doubled: the run's record is the truth."""

    tenant: str | None
    run_id: str
    seq: int
    phase: str
    agent: str
    queue: str
    priority: int

    @classmethod
    def parse(cls, fields: Sequence[bytes]) -> "StepMessage":
        tenant, run_id, seq, phase, agent, queue, priority = (field.decode() for field in fields)
        return cls(tenant or None, run_id, int(seq), phase, agent, queue, int(priority))


@dataclass(frozen=True)
class Scheduler:
    connection: Connection
    publish: Callable[[StepMessage], None]

    def run(self, script: str, /, *blobs: bytes | str, **given: Any) -> list[Any]:
        """Run a script, publish the steps that it made ready, and return the rest of its reply."""
        messages, *reply = self.connection.script(script, *blobs, **given)
        try:
            for message in messages:
                self.publish(StepMessage.parse(message))
        except Exception as error:
            # The change is made and must be reported as made. The sweeper finds what was not published.
            log.warning("The broker did not take a step, which will be offered again: %s", error)
        return list(reply)
