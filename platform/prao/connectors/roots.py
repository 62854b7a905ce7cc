"""The folders that an agent's tools may read. A path is judged by where it really leads, links followed."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from prao import ToolContext, ToolError
from prao.kit import MAX_FILE


@dataclass(frozen=True)
class Roots:
    """`Roots.of(ctx).read("src/app.py")`. Every refusal is a ToolError."""

    folders: Sequence[Path]
    setting: str = "roots"

    @classmethod
    def of(cls, ctx: ToolContext, setting: str = "roots") -> "Roots":
        """From a setting that names one folder or several. Those that do not exist are passed over."""
        given = ctx.settings.get(setting) or []
        names = [str(name) for name in (given if isinstance(given, list) else [given])]
        if not (folders := [place for name in names if (place := ctx.locate(name)).is_dir()]):
            fault = f"names no folder that exists here ({', '.join(names)})" if names else "is empty"
            raise ToolError(f"The setting `{setting}` {fault}. List the folders that this agent may read.")
        return cls(folders, setting)

    def resolve(self, path: str | Path) -> Path:
        """The real place of a file or folder. A relative path starts at the first root that has it."""
        if "\0" in str(path):
            raise ToolError(f"{str(path)!r} is not a path.")
        inside = [real for folder in self.folders if self._holds(real := _real(folder / path))]
        if not inside:
            # The same words whether it exists or not, so that nothing is learned of what lies outside.
            raise ToolError(
                f"{path} leads outside the folders that this agent may read. "
                f"Choose a path inside them, or add its folder to the setting `{self.setting}`."
            )
        if found := next(filter(os.path.exists, inside), None):
            return found
        raise ToolError(f"There is no {path} in {', '.join(map(str, self.folders))}. Check its spelling.")

    def read(self, path: str | Path, most: int = MAX_FILE) -> bytes:
        file = self.resolve(path)
        if not file.is_file():  # a pipe would never end
            raise ToolError(f"{path} is not an ordinary file. Name a file.")
        try:
            with file.open("rb") as opened:
                content = opened.read(most + 1)
        except OSError as error:
            raise ToolError(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
        if len(content) > most:
            raise ToolError(f"{path} is over {most:,} bytes, which is the limit. Split it or leave it out.")
        return content

    def files(self, folder: str | Path = ".") -> Iterator[Path]:
        """The ordinary files below a folder, in order, bar hidden folders and links that lead outside."""
        for parent, folders, names in os.walk(self.resolve(folder)):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            found = (Path(parent, name) for name in sorted(names))
            yield from (file for file in found if self._holds(_real(file)) and file.is_file())

    def _holds(self, real: Path) -> bool:
        return any(real.is_relative_to(_real(folder)) for folder in self.folders)


def _real(path: Path) -> Path:
    """Unlike Path.resolve, this does not raise at a circle of links."""
    # realpath gives up at a circle and only tidies the rest, which may name a link that it has not followed.
    once = os.path.realpath(path)
    return Path(once if os.path.realpath(once) == once else os.devnull)
