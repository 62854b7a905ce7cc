"""The real loop on a private Redis, with the world played from a run's record."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from prao.agent.config import AgentConfig
from prao.agent.definitions import Definition
from prao.agent.loading import Catalog
from prao.base.errors import Conflict, InvalidInput, NewerFormat
from prao.base.settings import Settings
from prao.client.client import Client
from prao.engine.engine import Engine
from prao.engine.step_context import Services
from prao.run.calls import spelled
from prao.run.escalations import Escalation, Resolution
from prao.run.jobs import Job, job_for
from prao.run.signals import Event, Message, Signal
from prao.run.views import ENDED, TraceEntry
from prao.store import backtests
from prao.testing.backtesting.histories import History, Stop
from prao.testing.backtesting.recorded_memory import RecordedMemory
from prao.testing.backtesting.recorded_model import RealModel, RecordedModel
from prao.testing.backtesting.recorded_tools import RecordedTools
from prao.testing.harness import Harness

_PROGRESS = ("scored", "planned", "model_call", "called", "waiting", "escalated")
"""Entries that tell how far a run had got when a message came."""
_LATE = 60
"""How long after the real run's end its record is still believed, since no two clocks agree."""
_YEAR = 365 * 86_400

_Happening = tuple[float, Callable[[], object]]


@dataclass(frozen=True)
class Replay:
    history: History
    stopped: str | None
    asked_the_model: bool
    answer_refused: bool
    """What a person did in the real run would no longer be accepted."""


def old_definition(client: Client, version: str | None) -> Definition | None:
    """None if it is no longer kept, as for a run that an archive has from another Redis."""
    with suppress(TypeError, NewerFormat):
        return client._store.registry.pinned(version, strict=False) if version else None
    return None


class _Midway:
    """Calls `meanwhile` as a tool or a model answers, which is when a message reached the real run."""

    def __init__(self, inner: Any, method: str, meanwhile: Callable[[], None]) -> None:
        self._inner, self._method, self._meanwhile = inner, method, meanwhile

    def __getattr__(self, name: str) -> Any:
        if name == self._method:
            self._meanwhile()
        return getattr(self._inner, name)


class Replayer(Harness):
    """One for a whole backtest, so that conversations, decisions and quotas go on from run to run."""

    def __init__(
        self,
        source: Client,
        catalog: Catalog,
        definitions: Mapping[str, Definition],
        real: RealModel,
    ) -> None:
        self._catalog, self._definitions, self._real = catalog, definitions, real
        self._stop = Stop()
        self.replayed: set[str] = set()
        theirs: Settings = source._settings
        # With the same namespace, children and events get the ids that they really had.
        same = theirs.model_dump(include={"namespace", "prices", "conversation_timeout"})
        super().__init__([], tenant=source.tenant, retention="36500d", **same)

    def deploy(self, agents: object) -> None:
        for definition in self._definitions.values():
            agent = definition.agent
            silent = agent.escalation.model_copy(update={"notify": []})
            agent = agent.model_copy(update={"triggers": [], "escalation": silent})
            self._store.registry.publish(with_agent(definition, agent), promote=True)
        self._tools = RecordedTools(self._catalog, self._stop)
        self._model = RecordedModel(self._real, self._settings.prices, self._stop)
        self._recalls = RecordedMemory(self._memory.remembering, self._stop)
        tools: Any = _Midway(self._tools, "start", self._pass_on_messages)
        chat: Any = _Midway(self._model, "ask", self._pass_on_messages)
        settings = self._settings.model_copy(update={"model": self._real.default})
        self._engine = Engine(
            Services(settings, self._store, tools, chat, self._recalls, ask_own_model=self._model.ask_own)
        )

    def work(self) -> None:
        while not self._stop.why and self.step():
            pass

    def replay(self, past: History, earlier: Sequence[History], *, reuse: bool, rehearsing: bool) -> Replay:
        """`earlier` are its conversation's earlier turns. With `reuse`, recorded replies may be given."""
        self._past, self._stop.why = past, None
        self._tools.load(past, earlier)
        self._model.load(past, reuse=reuse, rehearsing=rehearsing)
        self._recalls.load(past, old_definition(past.client, past.run.agent_version))
        self._messages = deque(_messages(past))
        self._events = deque(sorted(_events(past), key=lambda event: event.at or past.run.created_at))
        self._answers = [each for one in past.family() for each in one.escalations.values()]
        self._matched: dict[str, Escalation | None] = {}
        self._answer_refused = False
        self._retries = deque(past.entries("retried"))
        self._begin()
        try:
            while self._go_on():
                pass
            history = History(self, past.run.id)
        finally:
            stopped = self._stop.why
            self._clear_away()
        self.replayed.update(each.run.id for each in past.family())
        return Replay(history, stopped, self._model.asked, self._answer_refused)

    def _begin(self) -> None:
        past, run = self._past, self._past.run
        taken_up = next((entry.at for entry in past.trace if entry.type != "submitted"), run.created_at)
        self._store.connection.clock_offset += taken_up.timestamp() - self._now()
        job = self._job(run.signal.model_copy(update={"messages": []}), id=run.id)
        standing = [each for each in run.decisions if each.run_id not in (run.id, *self.replayed)]
        threshold = next((entry.data.get("threshold") for entry in past.entries("scored")), None)
        old = old_definition(past.client, run.agent_version)
        if not old or threshold == old.agent.perceive.threshold:  # so `set_threshold` had not moved it
            threshold = None
        waits = any(call.tool == "wait" for each in past.family() for call in each.run.calls)
        backtests.set_up_replay(self._store.connection, job.run, standing, threshold, waits)
        self._store.intake.submit(job)
        self._pass_on_messages()

    def _job(self, signal: Signal, **fields: Any) -> Job:
        run = self._past.run
        job = job_for(self._store.registry.latest(run.agent), signal, run.tenant, **fields)
        named = signal.data.get("files")
        if not isinstance(named, list):
            return job
        stored = self._past.client.files(run.id)
        return replace(job, files={name: stored[name] for name in run.files if name in named})

    def _go_on(self) -> bool:
        """Work until the run rests, and then let the next thing happen. False once nothing more can."""
        self.work()
        run = self.get(self._past.run.id)
        if run.status == "failed" and self._retries and not self._stop.why:
            self._answer(partial(self.retry, run.id), self._retries.popleft().at)
            return True
        coming = [] if run.status in ENDED or self._stop.why else list(self._coming())
        if run.status in ENDED or self._stop.why:
            return False
        at, happen = min(coming, key=lambda each: each[0], default=(self._horizon(), None))
        if self._advance_to_next(at):
            return True
        if happen:
            self._move_clock_to(at)
            if not self._stop.why:
                happen()
        elif self._past.run.status in ENDED or run.status not in ("waiting", "escalated"):
            self._stop(f"It waits for {run.waiting_for}, and the record does not show what came of that.")
        return happen is not None

    def _horizon(self) -> float:
        """How far the clock may go with nothing else happening."""
        ended = self._past.run.ended_at
        if not ended:
            return self._past.client._store.connection.now()
        # The record cannot show whether an event would have come after the real run had stopped waiting.
        live = [
            each.run for each in History(self, self._past.run.id).family() if each.run.status not in ENDED
        ]
        if any((run.waiting_for or "").startswith("the event") or run.escalation_id for run in live):
            return ended.timestamp() + _LATE
        return self._now() + _YEAR

    def _coming(self) -> Iterator[_Happening]:
        if self._messages:
            yield _time(self._messages[0][1].at), self._send_message
        if self._events:
            yield (
                _time(self._events[0].at),
                lambda: self._store.intake.emit(self._events.popleft(), self.tenant, None),
            )
        for asked in self.escalations():
            if asked.id not in self._matched:
                self._matched[asked.id] = self._take_answer_to(asked)
            real = self._matched[asked.id]
            if real is None:
                self._stop(_unanswered(asked))
            elif real.status == "resolved" or real.approvals[len(asked.approvals) :]:
                answers = _answers_to(real)[len(asked.approvals) :]
                if answers:
                    yield _time(answers[0].at), partial(self._resolve, asked, answers[0])
                else:
                    self._stop(f"It would need more approvals: it has {asked.tally}.")

    def _take_answer_to(self, asked: Escalation) -> Escalation | None:
        def fits(real: Escalation) -> bool:
            # One that is still open shows its arguments as they have since been edited.
            fields = {"tool"} if real.status == "open" and real.revision else {"tool", "args"}
            about = [
                [each.agent, each.reason, each.question, each.call and each.call.model_dump(include=fields)]
                for each in (real, asked)
            ]
            return self._past.alike(*about)

        real = next(filter(fits, self._answers), None)
        if real:
            self._answers.remove(real)
        return real

    def _resolve(self, asked: Escalation, answer: Resolution) -> None:
        given = answer.model_dump(include={"action", "by", "note", "args", "value"})
        if asked.approvals:  # the first has made the edit, if there was one
            given["args"] = None
        self._answer(partial(self.resolve, asked.id, **given), answer.at)

    def _answer(self, give: Callable[[], object], at: datetime) -> None:
        self._move_clock_to(at.timestamp())
        try:
            give()
        except (Conflict, InvalidInput) as refusal:
            self._answer_refused = True
            self._stop(f"What a person did in the real run would be refused. {refusal}")

    def _pass_on_messages(self) -> None:
        """Those that came while the real run was at work, at the same point of the replay."""
        while self._messages and self._messages[0][0] <= _progress(list(self.trace(self._past.run.id))):
            self._send_message()

    def _send_message(self) -> None:
        message, run = self._messages.popleft()[1], self._past.run
        if self._definitions[run.agent].agent.conversation:
            self._store.intake.submit(
                self._job(Signal(**dict(run.signal) | dict(message) | {"messages": []}))
            )

    def _clear_away(self) -> None:
        """So that nothing of this replay takes a step during the next."""
        self._messages.clear()
        self.cancel(self._past.run.id)
        while self.step():
            pass


def with_agent(definition: Definition, agent: AgentConfig) -> Definition:
    """Not `model_copy`, which would keep the cached version."""
    return Definition(
        **{name: getattr(definition, name) for name in Definition.model_fields} | {"agent": agent}
    )


def _time(at: datetime | None) -> float:
    return at.timestamp() if at else 0


def _progress(trace: Sequence[TraceEntry]) -> int:
    return sum(entry.type in _PROGRESS for entry in trace)


def _messages(past: History) -> Iterator[tuple[int, Message]]:
    """Each with how far the run had got when it came."""
    for entry, message in zip(past.entries("message"), past.run.signal.messages, strict=False):
        yield _progress(past.trace[: entry.seq]), message


def _events(past: History) -> Iterator[Event]:
    for each in past.family():
        for call in each.run.calls:
            if call.tool == "wait" and call.ok and call.result["event"]:
                yield Event(**call.result["event"])


def _answers_to(real: Escalation) -> list[Resolution]:
    """In the order that they were given, where it took several people."""
    last = real.resolution
    return real.approvals if last is None or (last.action == "approve" and real.approvals) else [last]


def _unanswered(asked: Escalation) -> str:
    if asked.reason == "approval" and asked.call:
        what = f"to approve {spelled(asked.call.tool, asked.call.args)}"
    else:
        what = f"({asked.reason})"
    return f"It would ask a person {what}, and the record has no answer to that."
