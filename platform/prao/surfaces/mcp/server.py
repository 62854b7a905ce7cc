"""The MCP server for one caller. It can submit, read and cancel, and has no way to answer an escalation."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from importlib.metadata import version
from itertools import count
from typing import Any

from mcp import MCPError
from mcp.server import Server, ServerRequestContext
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS, CallToolRequestParams, CallToolResult, ListToolsResult
from pydantic import ValidationError

from prao.agent.definitions import AgentInfo
from prao.base.errors import NotFound, PraoError, Unavailable, suggest
from prao.base.values import fingerprint, shortened, validation_message
from prao.client.serving import FROM_MCP, ServingClient
from prao.run.views import Run
from prao.surfaces.mcp import results
from prao.surfaces.mcp.tools import RUN_TOOLS, GetRun, Job, OfRun, ReadRunFile, agent_tool, by_tool_name

log = logging.getLogger(__name__)

Context = ServerRequestContext[Any]

_INSTRUCTIONS = (
    "Each tool but get_run, cancel_run and read_run_file gives a job to an agent, which starts a run. If the "
    "run has not ended when the tool returns, it goes on: come back to it with get_run. Some runs wait for a "
    "person's approval, which you cannot give."
)
_NEWS_AT_ONCE = 5
_LONGEST_SILENCE = 10
_CANCEL_TAKES = 10
_UNAVAILABLE = "prao cannot be reached now. Try again soon, with the same `key` if it was a job."


@dataclass(frozen=True)
class AgentServer:
    """All of its fields come from a token or from the command line, and none from the model."""

    client: ServingClient
    """Within the caller's tenant."""
    agents: Callable[[], list[AgentInfo]]
    only: Sequence[str] = ()
    """The names of the agents to offer. Empty offers all."""
    subject: str | None = None
    caller: str = ""
    """The token's name."""
    prepare: Callable[[str], object] = lambda agent: None
    """Called before a job is given to an agent."""

    def build(self) -> Server[Any]:
        return Server(
            "prao",
            version=version("prao"),
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )

    async def _list_tools(self, context: Context, params: Any) -> ListToolsResult:
        try:
            offered = await asyncio.to_thread(self._offered)
        except Unavailable as error:
            raise MCPError(INTERNAL_ERROR, _logged(error)) from None
        return ListToolsResult(tools=[*(agent_tool(*each) for each in offered.items()), *RUN_TOOLS])

    async def _call_tool(self, context: Context, params: CallToolRequestParams) -> CallToolResult:
        """A model can mend its call if it is told the fault in a result, which a protocol error is not."""
        arguments = {name: value for name, value in (params.arguments or {}).items() if value is not None}
        try:
            match params.name:
                case "get_run":
                    asked = GetRun.model_validate(arguments)
                    run = await asyncio.to_thread(self._own_run, asked.run_id)
                    return await self._outcome(context, run, asked.wait)
                case "cancel_run":
                    return await self._cancel(OfRun.model_validate(arguments))
                case "read_run_file":
                    return await asyncio.to_thread(self._read_file, ReadRunFile.model_validate(arguments))
            agent = await asyncio.to_thread(self._agent_behind, params.name)
            job = Job.model_validate(arguments)
            return await self._outcome(context, await asyncio.to_thread(self._submit, agent, job), job.wait)
        except ValidationError as error:
            return results.refusal(f"Nothing was done: see the tool's schema. {validation_message(error)}")
        except Unavailable as error:
            return results.refusal(_logged(error))
        except PraoError as error:
            return results.refusal(str(error))

    def _offered(self) -> dict[str, AgentInfo]:
        return by_tool_name(
            agent
            for agent in self.agents()
            if self._may_call(agent.name) and (self.client.tenant or not agent.config.get("tenant_settings"))
        )

    def _may_call(self, agent: str) -> bool:
        return not self.only or agent in self.only

    def _agent_behind(self, tool: str) -> str:
        offered = self._offered()
        if tool not in offered:
            known = [*offered, *(each.name for each in RUN_TOOLS)]
            raise MCPError(
                INVALID_PARAMS, f'There is no tool "{shortened(tool, 80)}". {suggest(tool[:80], known)}'
            )
        return offered[tool].name

    def _submit(self, agent: str, job: Job) -> Run:
        self.prepare(agent)
        # A model's key must not meet, or block, that of a service or of another caller.
        key = f"mcp:{fingerprint(self.caller, self.subject)}:{job.key}" if job.key else None
        return self.client.submit_from_model(
            agent, job.text, job.data, job.files, key=key, subject=self.subject
        )

    def _own_run(self, run_id: str) -> Run:
        """One that came through MCP for this subject, or a conversation that such a job may have joined."""
        with suppress(NotFound):
            run = self.client.get(run_id)
            signal = run.signal
            came_this_way = signal.source == FROM_MCP or any(each.origin.by_model for each in signal.messages)
            if came_this_way and signal.subject == self.subject and self._may_call(run.agent):
                return run
        raise NotFound(f'You have no run "{shortened(run_id, 80)}". Use the run_id that a tool returned.')

    async def _cancel(self, asked: OfRun) -> CallToolResult:
        run = await asyncio.to_thread(self._own_run, asked.run_id)
        await asyncio.to_thread(self.client.cancel, run.id, by=f"{self.caller or 'a client'} over MCP")
        run = await self.client.settled(run.id, _CANCEL_TAKES)  # a worker ends it, after any write under way
        return results.report(run, await asyncio.to_thread(self._family, run), is_error=False)

    def _read_file(self, asked: ReadRunFile) -> CallToolResult:
        run = self._own_run(asked.run_id)
        files = self.client.files(run.id)
        if asked.name not in files:
            raise NotFound(f'The run has no file "{shortened(asked.name, 80)}". {suggest(asked.name, files)}')
        return results.file_result(run.id, asked.name, files[asked.name], asked.offset)

    async def _outcome(self, context: Context, run: Run, wait: float) -> CallToolResult:
        family = [run]
        # The job has been accepted, so whatever happens now, the caller must get its id.
        with suppress(Unavailable):
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._show_progress(context, run.id)
            run = await asyncio.to_thread(self.client.get, run.id)
            family = await asyncio.to_thread(self._family, run)
        return results.report(run, family, is_error=run.status in ("failed", "cancelled"))

    async def _show_progress(self, context: Context, run_id: str) -> None:
        """Until the run ends or needs a person. The first message has the id, in case the call is cut."""
        steps, last_said = count(1), time.monotonic()
        await context.session.report_progress(next(steps), message=f"Following run {run_id}.")
        async with aclosing(self.client.follow(run_id)) as news:
            async for status, entries in news:
                said = list(filter(None, map(results.progress_words, entries)))
                if not said and time.monotonic() - last_said > _LONGEST_SILENCE:
                    said = [f"Still {status}."]  # which keeps a client from timing out
                for words in said[-_NEWS_AT_ONCE:]:
                    await context.session.report_progress(next(steps), message=words)
                    last_said = time.monotonic()
                if status == "escalated":
                    return

    def _family(self, run: Run) -> list[Run]:
        family = [run]
        for member in family:
            for child in member.children:
                with suppress(NotFound):  # a child that ended long before may have expired
                    family.append(self.client.get(child))
        return family


def _logged(error: Unavailable) -> str:
    """The error itself says where Redis is, which is not for the model."""
    log.warning("An MCP request failed. %s", error)
    return _UNAVAILABLE
