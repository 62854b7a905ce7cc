"""The client as a server needs it: for many tenants at once, and for many who wait."""

import asyncio
from collections.abc import AsyncIterator
from functools import cached_property

from prao.client.client import Client
from prao.domain.errors import NotFound
from prao.domain.runs import ENDED, Run, TraceEntry
from prao.state.changes import Changes
from prao.state.tokens import Tokens

_QUIET = 15
"""How long a wait goes without looking for itself, and a stream without a sign of life."""


class ServingClient(Client):
    def within(self, tenant: str | None) -> "ServingClient":
        """A client for that tenant on this one's connections. Close only this one."""
        other = ServingClient(tenant=tenant, settings=self._settings)
        vars(other).update(_store=self._store, _broker=self._broker, changes=self.changes)
        return other

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self._store.connection)

    @cached_property
    def changes(self) -> Changes:
        return Changes(self._store.connection.url)

    async def settled(self, id: str, timeout: float) -> Run:
        """The run once it has ended or needs a person, or else as it is when the time is up."""
        key, clock = await asyncio.to_thread(self._locate, id), asyncio.get_running_loop().time
        deadline = clock() + timeout
        with self.changes.watching(key) as bell:
            while (left := deadline - clock()) > 0 and not self.changes.closed:
                if await asyncio.to_thread(self._store.runs.status, key) in (*ENDED, "escalated", None):
                    break
                await bell.wait(min(left, _QUIET))
        return await asyncio.to_thread(self.get, id)

    async def follow(self, id: str, after: int = 0) -> AsyncIterator[tuple[str, list[TraceEntry]]]:
        """The run's status and its new entries, until it ends. In a quiet spell there are no entries."""
        key = await asyncio.to_thread(self._locate, id)
        with self.changes.watching(f"{key}:trace") as bell:
            while not self.changes.closed:
                status, entries = await asyncio.to_thread(self._news, key, after)
                yield status, entries
                if status in ENDED:
                    return
                after += len(entries)
                await bell.wait(_QUIET)

    def _news(self, key: str, after: int) -> tuple[str, list[TraceEntry]]:
        # The status first, so that the entries which brought it about are not missed.
        if (status := self._store.runs.status(key)) is None:
            raise NotFound("The run has expired, or was erased.")
        return status, self._store.beside(key).trace(after)
