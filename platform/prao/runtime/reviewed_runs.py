"""Loads an ended run to learn from, unless it has been forgotten or erased."""

from dataclasses import dataclass

from prao.domain.definitions import Definition
from prao.domain.errors import NotFound
from prao.domain.memory_scope import Scope
from prao.domain.runs import Run
from prao.state.connection import Connection
from prao.state.outbox import Outbox
from prao.state.registry import Registry
from prao.state.runs import Runs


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
        forgotten = Outbox(self.connection).forgotten(tenant, Scope.of(tenant, definition).space, run_id)
        return None if forgotten else (run, definition)
