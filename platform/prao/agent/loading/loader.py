"""From an agent's folder to its definition and tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from prao.agent.config import AgentConfig
from prao.agent.definitions import Definition
from prao.agent.loading.checks import agent_faults, agent_warnings
from prao.agent.loading.inheritance import AgentFolder, combined, lineage
from prao.agent.loading.listed_tools import ListedTools, Tools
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


def load_agent(folder: AgentFolder, known: Sequence[AgentFolder], settings: Settings) -> LoadedAgent:
    """Raises Problems."""
    line = lineage(folder, known)
    folders = [member.path for member in line]
    document = combined(line)
    agent = document.parsed(AgentConfig)
    toolbox = ListedTools(agent, document, folders)
    specs = {name: tool.spec for name, tool in toolbox.tools.items()}
    definition = Definition(agent=agent, tools=specs, rules=toolbox.rules)
    document.refuse(agent_faults(definition, toolbox, settings))
    if folder.built_in:
        # Installing prao must not start polling anyone's mail.
        definition = Definition(
            agent=agent.model_copy(update={"triggers": []}), tools=specs, rules=toolbox.rules
        )
    warnings = document.placed(agent_warnings(definition))
    return LoadedAgent(definition, toolbox.tools, folders, folder.built_in, warnings)
