"""From a Pydantic AI agent to an `Agent`: its tools under prao's guards, and a playbook that runs it."""

import inspect
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from pydantic_ai import DeferredToolRequests, DeferredToolResults, UsageLimits
from pydantic_ai import Tool as AgentsTool
from pydantic_ai.agent import AbstractAgent
from pydantic_ai.capabilities import AbstractCapability, HandleDeferredToolCalls
from pydantic_ai.toolsets import AbstractToolset, DynamicToolset, FunctionToolset

from prao.agent.agent import Agent
from prao.agent.awaits import as_type
from prao.agent.code_hashes import code_hash
from prao.agent.flow import Flow
from prao.agent.tools import Effect, SchemaTool, ToolSpec
from prao.base.errors import InvalidInput, suggest
from prao.base.values import as_json
from prao.runtime.pydantic_agents.durability import PraoDurability
from prao.runtime.pydantic_agents.playbook import drive
from prao.runtime.pydantic_agents.tool_calls import OTHER_TOOL, call_in_the_agent

_TIMEOUT = 300
_OTHER = {"type": "object", "properties": {"tool": {"type": "string"}, "args": {"type": "object"}}}


class ToolTerms(NamedTuple):
    """What prao must know of the agent's tools, and Pydantic AI does not."""

    read: Sequence[str]
    reversible: Sequence[str]
    targets: Mapping[str, Sequence[str]]
    vouches: Mapping[str, Sequence[str]]
    trusted: Sequence[str]


def adopt(
    name: str, agent: AbstractAgent[Any, Any], terms: ToolTerms, deps: Any, keys: dict[str, Any]
) -> Agent[Any, Any]:
    """Raises InvalidInput."""
    if agent.model is None:
        raise InvalidInput(f"The Pydantic AI agent of {name} has no model. Give it one: it keeps its own.")
    for tool in set(terms.read) & set(terms.reversible):
        raise InvalidInput(f'"{tool}" is in both `read` and `reversible`. Keep it in one.')
    is_typed = inspect.isclass(agent.output_type) and agent.output_type is not str
    defaults: dict[str, Any] = {"memory": False, "output": agent.output_type if is_typed else None}
    made: Agent[Any, Any] = Agent(name, **defaults | keys)
    own, finds_more = _tools_of(agent)
    listed = {
        str(entry.get("name") if isinstance(entry, dict) else entry) for entry in made.keys.get("tools", [])
    }
    named = {*terms.read, *terms.reversible, *terms.targets, *terms.vouches, *terms.trusted, *listed}
    for tool in sorted(named - own.keys()) if not finds_more else ():
        raise InvalidInput(f'The Pydantic AI agent of {name} has no tool "{tool}". {suggest(tool, own)}')
    for tool in [*own, *sorted((named | {OTHER_TOOL}) - own.keys() if finds_more else ())]:
        made.tools[tool] = _guarded(tool, own.get(tool), terms)
        if tool not in listed:
            asks = tool in own and own[tool].requires_approval
            made.added_tools.append({"name": tool, "needs_approval": True} if asks else {"name": tool})
    for entry in made.keys.get("tools", []):
        if isinstance(entry, dict) and entry["name"] in own and own[entry["name"]].requires_approval:
            entry.setdefault("needs_approval", True)

    async def pydantic_ai_agent(run: Flow) -> Any:
        return await drive(
            run, partial(_run, name, agent, own, _prompt(run), _dependencies(agent, deps, run))
        )

    made.playbook(on_divergence="escalate")(pydantic_ai_agent)
    return made


def _tools_of(agent: AbstractAgent[Any, Any]) -> tuple[dict[str, AgentsTool[Any]], bool]:
    """The tools that are known before a run, and whether a run may find more."""
    leaves: list[AbstractToolset[Any]] = []
    for toolset in agent.toolsets:
        toolset.apply(leaves.append)
    tools: dict[str, AgentsTool[Any]] = {}
    for leaf in leaves:
        for name, tool in leaf.tools.items() if isinstance(leaf, FunctionToolset) else ():
            if tools.setdefault(name, tool) is not tool:
                raise InvalidInput(
                    f'Two toolsets have a tool "{name}", and a rule could not tell them apart. Rename one.'
                )
    return tools, not all(isinstance(leaf, FunctionToolset) for leaf in leaves)


def _guarded(name: str, tool: AgentsTool[Any] | None, terms: ToolTerms) -> SchemaTool:
    effect: Effect = (
        "read" if name in terms.read else "reversible" if name in terms.reversible else "irreversible"
    )
    spec = ToolSpec(
        name=name,
        effect=effect,
        kind="information" if effect == "read" else "action",
        description=(tool and tool.description) or "",
        parameters=tool.function_schema.json_schema
        if tool
        else _OTHER
        if name == OTHER_TOOL
        else {"type": "object"},
        targets=list(terms.targets[name]) if name in terms.targets else None,
        vouches=list(terms.vouches.get(name, ())),
        trusted=name in terms.trusted,
        timeout=(tool and tool.timeout) or _TIMEOUT,
        in_playbook=True,
    )
    guarded = SchemaTool(call_in_the_agent, spec)
    guarded.code = code_hash(tool.function) if tool else ""
    return guarded


def _prompt(run: Flow) -> str:
    said = [each.text for each in (run.signal, *run.signal.messages) if each.text]
    return "\n\n".join(said) or as_json(run.signal.data)


def _dependencies(agent: AbstractAgent[Any, Any], deps: Any, run: Flow) -> Any:
    if inspect.isroutine(deps) or isinstance(deps, partial):
        return deps(run)
    if deps is not None or agent.deps_type in (type(None), object):
        return deps
    return as_type(agent.deps_type, run.signal.data, "The job's data, which gives the agent its dependencies")


async def _run(
    name: str, agent: AbstractAgent[Any, Any], own: dict[str, AgentsTool[Any]], prompt: str, deps: Any
) -> Any:
    def leave_to_the_inbox(_: Any, requests: DeferredToolRequests) -> DeferredToolResults:
        """Such a tool has `needs_approval`, so a person is asked as it is called."""
        ours = [
            call
            for call in requests.approvals
            if call.tool_name in own and own[call.tool_name].requires_approval
        ]
        return DeferredToolResults(approvals={call.tool_call_id: True for call in ours})

    added: list[AbstractCapability[Any]] = []
    if any(tool.requires_approval for tool in own.values()):
        added.append(HandleDeferredToolCalls(leave_to_the_inbox))
    attached = PraoDurability.from_agent(agent)
    toolsets = None if attached else _each_with_an_id(agent)
    with agent.override(toolsets=toolsets) if toolsets else nullcontext():
        result = await agent.run(
            prompt,
            deps=deps,
            capabilities=added if attached else [*added, PraoDurability(name=name)],
            usage_limits=UsageLimits(request_limit=None),  # the run has prao's
        )
    return result.output


def _each_with_an_id(agent: AbstractAgent[Any, Any]) -> list[AbstractToolset[Any]] | None:
    """pydantic-ai hands over only the calls of toolsets that have an id and are of a kind that it knows.

    So any other is put inside a dynamic one. None if there is no such toolset.
    """
    numbers = count()

    def known(leaf: AbstractToolset[Any]) -> AbstractToolset[Any]:
        if isinstance(leaf, FunctionToolset | DynamicToolset) and leaf.id:
            return leaf
        return DynamicToolset(lambda _: leaf, id=f"toolset-{next(numbers)}")

    toolsets = [toolset.visit_and_replace(known) for toolset in agent.toolsets[1:]]
    return toolsets if next(numbers) else None
