"""Every agent that this process can run: the built-in ones, and the user's over them."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from prao.agent.agent import Agent
from prao.agent.loading import python_agents
from prao.agent.loading.built_in import BUILT_IN
from prao.agent.loading.inheritance import AgentSource
from prao.agent.loading.loader import LoadedAgent, load_agent
from prao.agent.loading.problems import Problems
from prao.base.errors import described
from prao.base.settings import Settings
from prao.runtime.django_setup import set_up_django

log = logging.getLogger(__name__)

# A folder with either of the last two is meant as an agent, and is told that it lacks the first.
_SIGNS_OF_AN_AGENT = ("agent.yaml", "agent.py", "agent.yml", "instructions.md")


@dataclass(frozen=True)
class Catalog:
    agents: dict[str, LoadedAgent] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    """By the name of the agent, or else of the folder, that did not load."""
    unasked: frozenset[str] = frozenset()
    """The built-in agents that are here although no folder that was given holds them."""


def load_catalog(
    settings: Settings, folders: Iterable[Path | str | Agent[Any, Any]] | None = None
) -> Catalog:
    """Each of `folders` is an agent, or holds agents. As in PATH, the first to have a name keeps it."""
    set_up_django()
    found: list[AgentSource] = []
    imported: list[AgentSource] = []
    unreadable: dict[str, list[str]] = {}
    for module in settings.agent_modules:
        try:
            imported += python_agents.in_module(module)
        except Problems as problems:
            unreadable[module] = list(problems.args)
    for root in settings.agent_folders if folders is None else folders:
        try:
            if isinstance(root, Agent):
                found.append(python_agents.source_of(root))
            else:
                found += _agents_in(Path(root).expanduser().resolve(), unreadable)
        except OSError as error:
            unreadable[str(root)] = [f"{root}: this is no folder of agents: {error.strerror}"]
    if folders is None:
        found += imported
    built_in = _built_in(BUILT_IN)
    unasked = frozenset(folder.name for folder in built_in) - {
        *unreadable,
        *(folder.name for folder in found),
    }
    catalog = Catalog(problems=unreadable, unasked=unasked)
    own = [folder for folder in dict.fromkeys(found) if not folder.built_in]
    known = list(dict.fromkeys([*own, *_parents_beside(own), *imported, *built_in]))
    by_name: dict[str, list[AgentSource]] = {}
    for folder in [*own, *built_in]:
        by_name.setdefault(folder.name, []).append(folder)
    for name, (folder, *hidden) in sorted(by_name.items()):
        if name in unreadable and folder.built_in:
            continue  # a broken override still hides what it overrides
        try:
            for twin in (other for other in hidden if _clash(folder, other)):
                place = "{}:{}".format(*twin.agent.place) if twin.agent else twin.path
                folder.document.refuse([(("name",), f'{place} is also called "{name}". Rename one')])
            catalog.agents[name] = load_agent(folder, known, settings)
        except Problems as problems:
            catalog.problems[name] = list(problems.args)
        except Exception as error:  # whatever one agent does, the others load
            log.debug("Loading %s failed.", folder.path, exc_info=True)
            catalog.problems[name] = [f"{_place_of(folder)}: {described(error)}"]
    return catalog


def _place_of(source: AgentSource) -> str:
    return "{}:{}".format(*source.agent.place) if source.agent else f"{source.path / 'agent.yaml'}:1"


def _clash(first: AgentSource, other: AgentSource) -> bool:
    """Only a folder that comes earlier in PRAO_AGENTS, or an agent that extends another, may hide one."""
    if first.is_folder and other.is_folder:
        return first.path.parent == other.path.parent
    same = first.agent is not None and first.agent is other.agent
    return not (same or other.built_in or first.document.data.get("extends") == first.name)


@cache
def _built_in(root: Path) -> list[AgentSource]:
    """Parsed once, since a test suite loads them for every Harness."""
    return [folder for folder in _agents_in(root, {}) if folder.built_in] if root.is_dir() else []


def _agents_in(root: Path, broken: dict[str, list[str]]) -> list[AgentSource]:
    inside = [root] if _is_agent(root) else sorted(root.iterdir())
    paths = [path for path in inside if path == root or (not path.name.startswith(".") and _is_agent(path))]
    found = []
    for path in paths:
        try:
            found += _sources_in(path)
        except Problems as problems:
            broken[path.name] = list(problems.args)
    return found


def _sources_in(folder: Path) -> list[AgentSource]:
    if (folder / "agent.py").exists() and not os.path.lexists(folder / "agent.yaml"):
        return python_agents.in_folder(folder)
    return [AgentSource(folder, built_in=_is_built_in(folder))]


def _is_built_in(path: Path) -> bool:
    """In a checkout, a user's ./agents is also where the built-in ones live, so a list tells them apart."""
    listed = BUILT_IN / "built-in.txt"
    return path.parent == BUILT_IN and (not listed.exists() or path.name in listed.read_text().split())


def _is_agent(path: Path) -> bool:
    return any(os.path.lexists(path / name) for name in _SIGNS_OF_AN_AGENT)


def _parents_beside(own: list[AgentSource]) -> list[AgentSource]:
    """An agent that is loaded alone can still extend one in the folder next to it."""
    line = list(own)
    for folder in line:
        with suppress(Problems):
            wanted = folder.document.data.get("extends")
            if isinstance(wanted, str) and all(other.name != wanted for other in line):
                beside = folder.path.parent / wanted
                if _is_agent(beside):
                    line += [
                        replace(each, built_in=False) for each in _sources_in(beside) if each.name == wanted
                    ]
    return line[len(own) :]
