"""What a scanner reports, and the source that it points into."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from importlib.util import decode_source
from typing import Literal

from prao import ToolError
from prao.kit import Record

Level = Literal["error", "warning", "note"]
LEVELS: tuple[Level, ...] = ("error", "warning", "note")
LARGEST_SOURCE = 2_000_000

_SECRET_RULE = re.compile(r"^[SB]10[567]$|secret|passw|credential|token|api.?key|private.?key", re.IGNORECASE)
_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])+)\1""")


class Hit(Record):
    path: str
    line: int
    last_line: int
    rule: str
    level: Level
    message: str
    scanner: str
    help_url: str | None = None
    snippet: str = ""
    suppressed: str | None = None
    """Why the scanner was told to pass over it, if it was."""

    @property
    def is_secret(self) -> bool:
        return bool(_SECRET_RULE.search(self.rule))


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi", ".pyw"))


def is_excluded(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(part, pattern) for pattern in patterns for part in (path, *path.split("/")))


def source_lines(raw: bytes) -> list[str]:
    """Return a Python file's lines, as Python reads them. Raises ToolError if Python could not."""
    try:
        return decode_source(raw).split("\n")
    except (SyntaxError, LookupError, ValueError) as error:
        raise ToolError(f"Python cannot read it ({error}). Save it as UTF-8.") from None


def without_secrets(line: str) -> str:
    """For a line on which a scanner suspects a secret: each value gives way to its length."""
    hidden, count = _QUOTED.subn(lambda found: f"{found[1]}<{len(found[2])} hidden>{found[1]}", line)
    name = re.match(r"\s*[\w. -]{1,60}[=:]", line)
    return hidden if count else f"{name[0] if name else ''} <hidden>"
