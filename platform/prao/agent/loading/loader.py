"""From an agent's folder to its definition and tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from prao.agent.agent import Agent
from prao.agent.config import AgentConfig
from prao.agent.definitions import Definition
from prao.agent.loading.checks import agent_faults, agent_warnings
from prao.agent.loading.inheritance import AgentSource, combined, lineage
from prao.agent.loading.listed_tools import ListedTools, Tools
from prao.agent.loading.references import References
from prao.base.settings import Settings


@dataclass(frozen=True)
class LoadedAgent:
    definition: Definition
    tools: Tools
    """Those that the agent lists."""
    folders: list[Path]
    """Its own, then those of the agents that it extends."""
    built_in: bool
    warnings: list[str]
    objects: dict[str, Any]
    """Its playbook and rules by their references, and its types under `input_schema` and `output_schema`."""
    sources: list[Path | Agent[Any, Any]]
    """What `load_catalog` needs in order to load it again."""


def load_agent(folder: AgentSource, known: Sequence[AgentSource], settings: Settings) -> LoadedAgent:
    """Raises Problems."""
    line = lineage(folder, known)
    folders = [member.path for member in line]
    references = References(combined(line), line)
    document = references.document
    agent = document.parsed(AgentConfig)
    toolbox = ListedTools(agent, document, line)
    specs = {name: tool.spec for name, tool in toolbox.tools.items()}
    definition = Definition(agent=agent, tools=specs, rules=toolbox.rules)
    document.refuse(
        [*agent_faults(definition, toolbox, settings), *references.faults(definition, toolbox.tools)]
    )
    if folder.built_in:
        # Installing prao must not start polling anyone's mail.
        definition = Definition(
            agent=agent.model_copy(update={"triggers": []}), tools=specs, rules=toolbox.rules
        )
    warnings = document.placed(agent_warnings(definition))
    sources = [each.agent if each.agent and not each.is_folder else each.path for each in line]
    return LoadedAgent(
        definition, toolbox.tools, folders, folder.built_in, warnings, references.objects, sources
    )
