"""`extends`: one agent's folder laid over another's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

from prao.agent.agent import Agent
from prao.agent.config import NAME
from prao.agent.loading.documents import Document, read_document, read_text
from prao.agent.loading.kept_steps import KEPT_STEPS, relies_on
from prao.agent.loading.problems import Problems
from prao.agent.plans import Location
from prao.base.errors import InvalidInput, suggest
from prao.base.values import MIB, checked


@dataclass(frozen=True)
class AgentSource:
    """Where an agent is written: an `agent.yaml`, or an `Agent`."""

    path: Path
    """The folder that has its examples and its cases."""
    built_in: bool
    agent: Agent[Any, Any] | None = None
    is_folder: bool = True
    """False for an `Agent` in an ordinary module, whose folder is not the agent's own."""

    @cached_property
    def document(self) -> Document:
        """What this source says by itself. Raises Problems."""
        document = _document_of(self.agent) if self.agent else read_document(self.path / "agent.yaml")
        written = document.data.get("instructions") or ""
        file = self.path / "instructions.md"
        if self.is_folder and file.exists() and isinstance(written, str):
            instructions = f"{written}\n\n{read_text(file)}".strip()
            return Document(document.data | {"instructions": instructions}, document.sources)
        return document

    @cached_property
    def kept_steps(self) -> Document | None:
        """Its `steps.yaml`, if it has one beside a Python playbook. Raises Problems."""
        file = self.path / KEPT_STEPS
        return read_document(file) if self.is_folder and _has_function(self) and file.exists() else None

    @cached_property
    def name(self) -> str:
        """Known even if the file is broken, so that a broken override still hides what it overrides."""
        if self.agent:
            return str(self.agent.name)
        with suppress(Problems):
            name = self.document.data.get("name")
            return name if isinstance(name, str) and re.fullmatch(NAME, name) else self.path.name
        with suppress(OSError), (self.path / "agent.yaml").open("rb") as file:
            legible = file.read(1 << 20).decode("ascii", "ignore").replace("\0", "")
            if found := re.search(r"""^["']?name["']? *:\s*["']?([\w.-]+)""", legible, re.MULTILINE):
                return found[1]
        return self.path.name


def _document_of(agent: Agent[Any, Any]) -> Document:
    file, line = agent.place
    data = {}
    for key, value in agent.keys.items():
        try:
            data[key] = checked(_plain(value), f"`{key}`", MIB)
        except InvalidInput as error:
            advice = (
                "Only a tool's rule or the playbook may be a function. Elsewhere, write what agent.yaml "
                "takes."
            )
            raise Problems(f"{file}:{line}: {error} {advice}") from None
    lines: dict[Location, int] = {(): line, **{(key,): line for key in data}}
    playbook = agent.places.get(("playbook",))
    sources: list[tuple[Path, dict[Location, int]]] = [(file, lines)]
    if playbook:
        sources.insert(0, (playbook[0], {("playbook",): playbook[1]}))
    return Document(data, sources)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return value.total_seconds() if isinstance(value, timedelta) else value


def lineage(folder: AgentSource, known: Sequence[AgentSource]) -> list[AgentSource]:
    """The folder, then those that it extends. In `known`, an override comes before what it overrides."""
    line = [folder]
    while isinstance(wanted := folder.document.data.get("extends"), str):
        # What a built-in agent extends is built in too, whatever a user has overridden.
        others = [other for other in known if other.built_in or not folder.built_in]
        if wanted == folder.name:
            others = others[others.index(folder) + 1 :]
        parent = next((other for other in others if other.name == wanted), None)
        if parent is None:
            names = {other.name for other in others} - {folder.name}
            fault = f'there is no other agent "{wanted}" to extend. {suggest(wanted, names)}'
        elif parent in line:
            fault = f"agents extend each other in a cycle: {' -> '.join(a.name for a in [*line, parent])}"
        else:
            line.append(folder := parent)
            continue
        folder.document.refuse([(("extends",), fault)])
    return line


def combined(line: Sequence[AgentSource]) -> Document:
    layers = [(folder, folder.document) for folder in line]
    document = _stacked(layers)
    index = next((index for index, folder in enumerate(line) if _has_function(folder)), 0)
    kept = line[index].kept_steps if index else None
    if kept and relies_on(kept.data, document.data):
        layers.insert(index, (line[index], kept))
        return _stacked(layers)
    return document


def _has_function(folder: AgentSource) -> bool:
    playbook = folder.document.data.get("playbook")
    return isinstance(playbook, dict) and playbook.get("function") is not None


def _stacked(layers: Sequence[tuple[AgentSource, Document]]) -> Document:
    """Each layer laid over those that follow it."""
    data: dict[str, Any] = {}
    line = [folder for folder, _ in layers]
    sources = [source for _, document in layers for source in document.sources]
    for folder, document in reversed(layers):
        own = document.data
        if isinstance(data.get("playbook"), dict) and isinstance(own.get("playbook"), dict):
            replaced = {"steps": ["function"], "function": ["steps", "output"]}
            gone = [
                key
                for kind, keys in replaced.items()
                if own["playbook"].get(kind) is not None
                for key in keys
            ]
            data["playbook"] = {key: value for key, value in data["playbook"].items() if key not in gone}
        data.pop("name", None)
        if isinstance(data.get("model"), str) and isinstance(own.get("model"), dict):
            data["model"] = {"loop": data["model"]}
        data = {key: value for key, value in _laid_over(data, own).items() if value is not None}
        if folder.agent and folder.agent.added_tools and isinstance(data.get("tools", []), list):
            added = {entry["name"]: _plain(entry) for entry in folder.agent.added_tools}
            inherited = (
                []
                if "tools" in own
                else [each for each in data.get("tools", []) if _name_in(each) not in added]
            )
            data["tools"] = [*inherited, *(own.get("tools") or []), *map(_plain, folder.agent.added_tools)]
    places = {name: place for each in line if each.agent for name, place in each.agent.places.items()}
    for index, entry in enumerate(data["tools"] if places and isinstance(data.get("tools"), list) else []):
        file, number = places.get(("tools", str(_name_in(entry))), (None, 0))
        sources += [(file, {("tools", index): number})] if file else []
    return Document(data, sources)


def _name_in(entry: Any) -> Any:
    return entry.get("name") if isinstance(entry, dict) else entry


def _laid_over(inherited: Any, own: Any) -> Any:
    """Maps merge, null clears what was inherited, and anything else replaces it."""
    if not (isinstance(inherited, dict) and isinstance(own, dict)):
        return own
    merged = inherited | {key: _laid_over(inherited.get(key), value) for key, value in own.items()}
    return {key: value for key, value in merged.items() if not (key in inherited and own.get(key, 0) is None)}
