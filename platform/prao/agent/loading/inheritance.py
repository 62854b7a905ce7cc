"""`extends`: one agent's folder laid over another's."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from prao.agent.config import NAME
from prao.agent.loading.documents import Document, read_document, read_text
from prao.agent.loading.problems import Problems
from prao.base.errors import suggest


@dataclass(frozen=True)
class AgentFolder:
    path: Path
    built_in: bool

    @cached_property
    def document(self) -> Document:
        """What this folder says by itself. Raises Problems."""
        document = read_document(self.path / "agent.yaml")
        written = document.data.get("instructions") or ""
        if (file := self.path / "instructions.md").exists() and isinstance(written, str):
            instructions = f"{written}\n\n{read_text(file)}".strip()
            return Document(document.data | {"instructions": instructions}, document.sources)
        return document

    @cached_property
    def name(self) -> str:
        """Known even if the file is broken, so that a broken override still hides what it overrides."""
        with suppress(Problems):
            name = self.document.data.get("name")
            return name if isinstance(name, str) and re.fullmatch(NAME, name) else self.path.name
        with suppress(OSError), (self.path / "agent.yaml").open("rb") as file:
            legible = file.read(1 << 20).decode("ascii", "ignore").replace("\0", "")
            if found := re.search(r"""^["']?name["']? *:\s*["']?([\w.-]+)""", legible, re.MULTILINE):
                return found[1]
        return self.path.name


def lineage(folder: AgentFolder, known: Sequence[AgentFolder]) -> list[AgentFolder]:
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


def combined(line: Sequence[AgentFolder]) -> Document:
    data: dict[str, Any] = {}
    for folder in reversed(line):
        own = folder.document.data
        data.pop("name", None)
        if isinstance(data.get("model"), str) and isinstance(own.get("model"), dict):
            data["model"] = {"loop": data["model"]}
        data = {key: value for key, value in _laid_over(data, own).items() if value is not None}
    return Document(data, [source for folder in line for source in folder.document.sources])


def _laid_over(inherited: Any, own: Any) -> Any:
    """Maps merge, null clears what was inherited, and anything else replaces it."""
    if not (isinstance(inherited, dict) and isinstance(own, dict)):
        return own
    merged = inherited | {key: _laid_over(inherited.get(key), value) for key, value in own.items()}
    return {key: value for key, value in merged.items() if not (key in inherited and own.get(key, 0) is None)}
