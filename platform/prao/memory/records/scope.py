"""Whose memory is meant: a tenant's, an agent's, a subject's, a shared space's."""

from collections.abc import Iterable
from typing import Self
from urllib.parse import quote

from prao.agent.definitions import Definition
from prao.base.records import Record

NOBODY = "\x1f"
"""A subject under which nothing can be stored. To read as it is to read only what has no subject."""


class MemoryScope(Record):
    tenant: str | None
    agent: str
    share: list[str]

    @classmethod
    def of(cls, tenant: str | None, definition: Definition) -> Self:
        policy = definition.agent.memory
        return cls(tenant=tenant, agent=definition.agent.name, share=policy.share if policy else [])

    @property
    def space(self) -> str:
        """Where episodes and facts go. An agent in several spaces writes once, so nothing counts twice."""
        return self._named("shared", *sorted(set(self.share))) if self.share else self._own

    @property
    def learner(self) -> str:
        """Who owns the learned lists: the first space that the agent shares, or else the agent."""
        return f"shared/{self.share[0]}" if self.share else self.agent

    def readable(self, known: Iterable[str]) -> list[str]:
        """The agent's own space, and those of the tenant's that bear a name which it shares."""
        prefix = self._named("shared", "")
        shared = {space for space in known if space.startswith(prefix)}
        joined = {space for space in shared if set(space.removeprefix(prefix).split("/")) & set(self.share)}
        return sorted({self._own, self.space, *joined})

    @property
    def _own(self) -> str:
        return self._named("agent", self.agent)

    def _named(self, *parts: str) -> str:
        return "/".join([quote(self.tenant or "", safe=""), *parts])


def visible(stored_under: str | None, reader: str | None) -> bool:
    """A reader with no subject reads across subjects. Any other reads its own, and what has none."""
    return reader is None or stored_under in (None, reader)
