"""The client as a server needs it: for many tenants at once, and for many who wait."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from prao.base.errors import ArchiveUnavailable, Conflict, NotFound
from prao.client.attachments import Files, read_files
from prao.client.client import Client
from prao.run.bulk import BulkPreview
from prao.run.deliveries import Delivery
from prao.run.escalations import Escalation
from prao.run.jobs import checked_job
from prao.run.queries import Query, escalation_query, run_query
from prao.run.signals import Emitted, Origin, Signal
from prao.run.slack_buttons import Button, approver_name, buttons_for, standing_of
from prao.run.views import ENDED, Run, TraceEntry
from prao.store.holdups import Holdups, read_holdups
from prao.store.pubsub import ChangeFeed
from prao.store.readiness import why_refused
from prao.store.runs.reader import states_at
from prao.store.runs.streams import StreamReader
from prao.store.sessions import Sessions
from prao.store.tenants import every_tenant
from prao.store.tokens import Tokens

FROM_MCP = "mcp"
"""The `source` of a job that came through the MCP server."""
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
    def sessions(self) -> Sessions:
        return Sessions(self._store.connection)

    @cached_property
    def changes(self) -> ChangeFeed:
        return ChangeFeed(self._store.connection.url)

    def why_jobs_are_refused(self) -> str | None:
        return why_refused(self._store)

    def callback_secret(self) -> str:
        return self._store.notices.callback_secret(self._keys)

    def runs_page(self, cursor: str | None, limit: int, **filters: Any) -> tuple[list[Run], str | None]:
        """One page of `runs`, and the cursor of the next."""
        query = self._query(run_query, **filters)
        return self._store.history.runs_page(self._keys, query, cursor, limit)

    def escalations_page(
        self, cursor: str | None, limit: int, **filters: Any
    ) -> tuple[list[Escalation], str | None]:
        """One page of `escalations`, and the cursor of the next."""
        query = self._query(escalation_query, **filters)
        return self._store.history.escalations_page(self._keys, query, cursor, limit)

    def submit_from_model(
        self,
        agent: str,
        text: str,
        data: dict[str, Any],
        files: Files,
        *,
        key: str | None,
        subject: str | None,
    ) -> Run:
        """As `submit`, for a job that an outside model wrote. Only its subject, which is ours, is trusted."""
        contents = read_files(files)
        origin = Origin(untrusted=True, by_model=True, vouched=[subject] if subject else [])
        data = data | {"files": list(contents)} if contents else data
        signal = Signal.checked(text=text, data=data, subject=subject, source=FROM_MCP, origin=origin)
        job = checked_job(self._store.registry.current(agent), signal, self.tenant, key=key, files=contents)
        return self.get(self._store.intake.submit(job))

    def holdups(self) -> Holdups:
        """Why runs are not moving, across all tenants."""
        return read_holdups(self._store)

    def tenants(self) -> list[str]:
        """Those that have had runs."""
        return [keys.tenant for keys in every_tenant(self._store.connection) if keys.tenant]

    def tenant_that_has(self, run_id: str | None, escalation_id: str | None) -> str | None:
        if not (run_id or escalation_id):
            return None
        connection = self._store.connection
        homes = every_tenant(connection)
        names = (keys.run(run_id) if run_id else keys.of("escalation", escalation_id) for keys in homes)
        found = connection.batch([("EXISTS", name) for name in names])
        in_redis = [keys for keys, exists in zip(homes, found, strict=True) if exists]
        history = self._store.history
        for keys in in_redis or (homes if self._settings.archive_url else []):
            with suppress(NotFound):
                if not in_redis:
                    history.run_data(keys, run_id) if run_id else history.escalation(
                        keys, escalation_id or ""
                    )
                return keys.tenant
        return None

    def is_archived(self, id: str) -> bool:
        """Whether the run has left Redis, and only the archive has it."""
        return self._only_archived(id)

    def signals_of(self, escalations: Sequence[Escalation]) -> dict[str, Signal]:
        """What each one's run was asked, by the escalation's id. A run that is gone is left out."""
        connection = self._store.connection
        keys = {each.id: connection.keys(each.tenant).run(each.run_id) for each in escalations}
        states = zip(keys.values(), states_at(connection, list(keys.values())), strict=True)
        signals = {key: run.signal for key, run in states if run}
        missing = list(set(keys.values()) - set(signals))
        if missing and self._settings.archive_url:
            with suppress(ArchiveUnavailable):
                signals |= {key: run.signal for key, run in self._store.archive.open().runs(missing).items()}
        return {id: signals[key] for id, key in keys.items() if key in signals}

    def preview_chosen(
        self, kind: str, chosen: Sequence[tuple[str | None, str]], all_tenants: bool, **options: Any
    ) -> BulkPreview:
        """As `preview_retry`, `preview_cancel` or `preview_resolve`, for these tenants and ids alone."""
        self._check_crossing(all_tenants)
        own = [(tenant if all_tenants else self.tenant, id) for tenant, id in chosen]
        return self._bulk.preview_chosen(kind, list(dict.fromkeys(own)), Query(all_tenants), options)

    def deliver(self, delivery: Delivery) -> Emitted:
        return self._store.intake.emit(delivery.event, self.tenant, delivery.key)

    def press(self, button: Button, user: str, name: str | None) -> bool:
        """Returns whether it resolved the escalation. If not, the Slack user is told why."""
        escalation = self.escalation(button.escalation)
        listed = 0 <= button.recipient < len(escalation.notify)
        if not (
            listed and button in (each for _, each in buttons_for(escalation, self.tenant, button.recipient))
        ):
            raise NotFound(f"Escalation {escalation.id} has no such button.")
        is_listed = user in escalation.notify[button.recipient]["approvers"]
        if is_listed and not (button.action == "approve" and standing_of(escalation, button.recipient, user)):
            value = None if button.choice is None else (escalation.choices or [])[button.choice]
            unmapped = f"{name} (slack:{user})" if name else f"slack:{user}"
            by = approver_name(escalation, button.recipient, user) or unmapped
            try:
                # The message shows the arguments as they were before any edit.
                if (
                    self.resolve(escalation.id, button.action, by=by, value=value, revision=0).status
                    != "open"
                ):
                    return True
            except Conflict:
                return False  # the message is about to say who came first
        version = self.get(escalation.run_id).agent_version or ""
        self._store.notices.refuse(self._keys, escalation, version, button.recipient, user)
        return False

    def news(self, id: str, after: int) -> tuple[str, list[TraceEntry]]:
        """The run's status, and its entries past the seq `after`."""
        if self._only_archived(id):
            return self.get(id).status, list(self.trace(id, after=after))
        key = self._locate(id)
        return self._status(key), self._store.run_data(key).trace(after)

    def unfinished_text(self, id: str, after: int) -> str:
        """What a model has written so far of a reply that follows the trace's entry `after`."""
        text = ""
        for piece in self._reader(id, after).read():
            text = text[: piece.data["offset"]] + piece.data["text"] if piece.type == "text" else ""
        return text

    async def settled(self, id: str, timeout: float) -> Run:
        """The run once it has ended or needs a person, or else as it is when the time is up."""
        if await self._is_archived(id):
            return await asyncio.to_thread(self.get, id)
        key, clock = await asyncio.to_thread(self._locate, id), asyncio.get_running_loop().time
        deadline = clock() + timeout
        with self.changes.watching(key) as bell:
            while (left := deadline - clock()) > 0 and not self.changes.closed:
                if await asyncio.to_thread(self._store.runs.status, key) in (*ENDED, "escalated", None):
                    break
                await bell.wait(min(left, _QUIET))
        return await asyncio.to_thread(self.get, id)

    async def follow(
        self, id: str, after: int = 0, *, text: bool = False
    ) -> AsyncGenerator[tuple[str, list[TraceEntry]], None]:
        """The run's status and its new entries, until it ends. In a quiet spell there are no entries."""
        if await self._is_archived(id):
            yield await asyncio.to_thread(self.news, id, after)
            return
        key = await asyncio.to_thread(self._locate, id)
        reader = StreamReader(self._store.connection, key, after)
        with self.changes.watching(f"{key}:trace") as bell:
            while not self.changes.closed:
                status, entries = await asyncio.to_thread(lambda: (self._status(key), reader.read()))
                yield status, [entry for entry in entries if text or not entry.is_text]
                if status in ENDED:
                    return
                await bell.wait(_QUIET)

    async def _is_archived(self, id: str) -> bool:
        if not self._settings.archive_url:
            return False
        return await asyncio.to_thread(self._only_archived, id)

    def _status(self, key: str) -> str:
        """Read it before the trace, so that the entries which brought it about are not missed."""
        status = self._store.runs.status(key)
        if status is None:
            raise NotFound("The run has expired, or was erased.")
        return status
