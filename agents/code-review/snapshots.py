"""A changed Python file before and after, whole if it can be had and otherwise as far as the diff shows."""

import ast
import re
import sys
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from textwrap import dedent

from prao import ToolError
from prao.connectors.diffs import FileChange
from prao.connectors.scanners.hits import source_lines

_WELL_KNOWN = {*sys.stdlib_module_names, "httpx", "jinja2", "requests", "yaml"}
_LONGEST_TRY = 300


@dataclass(frozen=True)
class Snapshots:
    before: list[str]
    after: list[str]
    whole: bool


def snapshots(file: FileChange, content: bytes | None) -> Snapshots:
    lines = file.lines
    old = {line.old: _text(line.text) for line in lines if line.old}
    new = {line.new: _text(line.text) for line in lines if line.new}
    if file.status in ("added", "deleted"):
        return Snapshots([*old.values(), ""], [*new.values(), ""], whole=True)
    after = _whole(content)
    if after is None:
        return Snapshots(_pieces(old), _pieces(new), whole=False)
    added = {line.new for line in lines if not line.old}
    before = [text for number, text in enumerate(after, 1) if number not in added]
    for line in lines:
        if line.old and not line.new:
            before.insert(line.old - 1, old[line.old])
    return Snapshots(before, after, whole=True)


def _whole(content: bytes | None) -> list[str] | None:
    """None if Python cannot read the file, or numbers its lines otherwise than git, as after a lone `\\r`."""
    if content is None:
        return None
    try:
        lines = source_lines(content)
    except ToolError:
        return None
    return lines if len(lines) == content.count(b"\n") + 1 else None


def parsed(lines: Sequence[str]) -> ast.Module | int:
    """The tree, or the number of the line at which there is none."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse("\n".join(lines))
    except SyntaxError as error:
        return error.lineno or 1
    except (ValueError, RecursionError, MemoryError):
        return 1


def _text(line: str) -> str:
    return line.replace("\r", " ").removeprefix("\ufeff")


def _pieces(shown: Mapping[int, str]) -> list[str]:
    """A module of those runs of lines that parse alone, each at its own line numbers."""
    module = [""] * (min(max(shown, default=0), 1_000_000) + 1)
    for start in sorted(shown):
        if start < len(module) and not module[start - 1] and shown[start].strip():
            piece = _longest_piece(shown, start)
            module[start - 1 : start - 1 + len(piece)] = piece
    # A linter knows `pickle.loads` only after `import pickle`, which the diff seldom shows.
    used = sorted(_WELL_KNOWN.intersection(re.findall(r"(?<![\w.])(\w+)\.\w", "\n".join(module))))
    if used and 1 not in shown:
        module[0] = f"import {', '.join(used)}"
    return module


def _longest_piece(shown: Mapping[int, str], start: int) -> list[str]:
    margin = shown[start].removesuffix(shown[start].lstrip())
    run: list[str] = []
    while len(run) < _LONGEST_TRY and (text := shown.get(start + len(run))) is not None:
        if text.strip() and not text.startswith(margin):
            break
        run.append(text)
    while run:
        piece = dedent("\n".join(run)).rstrip().split("\n")
        piece[-1] += " ..." if piece[-1].endswith(":") else ""
        if not isinstance(fault := parsed(piece), int):
            return piece
        run = run[: min(fault, len(run)) - 1]
    return []
