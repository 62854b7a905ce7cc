"""One worker process, wired together."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from celery import Celery

from prao.agent.loading import load_catalog
from prao.base.errors import Unavailable
from prao.base.extras import install_command
from prao.base.settings import Settings
from prao.client.address import find_redis
from prao.client.broker import Broker
from prao.engine.engine import Engine
from prao.engine.step_context import Services
from prao.memory.service.service import MemoryService
from prao.models.providers import Providers
from prao.run.transitions import Transition
from prao.runtime.celery.users_tasks import UsersTasks
from prao.runtime.notices.notifier import Notifier
from prao.runtime.tools.local import LocalTools
from prao.runtime.upkeep import Upkeep
from prao.store.connection import Connection
from prao.store.registry import Registry
from prao.store.scheduling.leases import Claim
from prao.store.store import Store

log = logging.getLogger(__name__)


def _span_reporter() -> Callable[[Claim, Transition], None] | None:
    """OpenTelemetry's own variables say where spans go. Without them none is made."""
    if not (os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT") or os.getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")):
        return None
    try:
        from prao.runtime.spans import Spans
    except ModuleNotFoundError:
        log.warning("An OTLP endpoint is set, but no span is sent. Run `%s`.", install_command("otel"))
        return None
    return Spans().report


class Node:
    def __init__(
        self, settings: Settings, app: Celery, *, embedded: bool = False, promote: bool = False
    ) -> None:
        self._settings, self._embedded, self._promote = settings, embedded, promote or embedded
        self.catalog = load_catalog(settings)
        self._broker = Broker(app)
        connection = Connection(
            find_redis(settings), settings.namespace, patient=True, min_replicas=settings.min_replicas
        )
        self.store = Store(connection, settings, self._broker.publish)
        chat = Providers(settings)
        self.memory = MemoryService(
            settings, connection, broker=self._broker.connect, chat=chat, embedded=embedded
        )
        services = Services(
            settings,
            self.store,
            LocalTools(self.catalog, UsersTasks(settings)),
            chat,
            self.memory.remembering,
        )
        self.engine = Engine(services, _span_reporter())
        notifier = Notifier(self.store, services.toolbox, services.settings)
        self._upkeep = Upkeep(self.store, self._broker, notifier.wake)
        self._described: dict[str, Any] = {}

    def prepare(self) -> None:
        """Before the first task is taken. Raises Unavailable if this process must not start."""
        self.memory.start(self._broker.publish_reflection)
        for name, problems in self.catalog.problems.items():
            log.error("The agent %s is not loaded:\n%s", name, "\n".join(problems))
        for name, agent in self.catalog.agents.items():
            for warning in agent.warnings:
                log.warning("%s", warning)
            if not self.store.registry.publish(agent.definition, promote=self._promote):
                log.warning("A newer definition of %s is current. To go back, start with --promote.", name)
        if self._embedded and not Settings.load().redis_url:
            # This stack is the whole installation, so an agent whose folder is gone must stop ticking.
            self.store.registry.retire_all_but(self.catalog.agents)
        self._upkeep.start_sweeping()

    def reload(self) -> None:
        """Read the folders again. An agent that no longer loads stays as it was."""
        fresh, agents = load_catalog(self._settings), self.catalog.agents
        for name, problems in fresh.problems.items():
            log.error("The agent %s is not loaded again:\n%s", name, "\n".join(problems))
        for name, agent in fresh.agents.items():
            agents[name] = agent  # in place, since the toolbox reads this dict
            self.store.registry.publish(agent.definition, promote=True)
        gone = agents.keys() - fresh.agents.keys() - fresh.problems.keys()
        for name in gone:
            del agents[name]
        self.store.registry.retire_all_but(self.store.registry.versions().keys() - gone)
        log.info("The agents were loaded again.")

    def serve(self, queues: list[str], taking_tasks: Callable[[], bool]) -> None:
        self._taking_tasks = taking_tasks
        name = f"{socket.gethostname()}:{os.getpid()}"
        self._described = {"name": name, "queues": queues, "agents": sorted(self.catalog.agents)}
        self._announce()
        self._upkeep.start(
            self._announce, lambda parked: parked.queue in queues and self.engine.has(parked.need)
        )

    def stop(self) -> None:
        self._upkeep.stop()
        self.memory.stop()
        # Not patient: Redis may have gone first, and must not hold up the exit.
        with suppress(Unavailable):
            Registry(Connection(self.store.connection.url, self._settings.namespace)).withdraw(
                self._described
            )

    def _announce(self) -> None:
        registry = self.store.registry
        # The health check reads this, so a worker that has lost its broker must not say that it is there.
        (registry.announce if self._taking_tasks() else registry.withdraw)(self._described)
        # Redis may have been emptied, or a stack may have retired this worker's agents.
        for name in self.catalog.agents.keys() - registry.versions().keys() - registry.retired().keys():
            registry.publish(self.catalog.agents[name].definition)
