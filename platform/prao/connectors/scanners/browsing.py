"""Code as a model reads it: whole functions, a search, and a check of the lines that it cites."""

import ast
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import Field

from prao import NothingFound, ToolError
from prao.connectors.scanners.hits import LARGEST_SOURCE, is_excluded, is_python, without_secrets
from prao.connectors.scanners.ruff import UNPARSED, lint
from prao.kit import Record, shortened

Lines = Mapping[int, str]
"""By number. Of a patch's file, only some are known."""
Line = Annotated[int, Field(ge=1)]
Sought = Annotated[str, Field(min_length=2, max_length=200)]

_ROOM, _WIDTH, _MATCHES = 6_500, 200, 30
_WHOLE_FILE, _AROUND = 120, 40
_KEY_FILES = ("*.env", "*.pem", "*.key", "*.p12", "*.tfvars", "*.tfstate", "id_rsa*", "id_e*")
_SETTINGS_FILES = (".yaml", ".yml", ".ini", ".cfg", ".conf", ".properties", ".sh")
_SECRET_NAME = r"""(?i)(secret|passw|pwd|token|api.?key|private.?key|credential)\w*["'\]]*\s*[:=]+\s*"""
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Citation(Record):
    """A line of code on which a claim rests."""

    path: str
    line: int
    quote: str


CITATIONS_SCHEMA = {
    "type": "array",
    "maxItems": 8,
    "items": {
        "type": "object",
        "required": ["path", "line", "quote"],
        "properties": {
            "path": {"type": "string"},
            "line": {"type": "integer"},
            "quote": {"type": "string", "description": "Code copied from that one line."},
        },
    },
}


class Code(ABC):
    """Some files. Hidden ones, key files and those that match `exclude` are never shown."""

    gaps = ""
    """A sentence on what is missing from the files, if anything is."""

    def __init__(self, exclude: Sequence[str]) -> None:
        self._exclude = exclude
        self._shown: dict[str, Lines] = {}

    @abstractmethod
    def lines(self, path: str) -> Lines:
        """Empty if there is no such text file."""

    @abstractmethod
    def paths(self, text: str) -> Iterable[str]:
        """The files that may hold this text."""

    def secret_lines(self, path: str) -> Collection[int]:
        """Those that another scanner suspects."""
        return ()

    def read(self, path: str, line: int, last_line: int | None) -> str:
        """Up to `last_line`, or else the whole function around `line`."""
        lines = self._masked([path]).get(path)
        if not lines:
            advice = "Give a path as a search shows it. Hidden, excluded and key files are not shown."
            raise NothingFound(f"{path} cannot be read. {self.gaps or advice}")
        first, last = (line, last_line) if last_line else _span(path, self.lines(path), line)
        rows, room = [f"{path}, which ends at line {max(lines)}:"], _ROOM
        if len(lines) < max(lines):
            rows = [f"{path}, as far as the patch shows it:"]
        numbers = [number for number in lines if first <= number <= last]
        if not numbers:
            raise NothingFound(f"{rows[0]} there is no line {line} to show.")
        for number in numbers:
            row = f"{number} {shortened(lines[number], _WIDTH)}"
            room -= len(row) + 2
            if room < 0:
                rows.append(f"(To read on, give line={number} and last_line={last}.)")
                break
            rows.append(row)
        return "\n".join(rows)

    def search(self, text: str, paths: str) -> list[str]:
        """Each line that holds `text`, in the files that match the pattern `paths`."""
        if "\n" in text or "\0" in text:
            raise ToolError("A search finds text within one line. Give a part of one.")
        wanted = [
            path
            for path in sorted(self.paths(text))
            if (fnmatchcase(path, paths) or path.startswith(paths)) and self._may_show(path)
        ]
        files = {path: lines for path in wanted if _holding(lines := self.lines(path), text)}
        found = [(path, number) for path, lines in files.items() for number in _holding(lines, text)]
        if not found:
            raise NothingFound(f"No line holds {text!r}. {self.gaps}".strip())
        masked = self._masked({path for path, _ in found[:_MATCHES]})
        trees = {path: _definitions(path, files[path]) for path in masked}
        rows = []
        for path, number in found[:_MATCHES]:
            names = ".".join(each.name for each in _around(trees[path], number))
            code = shortened(masked[path][number].strip(), 140)
            rows.append(f"{path}:{number}{f' in {names}' if names else ''}: {code}")
        if len(found) > _MATCHES:
            rows.append(f"({len(found) - _MATCHES:,} more are not shown. Give longer text, or `paths`.)")
        return [*rows, self.gaps] if self.gaps else rows

    def unfounded(self, citations: Sequence[Citation]) -> str | None:
        """What is wrong with the first citation whose line does not hold its quotation."""
        masked = self._masked({each.path for each in citations})
        for each in citations:
            quote = "".join(each.quote.split())
            if not quote or quote not in "".join(masked.get(each.path, {}).get(each.line, "").split()):
                return f"{each.path}:{each.line} does not say `{shortened(each.quote, 100)}`"
        return None

    def _may_show(self, path: str) -> bool:
        return not (is_private(path) or is_excluded(path, self._exclude))

    def _masked(self, paths: Collection[str]) -> dict[str, Lines]:
        new = {path: self.lines(path) for path in paths if path not in self._shown and self._may_show(path)}
        python = {path: _with_gaps(lines) for path, lines in new.items() if is_python(path)}
        hits = [h for h in lint(python, ["S105", "S106", "S107"], [], heed_noqa=False) if h.rule != UNPARSED]
        for path, lines in new.items():
            secret = {n for hit in hits if hit.path == path for n in range(hit.line, hit.last_line + 1)}
            secret.update(self.secret_lines(path))
            self._shown[path] = {
                n: without_secrets(text[:2_000]) if n in secret else masked_line(path, text)
                for n, text in lines.items()
            }
        return {path: self._shown[path] for path in paths if path in self._shown}


def is_private(path: str) -> bool:
    """Whether it is a hidden file or a file of keys, which no model is shown."""
    hidden = any(part.startswith(".") and part != ".github" for part in path.split("/"))
    return hidden or is_excluded(path, _KEY_FILES)


def masked_line(path: str, line: str) -> str:
    """Without its values, if it gives one to a name such as `password`."""
    value = r"\S" if path.endswith(_SETTINGS_FILES) else "[\"'`]"
    return without_secrets(line[:2_000]) if re.search(_SECRET_NAME + value, line[:2_000]) else line


def numbered(content: bytes | None) -> Lines:
    """As git numbers them. A binary or a huge file has none."""
    if not content or len(content) > LARGEST_SOURCE or b"\0" in content:
        return {}
    text = content.decode("utf-8-sig", errors="replace").removesuffix("\n")
    return {number: line.replace("\r", " ").rstrip() for number, line in enumerate(text.split("\n"), 1)}


def cited(citations: Sequence[Citation]) -> str:
    return ", ".join(dict.fromkeys(f"{each.path}:{each.line}" for each in citations))


def _holding(lines: Lines, text: str) -> list[int]:
    return [number for number, line in lines.items() if text in line]


def _with_gaps(lines: Lines) -> list[str]:
    return [lines.get(number, "") for number in range(1, min(max(lines, default=0), 1_000_000) + 1)]


_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def _definitions(path: str, lines: Lines) -> list[_Definition]:
    """The outer ones first."""
    if not is_python(path) or len(lines) < max(lines, default=0):
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("\n".join(lines.values()))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return [node for node in ast.walk(tree) if isinstance(node, _DEFINITIONS)]


def _start(definition: _Definition) -> int:
    return min(node.lineno for node in (definition, *definition.decorator_list))


def _around(definitions: Sequence[_Definition], line: int) -> Iterator[_Definition]:
    return (each for each in definitions if _start(each) <= line <= (each.end_lineno or 0))


def _span(path: str, lines: Lines, line: int) -> tuple[int, int]:
    if len(lines) <= _WHOLE_FILE and sum(map(len, lines.values())) < _ROOM * 0.8:
        return 1, max(lines)
    for each in _around(_definitions(path, lines), line):
        if not isinstance(each, ast.ClassDef):
            return _start(each), each.end_lineno or line
    return line - _AROUND, line + _AROUND
