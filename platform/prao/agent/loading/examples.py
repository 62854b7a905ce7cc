"""The example jobs in an agent's `examples/`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

from prao.agent.loading.documents import read_document
from prao.agent.loading.loader import LoadedAgent
from prao.base.records import Config


@dataclass(frozen=True)
class Example:
    name: str
    text: str
    data: dict[str, Any]
    subject: str | None
    files: list[Path]


class _Written(Config):
    text: str = ""
    data: dict[str, Any] = Field(default_factory=dict)
    subject: str | None = None
    files: list[str] = Field(default_factory=list)


def examples(agent: LoadedAgent) -> list[Example]:
    """The default comes first: the agent's own by name, then those that it inherits. Raises InvalidInput."""
    files: dict[str, Path] = {}
    for folder in agent.folders:
        for file in sorted(folder.glob("examples/[!.]*.yaml"), key=lambda file: file.stem):
            files.setdefault(file.stem, file)
    return [_read(file) for file in files.values()]


def _read(file: Path) -> Example:
    document = read_document(file)
    written = document.parsed(_Written)
    files = [file.parent / name for name in written.files]
    document.refuse(
        (("files", i), f"there is no file {path}") for i, path in enumerate(files) if not path.is_file()
    )
    return Example(file.stem, written.text, written.data, written.subject, files)
