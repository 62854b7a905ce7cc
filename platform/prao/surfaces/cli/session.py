"""A command's way to the runs: the stack that is up, or a temporary one."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from prao.agent.definitions import AgentInfo, Definition
from prao.base.errors import InvalidInput, UnknownAgent, suggest
from prao.base.settings import Settings
from prao.client.client import Client
from prao.runtime.embedded.temporary import attached, will_keep_working
from prao.store.connection import Connection
from prao.store.registry import Registry
from prao.surfaces.cli.terminal import note

if TYPE_CHECKING:
    from prao.agent.loading import Catalog, LoadedAgent


def local_catalog(settings: Settings, folders: list[Path] | None = None) -> "Catalog":
    from prao.agent.loading import load_catalog

    with redirect_stdout(sys.stderr):  # a tools.py may print as it loads
        return load_catalog(settings, folders)


def local_agent(catalog: "Catalog", name: str) -> "LoadedAgent":
    if name in catalog.problems:
        raise InvalidInput("\n  ".join([f"{name} does not load.", *catalog.problems[name]]))
    if name not in catalog.agents:
        where = "Agents are looked for in ./agents, or in PRAO_AGENTS if it is set."
        raise UnknownAgent(
            f'There is no agent "{name}". {suggest(name, [*catalog.agents, *catalog.problems])} {where}'
        )
    return catalog.agents[name]


@dataclass
class Session:
    settings: Settings
    client: Client
    _registry: Registry
    _stack: ExitStack
    shared: bool
    """Its Redis is the one in PRAO_REDIS_URL."""

    @cached_property
    def catalog(self) -> "Catalog":
        return local_catalog(self.settings)

    @cached_property
    def has_lasting_worker(self) -> bool:
        return will_keep_working(self.settings)

    def ensure_worker(self) -> None:
        """Until the command ends."""
        self._stack.enter_context(attached(self.settings))

    def definition(self, agent: str) -> Definition:
        """The agent as workers have it or, with no worker up, as the next will read it from its folder."""
        if not self.client.workers() and self._reads_folders(agent):
            self._registry.publish(local_agent(self.catalog, agent).definition, promote=True)
        try:
            return self._registry.current(agent)
        except UnknownAgent:
            if agent in self.catalog.agents and agent not in self._registry.retired():
                advice = "Workers read agents as they start: restart `prao up`"
                raise UnknownAgent(f"{agent} is here, but no worker has it. {advice}.") from None
            if agent in self.catalog.problems:
                local_agent(self.catalog, agent)
            raise

    def publish_agents(self) -> None:
        """So that triggers fire although no worker is up to have published them."""
        if not self.client.workers():
            for name, agent in self.catalog.agents.items():
                if self._reads_folders(name):
                    self._registry.publish(agent.definition, promote=True)

    def agents(self) -> list[AgentInfo]:
        """Those that a job could be given to now."""
        if self.shared or self.client.workers():
            self.publish_agents()
            return self.client.agents()
        return [AgentInfo.of(agent.definition) for agent in self.catalog.agents.values()]

    def say_if_idle(self, what: str) -> None:
        if not self.has_lasting_worker:
            note(f"No worker is up, so {what} kept until one is: start `prao up`.")

    def _reads_folders(self, agent: str) -> bool:
        """On a shared Redis, what a fleet has published stands, even while the fleet is down."""
        return not self.shared or agent not in self._registry.versions()


@contextmanager
def session(tenant: str | None = None) -> Iterator[Session]:
    given = Settings.load_for_worker()
    with ExitStack() as stack:
        settings = stack.enter_context(attached(given, worker=False))
        client = stack.enter_context(Client(settings=settings, tenant=tenant))
        connection = stack.enter_context(closing(Connection(str(settings.redis_url), settings.namespace)))
        yield Session(settings, client, Registry(connection), stack, shared=bool(given.redis_url))
