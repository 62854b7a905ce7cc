"""Finding each `Agent` in a folder's `agent.py`, or in a module that PRAO_IMPORTS names."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from prao.agent.agent import Agent
from prao.agent.loading.inheritance import AgentSource
from prao.agent.loading.modules import blaming, import_beside
from prao.agent.loading.problems import Problems
from prao.base.errors import described
from prao.runtime.django_setup import import_from_working_folder


def in_folder(folder: Path) -> list[AgentSource]:
    """Raises Problems."""
    file = folder / "agent.py"
    with blaming(file):
        agents = _agents_of(import_beside(folder, "agent"), file)
    # One that the file only imports, to delegate to it, may be a folder's or a module's too.
    own = [agent for agent in agents if agent.place[0].is_relative_to(folder.resolve())]
    return [AgentSource(folder, built_in=False, agent=agent) for agent in own or agents]


def in_module(name: str) -> list[AgentSource]:
    """Raises Problems."""
    import_from_working_folder()
    try:
        spec = find_spec(name)
    except (Exception, SystemExit) as error:
        raise Problems(f"PRAO_IMPORTS: {name} cannot be imported. {described(error)}") from error
    if spec is None:
        raise Problems(
            f"PRAO_IMPORTS: there is no module {name}. Install it, or start prao in its project's folder."
        )
    file = Path(spec.origin or name)
    with blaming(file):
        return list(map(source_of, _agents_of(import_module(name), file)))


def source_of(agent: Agent[Any, Any]) -> AgentSource:
    """Its examples and cases are beside its module, or there in a folder of its name."""
    beside = agent.place[0].parent
    own = beside / str(agent.name)
    return AgentSource(own if own.is_dir() else beside, built_in=False, agent=agent, is_folder=False)


def _agents_of(module: ModuleType, file: Path) -> list[Agent[Any, Any]]:
    agents = [value for value in vars(module).values() if issubclass(type(value), Agent)]
    if not agents:
        raise Problems(f'{file}:1: this defines no agent. Write one at its top level: agent = Agent("name")')
    return list(dict.fromkeys(agents))
