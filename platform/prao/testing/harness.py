"""The real loop on the calling thread, against a private Redis."""

import heapq
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, overload

from prao.agent.agent import Agent
from prao.agent.flow import ONCE
from prao.agent.loading import Catalog, load_catalog
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool
from prao.base import fault_points
from prao.base.durations import parse_duration
from prao.base.errors import InvalidInput, Unavailable, suggest
from prao.base.settings import Settings
from prao.client.client import Client
from prao.engine.engine import Engine
from prao.engine.step_context import Services
from prao.memory.service.service import MemoryService
from prao.models.providers import Providers, check_model_name
from prao.run.chat import Chat, ModelBusy, Prompt, Reply
from prao.run.views import Out, Run, RunId, TraceEntry
from prao.runtime.embedded.redis_server import RedisServer
from prao.runtime.notices.notifier import Notifier
from prao.runtime.tools.local import LocalTools
from prao.store.scheduling.scheduler import StepMessage
from prao.testing.scripts import Script, ScriptedChat

SCRIPTED = "scripted:model"
_LONGEST_PAUSE = 30

Agents = str | Path | Agent[Any, Any] | Iterable[str | Path | Agent[Any, Any]]


class _Crash(BaseException):
    """Stands for the worker's death: nothing in the loop catches it."""


class _Replaced(LocalTools):
    def __init__(self, catalog: Catalog, replacements: Mapping[str, Callable[..., Any]]) -> None:
        super().__init__(catalog)
        self._replacements = replacements

    def start(
        self,
        tool: Tool[..., Any],
        function: Callable[..., Any],
        values: Mapping[str, Any],
        ctx: ToolContext,
        timeout: float,
    ) -> Future[Any]:
        if function is tool.function and (stand_in := self._replacements.get(tool.name)):
            tool = Tool(stand_in, tool.options.model_copy(update={"subprocess": False}), tool.name)
            function = stand_in
        return super().start(tool, function, values, ctx, timeout)

    def once(self, agent: str, args: Mapping[str, Any], body: Callable[[], Any]) -> Any:
        return self._replacements[ONCE](**args) if ONCE in self._replacements else body()


class Prompts(list[Prompt]):
    """All that the model has been sent. Called with a run's id, it answers as `Client.prompts` does."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def __call__(self, id: str) -> list[Prompt]:
        return Client.prompts(self._client, id)


class _Overheard:
    def __init__(self, chat: Chat, prompts: Prompts) -> None:
        self._chat, self._prompts = chat, prompts

    def window(self, model: str) -> int | None:
        return self._chat.window(model)

    def ask(self, model: str, prompt: Prompt, **how: Any) -> Reply:
        self._prompts.append(prompt)
        try:
            return self._chat.ask(model, prompt, **how)
        except ModelBusy as busy:
            if isinstance(
                self._chat, Providers
            ):  # our clock will jump over the back-off, and theirs will not
                time.sleep(min(1 if busy.after is None else busy.after, _LONGEST_PAUSE))
            raise


class Harness(Client):
    """Runs agents in your own process, for tests. It has all the methods of `Client`.

    There is no worker, so runs move only while you call `wait`, `stream`, `advance`, `work` or `step`.

    - `agents` is an `Agent`, an agent's folder, a folder of agents, or a list of those.
    - `model` is a list of scripted replies, a function from the prompt to a reply, or a real model's
      `provider:name`. By default there is none.
    - `tools` maps names to functions that replace those tools. Their guards and schemas still apply.
    - `tenant` is as for `Client`. Other keywords are `settings`, such as retention="1h".
    """

    def __init__(
        self,
        agents: Agents,
        *,
        model: Script | str | None = None,
        tools: Mapping[str, Callable[..., Any]] | None = None,
        tenant: str | None = None,
        **settings: Any,
    ) -> None:
        self._offered: list[tuple[int, int, StepMessage]] = []
        self._order = count()
        self._prompts = Prompts(self)
        self._replacements = tools or {}
        if isinstance(model, str):
            check_model_name(model)
        with ExitStack() as stack:
            home = Path(stack.enter_context(TemporaryDirectory(prefix="prao-")))
            if not settings.get("redis_url"):
                settings["redis_url"] = stack.enter_context(RedisServer(home / "redis", appendfsync="no")).url
            private: dict[str, Any] = {
                "home": home,
                "qdrant_url": None,
                "neo4j_url": None,
                "archive_url": None,
                "min_replicas": 0,
            }
            private["model"] = model if isinstance(model, str | None) else SCRIPTED
            given = Settings(**private | settings)
            free = {SCRIPTED: {"input": 0, "output": 0}}  # so that an agent with a `usd` limit loads
            super().__init__(tenant=tenant, settings=given.model_copy(update={"prices": free | given.prices}))
            chat = Providers(self._settings) if isinstance(model, str) else ScriptedChat(model or [])
            self._chat = _Overheard(chat, self._prompts)
            self._memory = MemoryService(
                self._settings, self._store.connection, broker=None, chat=self._chat, embedded=True
            )
            stack.callback(self._memory.stop)
            if self._settings.archive_url:
                self._store.archive.attach()
            self.deploy(agents)
            self._stack = stack.pop_all()

    def deploy(self, agents: Agents) -> None:
        """Load `agents` again, as a deploy would. Runs that have begun keep their definition."""
        catalog = load_catalog(self._settings, [agents] if isinstance(agents, str | Path | Agent) else agents)
        if broken := [name for name in catalog.problems if name not in catalog.unasked]:
            raise InvalidInput("\n".join(line for name in broken for line in catalog.problems[name]))
        known = {name for agent in catalog.agents.values() for name in agent.tools}
        for name in self._replacements.keys() - known - {ONCE}:
            raise InvalidInput(f'No agent lists a tool "{name}" to replace. {suggest(name, known)}')
        for agent in catalog.agents.values():
            self._store.registry.publish(agent.definition, promote=True)
        tools = _Replaced(catalog, self._replacements)
        self._engine = Engine(
            Services(self._settings, self._store, tools, self._chat, self._memory.remembering)
        )
        self._notifier = Notifier(self._store, tools, self._settings)
        self._tend_parked()

    @property
    def prompts(self) -> Prompts:
        """All that the model has been sent, as a list. Call it with a run's id to get only that run's."""
        return self._prompts

    @overload
    def wait(self, id: RunId[Out], timeout: float | str | None = None) -> Run[Out]: ...
    @overload
    def wait(self, id: str, timeout: float | str | None = None) -> Run: ...
    def wait(self, id: str, timeout: float | str | None = None) -> Run:
        """Take steps until the run `id` has ended, needs a person or is waiting, and return it.

        The clock jumps over a pause before a retry, for up to `timeout` of real time. To end a wait, use
        `advance` or `emit`.
        """
        deadline = time.monotonic() + parse_duration(60 if timeout is None else timeout)
        self.work()
        # A run that is backing off needs only time, so the clock moves on for it.
        while (run := self.get(id)).status in ("queued", "running") and time.monotonic() < deadline:
            if self._is_held_up(run) or not self._advance_to_next(self._now() + 86_400):
                break
        return run

    def trace(self, id: str, *, follow: bool = False, after: int = 0) -> Iterator[TraceEntry]:
        """Return the trace of the run `id`, from the entry that follows `after`.

        With `follow`, first take the run as far as it can go.
        """
        return super().trace(id, follow=follow, after=after)

    def stream(self, id: str, *, after: int = 0) -> Iterator[TraceEntry]:
        """Take the run `id` as far as it can go. Return its trace after `after`, with the model's text."""
        self.wait(id)  # no other thread would take its steps
        if self._only_archived(id):
            return self.trace(id, after=after)
        return iter(self._reader(id, after).read())

    def advance(self, duration: float | str) -> None:
        """Move the clock on by `duration`, such as `48h`, and fire each timer and deadline on the way."""
        self.work()
        end = self._now() + parse_duration(duration)
        while self._advance_to_next(end):
            pass
        self._move_clock_to(end)

    def work(self) -> None:
        """Take every step that is ready, send the notices that are due, and archive what has ended."""
        self._store.sifter.sift()
        while self.step():
            if not self._offered:
                self._store.sifter.sift()
        with suppress(_Crash):
            self._notifier.deliver_due()
        with suppress(_Crash):
            while self._settings.archive_url and self._store.archiver.work():
                pass

    def step(self) -> bool:
        """Take one step, if one is ready."""
        if not self._offered:
            return False
        *_, message = heapq.heappop(self._offered)
        with suppress(_Crash):
            self._engine.step(message.run_id, message.seq, message.tenant)
        return True

    def crash_at(self, point: str, *, skip: int = 0, times: int = 1) -> None:
        """Make the worker die at `point`, such as `act.after_call`.

        It first passes the point `skip` times, and then dies there `times` times.
        """
        if point not in fault_points.POINTS:
            raise InvalidInput(f'There is no fault point "{point}". {suggest(point, fault_points.POINTS)}')
        passes = count()

        def strike() -> None:
            if skip <= next(passes) < skip + times:
                raise _Crash

        fault_points.armed[point] = strike
        self._stack.callback(fault_points.armed.pop, point, None)

    def drain(self) -> None:
        """Store what runs have remembered, and reflect on those that call for it."""
        self._memory.drain()

    def close(self) -> None:
        if self._settings.archive_url:
            with suppress(Unavailable):
                self._store.archiver.give_up_turn()
        super().close()
        if mcp := sys.modules.get("prao.runtime.tools.mcp_sessions"):  # loaded only if an agent has a server
            mcp.close_sessions()
        self._stack.close()

    @property
    def _way_to_memory(self) -> MemoryService:
        return self._memory

    def _publish(self, message: StepMessage) -> None:
        # Without a broker there is nothing to lose a message, so a crash here leaves the step offered.
        heapq.heappush(self._offered, (message.priority, next(self._order), message))
        fault_points.point(f"{message.phase}.before_publish")

    def _send_edit_check(self, id: str, tenant: str | None, queue: str) -> bool:
        self._engine.check_edit(id, tenant)
        return True

    def _now(self) -> float:
        return self._store.connection.now()

    def _is_held_up(self, run: Run) -> bool:
        """By a pause, by its tenant's limit, or by an outage that a person has been told of."""
        if not run.waiting_for:
            return False
        is_held = run.status == "queued" and (
            "paused" in run.waiting_for or "runs_per_tenant" in run.waiting_for
        )
        return is_held or any(each.parked_runs for each in self.escalations(reason="no_model"))

    def _advance_to_next(self, end: float) -> bool:
        due = min(
            filter(None, [self._store.sweeper.next_due(), self._store.parking.next_due()]), default=None
        )
        if due is None or due > end:
            return False
        self._move_clock_to(due + 0.001)
        return True

    def _move_clock_to(self, time: float) -> None:
        self._store.connection.clock_offset += max(0, time - self._now())
        while self._store.sweeper.sweep():
            pass
        self._tend_parked()
        self.work()

    def _tend_parked(self) -> None:
        self._store.parking.tend(lambda parked: self._engine.has(parked.need))
