"""The tools' code, as this process has it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import TYPE_CHECKING, Any

from prao.agent.definitions import Definition
from prao.agent.loading import Catalog
from prao.agent.loading.own_tools import META_TOOLS, find_tool
from prao.agent.loading.tenant_settings import settings_for
from prao.agent.task_tools import TaskTool
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool, context_parameter
from prao.base.results import packed
from prao.base.secrets import AgentSettings
from prao.engine.planners.executions import Function
from prao.engine.step_context import PLAYBOOK, LoadedRule, MissingTool, TaskEnding
from prao.runtime import logs
from prao.runtime.django_setup import fresh_connections
from prao.runtime.tools.bodies import Body
from prao.runtime.tools.threads import ToolThreads

if TYPE_CHECKING:
    from prao.runtime.celery.users_tasks import UsersTasks


class LocalTools:
    def __init__(self, catalog: Catalog, tasks: "UsersTasks | None" = None) -> None:
        """Without `tasks`, a tool that is a Celery task fails."""
        self._agents, self._tasks = catalog.agents, tasks
        self._threads = ToolThreads()
        self._settings: dict[str, AgentSettings] = {}

    def tool(self, definition: Definition, name: str) -> Tool[..., Any]:
        agent, spec = self._agents.get(definition.agent.name), definition.tools.get(name)
        found = agent.tools.get(name) if agent and spec else None
        if found is None and name in META_TOOLS and (spec is None or spec.kind == "meta"):
            found = find_tool(name)
        # The run's plan was made for the effect that its definition states.
        if found is None or (spec and (found.options.effect == "read") != (spec.effect == "read")):
            raise MissingTool(definition, name)
        return found

    def playbook(self, definition: Definition) -> Function:
        agent = self._agents.get(definition.agent.name)
        playbook = agent and agent.definition.agent.playbook
        if not (agent and playbook and playbook.function):
            raise MissingTool(definition, PLAYBOOK)
        function: Function = agent.objects[playbook.function]
        return function

    def rule(self, definition: Definition, reference: str) -> LoadedRule | None:
        agent = self._agents.get(definition.agent.name)
        for entry in agent.definition.rules.values() if agent else ():
            for rule in entry.functions:
                if agent and rule.function == reference:
                    return LoadedRule(agent.objects[reference], rule.code)
        return None

    def type_of(self, definition: Definition, key: str) -> Any:
        agent = self._agents.get(definition.agent.name)
        same = agent and getattr(agent.definition.agent, key) == getattr(definition.agent, key)
        return agent.objects.get(key) if agent and same else None

    def once(self, agent: str, args: Mapping[str, Any], body: Callable[[], Any]) -> Any:
        return body()

    def polls_tasks(self) -> bool:
        return self._tasks is not None and self._tasks.must_be_polled

    def task_ending(self, task_id: str) -> TaskEnding | None:
        return self._tasks.ending(task_id) if self._tasks else None

    def settings(self, definition: Definition, tenant: str | None) -> AgentSettings:
        if definition.version in self._settings:
            return self._settings[definition.version]
        settings = AgentSettings.of(settings_for(definition, tenant))
        logs.keep_out(settings.secrets)
        if not definition.agent.tenant_settings:  # a tenant's can change at any time
            self._settings[definition.version] = settings
        return settings

    def folders(self, agent: str) -> Sequence[Path]:
        return self._agents[agent].folders if agent in self._agents else ()

    def start(
        self,
        tool: Tool[..., Any],
        function: Callable[..., Any],
        values: Mapping[str, Any],
        ctx: ToolContext,
        timeout: float,
    ) -> Future[Any]:
        def call() -> Any:
            if self._tasks and isinstance(tool, TaskTool):
                return self._tasks.send(tool, values, ctx)
            if tool.options.subprocess:
                from prao.runtime.tools.subprocess_calls import call_in_subprocess

                return call_in_subprocess(getattr(tool, "original", tool), function, values, ctx, timeout)
            name = context_parameter(function)
            with logs.about(ctx.run_id), fresh_connections():
                return Body.of(tool, function, timeout).run(
                    function, {**values, **({name: ctx} if name else {})}
                )

        return self._threads.start(f"{ctx.agent}.{tool.name}", lambda: packed(call()), timeout)
