"""Loads an ended run to learn from, unless it has been forgotten or erased."""

from dataclasses import dataclass

from prao.agent.definitions import Definition
from prao.base.errors import NotFound
from prao.memory.records.scope import MemoryScope
from prao.memory.redis.outbox import Outbox
from prao.run.views import Run
from prao.store.connection import Connection
from prao.store.registry import Registry
from prao.store.runs.reader import Runs


@dataclass(frozen=True)
class ReviewedRuns:
    connection: Connection
    registry: Registry

    def load(self, run_id: str, tenant: str | None) -> tuple[Run, Definition] | None:
        try:
            run = Runs(self.connection).get(self.connection.keys(tenant), run_id)
        except NotFound:
            return None
        if run.agent_version is None:
            return None
        definition = self.registry.pinned(run.agent_version)
        forgotten = Outbox(self.connection).forgotten(
            tenant, MemoryScope.of(tenant, definition).space, run_id
        )
        return None if forgotten else (run, definition)
