"""The client."""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from datetime import UTC, date, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self, overload

from pydantic import ValidationError

from prao.agent.agent import Agent, In
from prao.agent.definitions import AgentInfo
from prao.base.durations import parse_duration
from prao.base.errors import ArchiveUnavailable, Conflict, InvalidInput
from prao.base.settings import Settings
from prao.base.values import MIB, checked, validation_message
from prao.client import audit, cancelling, following
from prao.client.address import find_redis
from prao.client.attachments import Files, read_files
from prao.client.bulk import Bulk, not_blank
from prao.client.controls import AgentState, Controls
from prao.client.edits import check_edit
from prao.client.typed_runs import typed_id, typed_run
from prao.run import traceparents
from prao.run.audit import Write
from prao.run.backtests import Backtest
from prao.run.bulk import BulkPreview, BulkResult
from prao.run.chat import Prompt, Reply
from prao.run.escalations import Escalation, Resolution
from prao.run.jobs import checked_job, new_id
from prao.run.queries import Query, When, escalation_query, escalation_search_text, run_query
from prao.run.signals import Emitted, Event, Signal, check_label
from prao.run.undo import stops_retry, undo_job
from prao.run.views import ENDED, Out, Run, RunId, TraceEntry
from prao.store import backtests, stats
from prao.store.connection import Connection
from prao.store.fleet import Fleet
from prao.store.keys import Keys
from prao.store.runs.streams import StreamReader
from prao.store.scheduling.pauses import Pause
from prao.store.scheduling.scheduler import StepMessage
from prao.store.stats import AgentStats
from prao.store.store import Store

if TYPE_CHECKING:
    from prao.client.broker import Broker
    from prao.memory.api.memory import Memory


class Client:
    """Submits jobs, reads runs and answers escalations. Threads may share one client.

    - `url` is the Redis to use. By default it is `PRAO_REDIS_URL`, or else the one that `prao up` started.
    - `tenant` is the customer whose runs and memory the client sees. It sees no other tenant's.
    - `settings` takes the place of the `PRAO_` environment variables.

    It connects on first use. A method raises NotFound for an id that this tenant does not have, and
    Unavailable if Redis does not answer. A timeout is seconds, or text such as `10m`.
    """

    def __init__(
        self, url: str | None = None, *, tenant: str | None = None, settings: Settings | None = None
    ) -> None:
        check_label(tenant, "The tenant")
        settings = settings or Settings.load()
        self._settings = settings.model_copy(update={"redis_url": url}) if url else settings
        self.tenant = tenant
        self._keys = Keys(settings.namespace, tenant)

    def submit(
        self,
        agent: Agent[In, Out] | str,
        text: str = "",
        *,
        data: In | Mapping[str, Any] | None = None,
        key: str | None = None,
        subject: str | None = None,
        urgency: float | None = None,
        impact: float | None = None,
        files: Files | None = None,
        callback_url: str | None = None,
    ) -> Run[Out]:
        """Give an agent a job, and return its run at once. From then on, the job cannot be lost.

        - `agent` is the agent's name. If no worker has published it, this raises UnknownAgent. Given the
          `Agent` itself, the run's output has the agent's type, also when you fetch it again by `run.id`.
        - `text` is the request in words. It is untrusted, so it may be what a customer wrote.
        - `data` is JSON, or a model, that your own code stands behind. It must match the agent's
          `input_schema`.
        - `key` makes it safe to submit twice: a second job with the same key returns the first run.
        - `subject` is who or what the job is about, such as a customer. Memory and conversations go by it.
        - `urgency` and `impact` are from 0 to 1, and 0.5 by default. A job with higher ones goes first.
        - `files` is a list of paths, or a mapping from names to contents or paths.
        - `callback_url` gets a POST when the run ends or needs a person.
        """
        contents = read_files(files)
        name, output_type = (agent.name, agent.output) if isinstance(agent, Agent) else (agent, None)
        plain = data if isinstance(data, Mapping | None) else checked(data, "The signal's data", MIB)
        if contents and isinstance(plain, Mapping | None):
            plain = {**(plain or {}), "files": list(contents)}
        signal = Signal.checked(text=text, data=plain, subject=subject, urgency=urgency, impact=impact)
        definition, caller = self._store.registry.current(name), traceparents.current()
        job = checked_job(
            definition,
            signal,
            self.tenant,
            key=key,
            files=contents,
            callback_url=callback_url,
            traceparent=caller,
        )
        return self.get(typed_id(self._store.intake.submit(job), output_type))

    def get(self, id: RunId[Out] | str) -> Run[Out]:
        """Return the run with this `id`, as it is now."""
        return typed_run(self._store.history.get(self._keys, id), id)

    @overload
    def wait(self, id: RunId[Out], timeout: float | str | None = None) -> Run[Out]: ...
    @overload
    def wait(self, id: str, timeout: float | str | None = None) -> Run: ...
    def wait(self, id: str, timeout: float | str | None = None) -> Run:
        """Wait until the run `id` has ended or needs a person, and return it.

        Raises TimeoutError after `timeout`, and the run goes on. With no timeout, it waits for as long as it
        takes.
        """
        patience = None if timeout is None else _seconds(timeout)
        if self._only_archived(id):
            return self.get(id)
        if not following.wait_until_settled(self._store, self._keys, id, patience):
            run = self.get(id)
            waiting = f", waiting for {run.waiting_for}" if run.waiting_for else ""
            raise TimeoutError(f"Run {id} is still {run.status}{waiting}. Wait again, or cancel it.")
        return self.get(id)

    def runs(
        self,
        *,
        agent: str | None = None,
        status: str | None = None,
        subject: str | None = None,
        search: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
    ) -> Iterator[Run]:
        """List the runs that match all that you give, newest first.

        - `agent`, `status` and `subject` must be the same as the run's.
        - `search` is the start of a run's id, or words. Each word must be part of the run's subject or text,
          in any case.
        - `since` and `until` bound the time when the run began. Each is a datetime, a date, or text such as
          `2026-01-31 14:30` (in UTC) or `7d` (ago). A date includes that whole day.
        - `all_tenants` lists the runs of every tenant. The client must have no tenant of its own.
        """
        query = self._query(
            run_query,
            all_tenants,
            agent=agent,
            status=status,
            subject=subject,
            search=search,
            since=since,
            until=until,
        )
        return self._store.history.runs(self._keys, query)

    def trace(self, id: str, *, follow: bool = False, after: int = 0) -> Iterator[TraceEntry]:
        """Return the trace of the run `id`: an entry for each thing that happened, oldest first.

        With `after`, only the entries whose `seq` is higher. With `follow`, new entries are yielded too,
        until the run has ended or needs a person.
        """
        if follow:
            return (entry for entry in self.stream(id, after=after) if not entry.is_text)
        return iter(self._store.history.run_data(self._keys, id).trace(after))

    def stream(self, id: str, *, after: int = 0) -> Iterator[TraceEntry]:
        """Follow the run `id` until it ends or needs a person, with the model's text as it is written.

        This yields the trace's entries, and two more types between them. An entry of type `text` has the next
        piece in `data["text"]`. One of type `void` says that the text of the model's last reply does not
        count. `after` is the `seq` of the last entry that you already have.
        """
        if self._only_archived(id):
            return self.trace(id, after=after)
        return following.follow(self._store, self._reader(id, after))

    def prompts(self, id: str) -> list[Prompt]:
        """Return what the model was sent in the run `id`, call by call, less images and PDFs."""
        return self._store.history.prompts(self._keys, id)

    def replies(self, id: str) -> list[Reply]:
        """Return the text and tool calls that the model answered with in the run `id`, call by call."""
        return self._store.transcripts.replies(self._store.history.run_data(self._keys, id))

    def files(self, id: str) -> Mapping[str, bytes]:
        """Return the files of the run `id` by name: those of the job, and those that its tools attached."""
        return self._store.history.run_data(self._keys, id).files()

    def cancel(self, id: str, *, by: str | None = None) -> Run:
        """Cancel the run `id` and its children, and return it. A run that has ended stays as it is.

        A step that is under way finishes first, so a write is never cut off halfway. The trace names
        `by` as the one who cancelled it.
        """
        check_label(by, "The name")
        cancelling.cancel(
            self._store, self._keys, self.get(id).id, f"It was cancelled by {by or 'a client'}."
        )
        return self.get(id)

    def retry(self, id: RunId[Out] | str, *, latest: bool = False) -> Run[Out]:
        """Resume the failed run `id` where it stopped, and return it. Raises Conflict if it cannot be.

        The run keeps its id, repeats no write, and may use its limits once more. With `latest`, it starts
        over on today's definition, and may also be escalated or parked. A write that it has made then returns
        its result when it is asked for again.
        """
        run = self.get(id)
        self._check_retry(run, latest)
        verdict = self._store.retry(
            self._keys.run(run.id), Resolution(action="retry", at=datetime.now(UTC), latest=latest)
        )
        if verdict == "busy":
            raise Conflict(
                f"The conversation of run {id} has a newer live run. Submit a message to that one."
            )
        if verdict != "retried":
            which = (
                "a failed, escalated or parked run can start over"
                if latest
                else "a failed run can be retried"
            )
            raise Conflict(f"Run {id} is {verdict}, and only {which}.")
        return self.get(id)

    def undo(self, id: str, *, timeout: float | str | None = 60) -> Run:
        """Reverse the writes of the ended run `id`, newest first. Return the new run that does so.

        That run's output lists what was `undone` and `not_undone`. It fails if a reversal does, or if no
        write can be reversed. If `timeout` passes first, the run is returned unfinished, and goes on.
        """
        run = self.get(id)
        if run.status not in ENDED or not run.agent_version:
            raise Conflict(
                f"Run {id} is {run.status}, and has not ended with anything to undo. Cancel it first."
            )
        if run.undo_of:
            raise Conflict(f"Run {id} is itself an undo. To try what is left, undo run {run.undo_of} again.")
        earlier = self._undos(run)
        undoing: str | None = next((each.id for each in earlier if each.status not in ENDED), None)
        if undoing is None:
            definition = self._store.registry.pinned(run.agent_version, strict=False)
            key = _undo_key(run.id, len(earlier) + 1)
            reversals = [call for each in earlier for call in each.calls]
            undoing = self._store.intake.submit(undo_job(run, definition, key, reversals))
        try:
            return self.wait(undoing, timeout)
        except TimeoutError:
            return self.get(undoing)

    def emit(
        self,
        type: str,
        text: str = "",
        *,
        data: Mapping[str, Any] | None = None,
        subject: str | None = None,
        key: str | None = None,
        urgency: float | None = None,
        impact: float | None = None,
    ) -> Emitted:
        """Send an event. It starts the agents that it triggers, and wakes the runs that wait for it.

        `type` is what triggers and waits match, such as `email.replied`. A second event with the same `key`
        does nothing. `text`, `data`, `subject`, `urgency` and `impact` are as for `submit`. The result has
        the ids of the runs that the event started.
        """
        check_label(type or "", "The event's type")
        check_label(key, "The key")
        event = Event.checked(
            id=new_id(), type=type, text=text, data=data, subject=subject, urgency=urgency, impact=impact
        )
        return self._store.intake.emit(event, self.tenant, key)

    def escalations(
        self,
        *,
        agent: str | None = None,
        run_id: str | None = None,
        status: str = "open",
        reason: str | None = None,
        search: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
    ) -> Iterator[Escalation]:
        """List the escalations that wait for a person: the most pressing first, then the oldest.

        - `agent`, `run_id` and `reason` keep only those of one agent, one run or one reason.
        - `status` lists closed ones instead, the latest to close first. It is `closed` for all of them, or
          `resolved`, `expired` or `withdrawn`.
        - `search` is as for `runs`. It also looks at the escalation's id, summary, question and call.
        - `since` and `until` bound the time when it was opened. They and `all_tenants` are as for `runs`.
        """
        query = self._query(
            escalation_query,
            all_tenants,
            agent=agent,
            status=status,
            reason=reason,
            search=search,
            since=since,
            until=until,
        )
        if run_id is None:
            return self._store.history.escalations(self._keys, query)
        if all_tenants:
            raise InvalidInput("A run belongs to one tenant. Name that tenant, in place of all tenants.")
        run = self.get(run_id)
        ids = [run.escalation_id] if run.escalation_id else []
        if status != "open":
            ids = [entry.data["id"] for entry in self.trace(run.id) if entry.type == "escalated"][::-1]
        return (
            each
            for each in map(self.escalation, ids)
            if each.status in query.statuses
            and query.escalation_search.matches(escalation_search_text(each, run.signal))
        )

    def count_escalations(
        self,
        *,
        agent: str | None = None,
        status: str = "open",
        reason: str | None = None,
        search: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
    ) -> int:
        """Count escalations without reading them.

        `agent`, `status`, `reason`, `search`, `since`, `until` and `all_tenants` are as for `escalations`.
        """
        query = self._query(
            escalation_query,
            all_tenants,
            agent=agent,
            status=status,
            reason=reason,
            search=search,
            since=since,
            until=until,
        )
        return self._store.history.count_escalations(self._keys, query)

    def escalation(self, id: str) -> Escalation:
        """Return the escalation with this `id`, whether it is open or closed."""
        return self._store.history.escalation(self._keys, id)

    def resolve(
        self,
        id: str,
        action: str,
        *,
        by: str | None = None,
        note: str | None = None,
        args: Mapping[str, Any] | None = None,
        value: Any = None,
        revision: int | None = None,
    ) -> Escalation:
        """Answer the escalation `id`, which lets its run go on. Return the escalation as it now is.

        - `action` is one of the escalation's `actions`, such as `approve` or `reject`.
        - `by` is the name of the person who decided, for the record.
        - `note` says why, or what to try next. The agent reads it.
        - `args` goes with `approve`. It changes the arguments that it names, and leaves the others.
        - `value` is the answer to a question or, with `finish`, the run's output.
        - `revision` is the escalation's, as the person saw it. If another approver has edited it since, the
          approval is refused.

        An answer that does not fit, or an edit that a rule forbids, raises InvalidInput, and the escalation
        stays open. It also stays open until enough different people have approved.
        """
        answer = checked(
            {"action": action, "by": by, "note": note, "args": args, "value": value}, "The answer", MIB
        )
        try:
            resolution = Resolution(at=datetime.now(UTC), revision=revision, **answer)
        except ValidationError as error:
            raise InvalidInput(f"The answer was refused. {validation_message(error)}") from None
        escalation = self.escalation(id)
        if resolution.args and escalation.status == "open":
            escalation.check(resolution)
            check_edit(self._store, escalation, resolution.args, self._send_edit_check)
        return self._store.inbox.resolve(self._keys, escalation, resolution)

    def preview_retry(
        self,
        *,
        agent: str | None = None,
        status: str | None = None,
        subject: str | None = None,
        search: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
        latest: bool = False,
    ) -> BulkPreview:
        """Count and list the failed runs that match, for `confirm` to retry. This changes nothing.

        `agent`, `status`, `subject`, `search`, `since`, `until` and `all_tenants` are as for `runs`.
        `latest` is as for `retry`. With it, `status` may also name runs that are escalated or parked.
        """
        query = self._query(
            run_query,
            all_tenants,
            agent=agent,
            status=status,
            subject=subject,
            search=not_blank(search),
            since=since,
            until=until,
        )
        return self._bulk.preview_retry(query, latest)

    def preview_cancel(
        self,
        *,
        agent: str | None = None,
        status: str | None = None,
        subject: str | None = None,
        search: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
    ) -> BulkPreview:
        """Count and list the live runs that match, for `confirm` to cancel. This changes nothing.

        `agent`, `status`, `subject`, `search`, `since`, `until` and `all_tenants` are as for `runs`.
        """
        query = self._query(
            run_query,
            all_tenants,
            agent=agent,
            status=status,
            subject=subject,
            search=not_blank(search),
            since=since,
            until=until,
        )
        return self._bulk.preview_cancel(query)

    def preview_resolve(
        self,
        action: str,
        *,
        note: str | None = None,
        value: Any = None,
        agent: str | None = None,
        reason: str | None = None,
        search: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
    ) -> BulkPreview:
        """Count and list the open escalations that match, for `confirm` to answer. This changes nothing.

        `action`, `note` and `value` are as for `resolve`, and the same for each. `agent`, `reason`, `search`,
        `since`, `until` and `all_tenants` are as for `escalations`. An uncertain write is always skipped.
        """
        query = self._query(
            escalation_query,
            all_tenants,
            agent=agent,
            reason=reason,
            search=not_blank(search),
            since=since,
            until=until,
        )
        return self._bulk.preview_resolve(query, action, note, value)

    def confirm(
        self, preview: BulkPreview | str, *, by: str | None = None, all_tenants: bool = False
    ) -> BulkResult:
        """Act on the items that a preview listed, and on nothing else. Return what was done and skipped.

        - `preview` is the preview, or its id. With the id of one that crosses tenants, pass `all_tenants`.
        - `by` is the name of the person who decided, for the record of each escalation.

        An item that has changed since the preview is skipped. So it is safe to confirm again after an error.
        """
        if isinstance(preview, BulkPreview):
            return self.confirm(preview.id, by=by, all_tenants=preview.all_tenants)
        self._check_crossing(all_tenants)
        return self._bulk.confirm(preview, all_tenants, by)

    def writes(
        self,
        *,
        agent: str | None = None,
        subject: str | None = None,
        since: When | None = None,
        until: When | None = None,
        all_tenants: bool = False,
    ) -> Iterator[Write]:
        """List the writes that runs have made or tried, each with who or what allowed it. Newest runs first.

        `since` and `until` bound the time of the write. They, `agent`, `subject` and `all_tenants` are
        otherwise as for `runs`.
        """
        query = self._query(run_query, all_tenants, agent=agent, subject=subject, since=since, until=until)
        return audit.writes(self._store.history, self._keys, query)

    def erase(self, *, subject: str) -> int:
        """Delete the runs, events, decisions and memory of `subject`, in every agent and in the archive.

        Its live runs are cancelled first. Returns how many runs were deleted.
        """
        from prao.memory.remote.access import erase_subject

        check_label(subject or "", "The subject")
        ids = [run.id for run in self._store.history.runs(self._keys, Query(subject=subject, archived=False))]
        for run_id in ids:
            cancelling.cancel(self._store, self._keys, run_id, "Its subject was erased.")
        for run_id in ids:
            following.wait_until_settled(self._store, self._keys, run_id, 30)
            if not self._store.purge(self._keys.run(run_id)):
                raise Conflict(
                    f"Run {run_id} is cancelled but has a step under way. Erase again once it has ended."
                )
        self._store.erase_traces_of(self._keys, subject)
        erase_subject(self._store.connection, self._way_to_memory, self.tenant, subject)
        try:
            archived = self._store.history.erase_archived(self._keys, subject)
        except ArchiveUnavailable as error:
            raise ArchiveUnavailable(
                f"The subject is erased from all but the archive, so erase it again. {error}"
            ) from None
        return len({*archived, *map(self._keys.run, ids)})

    def memory(self, agent: str) -> "Memory":
        """Return the memory of the agent named `agent`, to read and to write."""
        from prao.memory.remote.access import memory_for

        return memory_for(
            self._store.connection, self._way_to_memory, self.tenant, self._store.registry.latest(agent)
        )

    def reembed(self) -> dict[str, Any]:
        """Embed all memory again, after a change of embedding model. Returns the counts and the model."""
        from prao.memory.remote.access import reembed

        return reembed(self._store.connection, self._way_to_memory)

    def pause(self, agent: str, *, by: str | None = None) -> AgentState:
        """Stop the runs of `agent` across the fleet or, if this client has a tenant, only that tenant's.

        No new write begins, and those in flight settle. Jobs are still accepted, and wait at no cost. `by` is
        the name of the person, for the record.
        """
        check_label(by, "The name")
        return Controls(self._store, self._keys).pause(agent, by)

    def resume(self, agent: str) -> AgentState:
        """Lift the pause of `agent` that a client with this tenant has set, and let its runs go on.

        With no tenant, it also brings a retired agent back, and leaves the pauses of single tenants.
        """
        return Controls(self._store, self._keys).resume(agent)

    def retire(self, agent: str) -> AgentState:
        """Stop the triggers of `agent`, and refuse new jobs for it.

        Its live runs go on, and the result counts them.
        """
        return Controls(self._store, self._keys).retire(agent)

    def agent_state(self, agent: str) -> AgentState:
        """Return whether `agent` is paused or retired, and how many of its runs are live."""
        return Controls(self._store, self._keys).state(agent)

    def pauses(self) -> list[Pause]:
        """List the pauses that hold up this tenant's runs or, with no tenant, all pauses."""
        return Controls(self._store, self._keys).pauses()

    def agents(self) -> list[AgentInfo]:
        """List the agents that workers have published, each as it is defined now."""
        return [AgentInfo.of(definition) for definition in self._store.registry.all_current()]

    def stats(self) -> list[AgentStats]:
        """Return each agent's counts and spending, for as far back as `PRAO_RETENTION`."""
        store = self._store
        return [
            stats.read(store.connection, self._keys, agent, store.retention)
            for agent in store.registry.versions()
        ]

    def daily_stats(self, agent: str) -> dict[date, AgentStats]:
        """Return the counts and spending of `agent` for each day in UTC, oldest first."""
        days = stats.by_day(self._store.connection, self._keys, agent, self._store.retention)
        return {day: AgentStats.of(agent, counts) for day, counts in days.items()}

    def backtests(self, *, agent: str | None = None) -> list[Backtest]:
        """List the last week's backtests, newest first and without their runs. `agent` keeps only its own.

        `prao.testing.backtest` makes one.
        """
        found = backtests.summaries(self._store.connection, self._keys)
        return [report for report in found if agent in (None, report.agent)]

    def backtest_report(self, id: str) -> Backtest:
        """Return the whole report of the backtest `id`. Raises NotFound."""
        return backtests.read(self._store.connection, self._keys, id)

    def workers(self) -> list[dict[str, Any]]:
        """List the workers that were heard from lately, each with its `name`, `queues` and `agents`."""
        return self._store.registry.workers()

    def fleet(self) -> Fleet:
        """Return the state of the whole installation: workers, backlogs and totals, across all tenants."""
        from prao.store.fleet import read_fleet

        return read_fleet(self._store.connection)

    def close(self) -> None:
        """Close the client's connections. Leaving a `with` block does the same."""
        if "_store" in vars(self):
            self._store.connection.close()
            self._store.archive.close()
        if "_broker" in vars(self):
            self._broker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _store(self) -> Store:
        settings = self._settings
        connection = Connection(find_redis(settings), settings.namespace, min_replicas=settings.min_replicas)
        return Store(connection, settings, self._publish)

    @cached_property
    def _broker(self) -> "Broker":
        from prao.client.broker import Broker, celery_app

        return Broker(celery_app(self._settings))

    @property
    def _way_to_memory(self) -> Any:
        return self._broker.connect

    def _publish(self, message: StepMessage) -> None:
        self._broker.publish(message)

    @property
    def _bulk(self) -> Bulk:
        return Bulk(self._store, self._keys, self._within)

    def _within(self, tenant: str | None) -> Self:
        """This client in another tenant, on the same connections."""
        other = copy(self)
        other.tenant, other._keys = tenant, Keys(self._keys.namespace, tenant)
        vars(other).update(_store=self._store)
        return other

    def _check_crossing(self, all_tenants: bool) -> None:
        if all_tenants and self.tenant is not None:
            raise InvalidInput(f'Choose either the tenant "{self.tenant}" or all tenants.')

    def _query(self, make: Callable[..., Query], all_tenants: bool = False, **filters: Any) -> Query:
        self._check_crossing(all_tenants)
        timed = filters.get("since") is not None or filters.get("until") is not None
        return make(self._store.connection.now() if timed else 0, all_tenants=all_tenants, **filters)

    def _check_retry(self, run: Run, latest: bool) -> None:
        id = run.id
        if self._only_archived(run.id):
            raise Conflict(f"Run {id} is only in the archive, and cannot go on from there. Submit it again.")
        if latest:
            self._store.registry.latest(run.agent)  # raises UnknownAgent if there is none today
        if latest and run.signal.type == "undo":
            raise Conflict(f"Run {id} is an undo, which cannot start over. Undo the original run again.")
        refused = run.failure and run.failure.reason in ("invalid_input", "unknown_agent")
        if refused and not (latest and run.agent_version):
            raise Conflict(
                f"Run {id} was refused for its input, which a retry cannot change. Submit it again."
            )
        if run.undo_of and run.output:
            raise Conflict(f"Run {id} is an undo. To try what is left, undo run {run.undo_of} again.")
        if any(map(stops_retry, self._undos(run))):
            raise Conflict(f"Run {id} has been undone, so it cannot go on from its writes. Submit it again.")

    def _undos(self, run: Run) -> list[Run]:
        """The oldest first."""
        found: list[Run] = []
        # An undo ends after its run, and so leaves Redis after it.
        gone = bool(self._settings.archive_url) and not self._store.runs.existing(self._keys, [run.id])
        by_key = partial(self._store.history.by_key, self._keys, run.agent, archived=gone)
        while undoing := by_key(_undo_key(run.id, len(found) + 1)):
            found.append(undoing)
        return found

    def _send_edit_check(self, id: str, tenant: str | None, queue: str) -> bool:
        is_served = any(queue in worker["queues"] for worker in self.workers())
        if is_served:
            self._broker.publish_edit_check(id, tenant, queue)
        return is_served

    def _reader(self, run_id: str, after: int) -> StreamReader:
        return StreamReader(self._store.connection, self._locate(run_id), after)

    def _only_archived(self, run_id: str) -> bool:
        return self._store.history.only_archived(self._keys, run_id)

    def _locate(self, run_id: str) -> str:
        return self._store.runs.locate(self._keys, run_id)


def _undo_key(run_id: str, attempt: int) -> str:
    return f"undo:{run_id}:{attempt}"


def _seconds(duration: float | str) -> float:
    try:
        return parse_duration(duration)
    except ValueError as error:
        raise InvalidInput(f"{error}.") from None
