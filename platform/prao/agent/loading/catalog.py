"""Every agent that this process can run: the built-in ones, and the user's over them."""

import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from prao.agent.loading.built_in import BUILT_IN
from prao.agent.loading.inheritance import AgentFolder
from prao.agent.loading.loader import LoadedAgent, load_agent
from prao.agent.loading.problems import Problems
from prao.base.settings import Settings
from prao.runtime.django_setup import set_up_django

log = logging.getLogger(__name__)

# A folder with either of the last two is meant as an agent, and is told that it lacks the first.
_SIGNS_OF_AN_AGENT = ("agent.yaml", "agent.yml", "instructions.md")


@dataclass(frozen=True)
class Catalog:
    agents: dict[str, LoadedAgent] = field(default_factory=dict)
    problems: dict[str, list[str]] = field(default_factory=dict)
    """By the name of the agent, or else of the folder, that did not load."""
    unasked: frozenset[str] = frozenset()
    """The built-in agents that are here although no folder that was given holds them."""


def load_catalog(settings: Settings, folders: Iterable[Path | str] | None = None) -> Catalog:
    """Each of `folders` is an agent, or holds agents. As in PATH, the first to have a name keeps it."""
    set_up_django()
    found: list[AgentFolder] = []
    unreadable: dict[str, list[str]] = {}
    for root in map(Path, settings.agent_folders if folders is None else folders):
        try:
            found += _agents_in(root.expanduser().resolve())
        except OSError as error:
            unreadable[str(root)] = [f"{root}: this is no folder of agents: {error.strerror}"]
    built_in = _built_in(BUILT_IN)
    unasked = frozenset(folder.name for folder in built_in) - {folder.name for folder in found}
    catalog = Catalog(problems=unreadable, unasked=unasked)
    own = [folder for folder in dict.fromkeys(found) if not folder.built_in]
    known = [*own, *_parents_beside(own), *built_in]
    by_name: dict[str, list[AgentFolder]] = {}
    for folder in [*own, *built_in]:
        by_name.setdefault(folder.name, []).append(folder)
    for name, (folder, *hidden) in sorted(by_name.items()):
        try:
            for twin in (other for other in hidden if other.path.parent == folder.path.parent):
                folder.document.refuse([(("name",), f'{twin.path} is also called "{name}". Rename one')])
            catalog.agents[name] = load_agent(folder, known, settings)
        except Problems as problems:
            catalog.problems[name] = list(problems.args)
        except Exception as error:  # whatever one agent does, the others load
            log.debug("Loading %s failed.", folder.path, exc_info=True)
            catalog.problems[name] = [f"{folder.path / 'agent.yaml'}:1: {type(error).__name__}: {error}"]
    return catalog


@cache
def _built_in(root: Path) -> list[AgentFolder]:
    """Parsed once, since a test suite loads them for every Harness."""
    return [folder for folder in _agents_in(root) if folder.built_in] if root.is_dir() else []


def _agents_in(root: Path) -> list[AgentFolder]:
    inside = [root] if _is_agent(root) else sorted(root.iterdir())
    paths = [path for path in inside if path == root or (not path.name.startswith(".") and _is_agent(path))]
    return [AgentFolder(path, built_in=_is_built_in(path)) for path in paths]


def _is_built_in(path: Path) -> bool:
    """In a checkout, a user's ./agents is also where the built-in ones live, so a list tells them apart."""
    listed = BUILT_IN / "built-in.txt"
    return path.parent == BUILT_IN and (not listed.exists() or path.name in listed.read_text().split())


def _is_agent(path: Path) -> bool:
    return any(os.path.lexists(path / name) for name in _SIGNS_OF_AN_AGENT)


def _parents_beside(own: list[AgentFolder]) -> list[AgentFolder]:
    """An agent that is loaded alone can still extend one in the folder next to it."""
    line = list(own)
    for folder in line:
        with suppress(Problems):
            wanted = folder.document.data.get("extends")
            if isinstance(wanted, str) and all(other.name != wanted for other in line):
                beside = AgentFolder(folder.path.parent / wanted, built_in=False)
                if _is_agent(beside.path) and beside.name == wanted:
                    line.append(beside)
    return line[len(own) :]
