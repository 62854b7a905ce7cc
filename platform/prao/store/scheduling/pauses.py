"""Which agents are paused, and for whom. The scripts that offer, claim and begin a write all look here."""

from dataclasses import dataclass
from datetime import datetime

from prao.base.durations import moment
from prao.base.records import Record
from prao.store.connection import Connection


class Pause(Record):
    """That `agent` has been paused `since` some time, `by` someone.

    With no `tenant`, it is for all of them.
    """

    agent: str
    tenant: str | None = None
    by: str | None = None
    since: datetime

    def covers(self, agent: str, tenant: str | None) -> bool:
        """Whether it holds up the runs of `agent` for `tenant`."""
        return self.agent == agent and self.tenant in (None, tenant)


@dataclass(frozen=True)
class Pauses:
    connection: Connection

    def begin(self, agent: str, tenant: str | None, by: str | None) -> None:
        pause = Pause(agent=agent, tenant=tenant, by=by, since=moment(self.connection.now()))
        self.connection.batch_over_limit(
            [("HSETNX", self._key, _field(agent, tenant), pause.model_dump_json())]
        )

    def end(self, agent: str, tenant: str | None) -> None:
        self.connection.batch_over_limit([("HDEL", self._key, _field(agent, tenant))])

    def all(self) -> list[Pause]:
        found = map(Pause.model_validate_json, self.connection.call("HVALS", self._key))
        return sorted(found, key=lambda pause: (pause.agent, pause.tenant or ""))

    @property
    def _key(self) -> str:
        return self.connection.keys().fleet("paused")


def _field(agent: str, tenant: str | None) -> str:
    return agent if tenant is None else f"{agent} {tenant}"
