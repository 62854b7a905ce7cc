"""The client."""

from collections.abc import Iterator, Mapping
from datetime import UTC, date, datetime
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from prao.agent.definitions import AgentInfo
from prao.base.durations import parse_duration
from prao.base.errors import Conflict, InvalidInput
from prao.base.settings import Settings
from prao.base.values import MIB, checked, validation_message
from prao.client import cancelling, following
from prao.client.address import find_redis
from prao.client.attachments import Files, read_files
from prao.run import traceparents
from prao.run.calls import Call
from prao.run.chat import Prompt, Reply
from prao.run.escalations import Escalation, Resolution
from prao.run.jobs import checked_job, new_id
from prao.run.signals import Emitted, Event, Signal, check_label
from prao.run.undo import undo_job
from prao.run.views import ENDED, Run, TraceEntry, check_status
from prao.store import stats
from prao.store.connection import Connection
from prao.store.fleet import Fleet
from prao.store.keys import Keys
from prao.store.runs.streams import StreamReader
from prao.store.scheduling.scheduler import StepMessage
from prao.store.stats import AgentStats
from prao.store.store import Store

if TYPE_CHECKING:
    from prao.client.broker import Broker
    from prao.memory.api.memory import Memory


class Client:
    """Submits jobs and answers escalations, within one tenant. Threads may share it."""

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
        agent: str,
        text: str = "",
        *,
        data: Mapping[str, Any] | None = None,
        key: str | None = None,
        subject: str | None = None,
        urgency: float | None = None,
        impact: float | None = None,
        files: Files | None = None,
        callback_url: str | None = None,
    ) -> Run:
        """Once this returns, the job cannot be lost. A repeated `key` returns the first run."""
        contents = read_files(files)
        if contents and isinstance(data, Mapping | None):
            data = {**(data or {}), "files": list(contents)}
        signal = Signal.checked(text=text, data=data, subject=subject, urgency=urgency, impact=impact)
        definition, caller = self._store.registry.current(agent), traceparents.current()
        job = checked_job(
            definition,
            signal,
            self.tenant,
            key=key,
            files=contents,
            callback_url=callback_url,
            traceparent=caller,
        )
        return self.get(self._store.intake.submit(job))

    def get(self, id: str) -> Run:
        return self._store.runs.get(self._keys, id)

    def wait(self, id: str, timeout: float | str | None = None) -> Run:
        """Returns when the run has ended or needs a person. Raises TimeoutError."""
        patience = None if timeout is None else _seconds(timeout)
        if not following.wait_until_settled(self._store, self._keys, id, patience):
            run = self.get(id)
            waiting = f", waiting for {run.waiting_for}" if run.waiting_for else ""
            raise TimeoutError(f"Run {id} is still {run.status}{waiting}. Wait again, or cancel it.")
        return self.get(id)

    def runs(
        self, *, agent: str | None = None, status: str | None = None, subject: str | None = None
    ) -> Iterator[Run]:
        """Newest first."""
        check_status(status)
        return self._store.runs.find(self._keys, agent=agent, status=status, subject=subject)

    def trace(self, id: str, *, follow: bool = False, after: int = 0) -> Iterator[TraceEntry]:
        """Past the seq `after`. With `follow`, also new ones, until it has ended or needs a person."""
        if follow:
            return (entry for entry in self.stream(id, after=after) if not entry.is_text)
        return iter(self._store.run_data(self._locate(id)).trace(after))

    def stream(self, id: str, *, after: int = 0) -> Iterator[TraceEntry]:
        """Follow a run until it ends or needs a person, with a model's text between the trace's entries.

        An entry of type `text` has the next piece in `data["text"]`. One of type `void` says that the text of
        the model's last reply does not count. `after` is the `seq` of the last entry that you already have.
        """
        return following.follow(self._store, self._reader(id, after))

    def prompts(self, id: str) -> list[Prompt]:
        """Return exactly what the model was sent, call by call, less the content of images and PDFs."""
        return self._store.transcripts.prompts(self._keys, self._store.run_data(self._locate(id)))

    def replies(self, id: str) -> list[Reply]:
        """Return the text and the tool calls that the model answered each of those prompts with."""
        return self._store.transcripts.replies(self._store.run_data(self._locate(id)))

    def files(self, id: str) -> Mapping[str, bytes]:
        """Those given with the job, and those that its tools attached."""
        return self._store.run_data(self._locate(id)).files()

    def cancel(self, id: str) -> Run:
        """A step under way, and so a write in flight, settles first. An ended run stays as it is."""
        cancelling.cancel(self._store, self._keys, self.get(id).id, "It was cancelled by a client.")
        return self.get(id)

    def retry(self, id: str) -> Run:
        """Resume a failed run where it stopped, with its id and its effects, on one fresh allowance."""
        run = self.get(id)
        if run.failure and run.failure.reason in ("invalid_input", "unknown_agent"):
            raise Conflict(
                f"Run {id} was refused for its input, which a retry cannot change. Submit it again."
            )
        if self._store.runs.by_key(self._keys, run.agent, _undo_key(run.id, 1)):
            raise Conflict(f"Run {id} has been undone, so it cannot go on from its writes. Submit it again.")
        verdict = self._store.retry(self._keys.run(run.id), Resolution(action="retry", at=datetime.now(UTC)))
        if verdict == "busy":
            raise Conflict(
                f"The conversation of run {id} has a newer live run. Submit a message to that one."
            )
        if verdict != "retried":
            raise Conflict(f"Run {id} is {verdict}, and only a failed run can be retried.")
        return self.get(id)

    def undo(self, id: str, *, timeout: float | str | None = 60) -> Run:
        """Reverse an ended run's writes, newest first, and return the run that does so.

        Its output lists `undone` and `not_undone`. It goes on if the timeout passes first.
        """
        run = self.get(id)
        if run.status not in ENDED or not run.agent_version:
            raise Conflict(
                f"Run {id} is {run.status}, and has not ended with anything to undo. Cancel it first."
            )
        reversals: list[Call] = []
        for attempt in count(1):
            earlier = self._store.runs.by_key(self._keys, run.agent, _undo_key(run.id, attempt))
            if earlier is None or earlier.status not in ENDED:
                break
            reversals += earlier.calls
        if earlier is None:
            definition = self._store.registry.pinned(run.agent_version, strict=False)
            earlier = self.get(
                self._store.intake.submit(undo_job(run, definition, _undo_key(run.id, attempt), reversals))
            )
        try:
            return self.wait(earlier.id, timeout)
        except TimeoutError:
            return self.get(earlier.id)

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
        """Wake every wait for this event, and fire its triggers. A repeated `key` does nothing."""
        check_label(type or "", "The event's type")
        check_label(key, "The key")
        event = Event.checked(
            id=new_id(), type=type, text=text, data=data, subject=subject, urgency=urgency, impact=impact
        )
        return self._store.intake.emit(event, self.tenant, key)

    def escalations(self, *, agent: str | None = None, run_id: str | None = None) -> Iterator[Escalation]:
        """The open ones: the most pressing first, then the oldest."""
        if run_id is None:
            found = self._store.inbox.open(self._keys)
        else:
            found = map(self.escalation, filter(None, [self.get(run_id).escalation_id]))
        return (escalation for escalation in found if agent in (None, escalation.agent))

    def escalation(self, id: str) -> Escalation:
        return self._store.inbox.get(self._keys, id)

    def resolve(
        self,
        id: str,
        action: str,
        *,
        by: str | None = None,
        note: str | None = None,
        args: Mapping[str, Any] | None = None,
        value: Any = None,
    ) -> Escalation:
        """Answer an escalation and resume its run. `args` changes the arguments that it names."""
        answer = checked(
            {"action": action, "by": by, "note": note, "args": args, "value": value}, "The answer", MIB
        )
        try:
            resolution = Resolution(at=datetime.now(UTC), **answer)
        except ValidationError as error:
            raise InvalidInput(f"The answer was refused. {validation_message(error)}") from None
        return self._store.inbox.resolve(self._keys, id, resolution)

    def erase(self, *, subject: str) -> int:
        """Remove a subject's runs, events, decisions and memory. Returns how many runs there were."""
        from prao.memory.remote.access import erase_subject

        check_label(subject or "", "The subject")
        ids = [run.id for run in self.runs(subject=subject)]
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
        return len(ids)

    def memory(self, agent: str) -> "Memory":
        from prao.memory.remote.access import memory_for

        return memory_for(
            self._store.connection, self._way_to_memory, self.tenant, self._store.registry.current(agent)
        )

    def reembed(self) -> dict[str, Any]:
        """Embed all memory again, after a change of embedding model. Returns the counts and the model."""
        from prao.memory.remote.access import reembed

        return reembed(self._store.connection, self._way_to_memory)

    def agents(self) -> list[AgentInfo]:
        return [AgentInfo.of(definition) for definition in self._store.registry.all_current()]

    def stats(self) -> list[AgentStats]:
        """For each agent, over the retention period."""
        store = self._store
        return [
            stats.read(store.connection, self._keys, agent, store.retention)
            for agent in store.registry.versions()
        ]

    def daily_stats(self, agent: str) -> dict[date, AgentStats]:
        """For each day (UTC) of the retention period, the oldest first."""
        days = stats.by_day(self._store.connection, self._keys, agent, self._store.retention)
        return {day: AgentStats.of(agent, counts) for day, counts in days.items()}

    def workers(self) -> list[dict[str, Any]]:
        """Those heard from lately, each with its `name`, `queues` and `agents`."""
        return self._store.registry.workers()

    def fleet(self) -> Fleet:
        """Workers, backlogs and totals, across all tenants."""
        from prao.store.fleet import read_fleet

        return read_fleet(self._store.connection)

    def close(self) -> None:
        if "_store" in vars(self):
            self._store.connection.close()
        if "_broker" in vars(self):
            self._broker.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @cached_property
    def _store(self) -> Store:
        return Store(
            Connection(find_redis(self._settings), self._settings.namespace), self._settings, self._publish
        )

    @cached_property
    def _broker(self) -> "Broker":
        from prao.client.broker import Broker, celery_app

        return Broker(celery_app(self._settings))

    @property
    def _way_to_memory(self) -> Any:
        return self._broker.connect

    def _publish(self, message: StepMessage) -> None:
        self._broker.publish(message)

    def _reader(self, run_id: str, after: int) -> StreamReader:
        return StreamReader(self._store.connection, self._locate(run_id), after)

    def _locate(self, run_id: str) -> str:
        return self._store.runs.locate(self._keys, run_id)


def _undo_key(run_id: str, attempt: int) -> str:
    return f"undo:{run_id}:{attempt}"


def _seconds(duration: float | str) -> float:
    try:
        return parse_duration(duration)
    except ValueError as error:
        raise InvalidInput(f"{error}.") from None
