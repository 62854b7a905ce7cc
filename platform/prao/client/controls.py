"""Pausing, resuming and retiring an agent."""

from collections import Counter
from dataclasses import dataclass

from prao.base.errors import Conflict, InvalidInput
from prao.base.records import Record
from prao.run.views import ENDED, STATUSES
from prao.store.keys import Keys, part
from prao.store.scheduling.pauses import Pause
from prao.store.store import Store
from prao.store.tenants import every_tenant


class AgentState(Record):
    """Whether `agent` is at work, as the client's tenant sees it. With no tenant, it is about all of them.

    - `paused` says that none of those runs moves, and `retired` that it takes no new jobs.
    - `pauses` are those in force. With no tenant, the pauses of single tenants are among them.
    - `live` counts the runs that have not ended, by status.
    """

    agent: str
    paused: bool
    retired: bool
    pauses: list[Pause]
    live: dict[str, int]


@dataclass(frozen=True)
class Controls:
    store: Store
    keys: Keys

    def pause(self, agent: str, by: str | None) -> AgentState:
        self._check(agent)
        self.store.pauses.begin(agent, self.keys.tenant, by)
        return self.state(agent)

    def resume(self, agent: str) -> AgentState:
        self._check(agent)
        self.store.pauses.end(agent, self.keys.tenant)
        if self.keys.tenant is None:
            self.store.registry.bring_back(agent)
        self.store.parking.wake_resumed(self.store.parking.parked())
        state = self.state(agent)
        if state.paused:
            raise Conflict(f"{agent} is still paused for all tenants. Resume it with no tenant.")
        return state

    def retire(self, agent: str) -> AgentState:
        if self.keys.tenant is not None:
            raise InvalidInput(
                "An agent is retired for all tenants. Leave the tenant out, or pause it for this one."
            )
        self._check(agent)
        self.store.registry.retire(agent)
        return self.state(agent)

    def state(self, agent: str) -> AgentState:
        self._check(agent)
        pauses = [each for each in self.pauses() if each.agent == agent]
        return AgentState(
            agent=agent,
            paused=any(each.covers(agent, self.keys.tenant) for each in pauses),
            retired=agent in self.store.registry.retired(),
            pauses=pauses,
            live=self._live(agent),
        )

    def pauses(self) -> list[Pause]:
        tenant = self.keys.tenant
        return [each for each in self.store.pauses.all() if tenant is None or each.tenant in (None, tenant)]

    def _live(self, agent: str) -> dict[str, int]:
        connection, counts = self.store.connection, Counter[str]()
        live = [status for status in STATUSES if status not in ENDED]
        for keys in every_tenant(connection) if self.keys.tenant is None else [self.keys]:
            own = f"{keys.home}runs:agent:{part(agent)}"
            found = connection.batch(
                [("ZINTERCARD", 2, own, f"{keys.home}runs:status:{status}") for status in live]
            )
            counts += Counter(dict(zip(live, found, strict=True)))
        return dict(counts)

    def _check(self, agent: str) -> None:
        """An agent whose folder is gone may still have live runs."""
        if agent not in self.store.registry.every_name():
            self.store.registry.current(agent)  # raises UnknownAgent, with the names that there are
