"""What stands above the speech in a transcript: its title, its date, and perhaps another tool's notes."""

import re
from dataclasses import dataclass, field
from datetime import date

from prao.tables import parse_date

from .vocabulary import vocabulary

_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}"
    r"|[^\W\d]{3,}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}|\d\d?(?:\.|st|nd|rd|th)? [^\W\d]{3,}\.?,? \d{4}"
)
_LONGEST_TITLE = 14
"""Words."""


@dataclass
class FrontMatter:
    lines: list[str] = field(default_factory=list)
    """Those that are not read as speech."""
    title: str | None = None

    @property
    def day(self) -> date | None:
        dates = (found for line in self.lines if is_title(line) for found in _DATE.findall(line))
        return next(filter(None, map(parse_date, dates)), None)


def is_title(line: str) -> bool:
    is_item = re.match(r"(?:action|decision|to-?do)", line, re.IGNORECASE)
    return len(line.split()) <= _LONGEST_TITLE and not line.endswith((".", "?", "!")) and not is_item


def split_at_start(lines: list[str]) -> tuple[FrontMatter, list[str]]:
    """At the line that announces the transcript, if there is one."""
    for at, line in enumerate(lines[:-1]):
        # A speaker can end a line with the same words.
        if (found := vocabulary().start(line)) and (
            at < 3 or _DATE.fullmatch(lines[at - 1]) or ":" not in line
        ):
            return FrontMatter(lines[: at + 1], found["title"][:200]), lines[at + 1 :]
    return FrontMatter(), lines
