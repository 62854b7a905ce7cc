"""The places that a scanner suspects, kept with the run so that no prompt has to carry them."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Literal

from prao import ToolContext, ToolError
from prao.connectors.documents import read_each
from prao.connectors.roots import Roots
from prao.connectors.scanners.hits import (
    LARGEST_SOURCE,
    LEVELS,
    Hit,
    is_excluded,
    is_python,
    source_lines,
    without_secrets,
)
from prao.connectors.scanners.ruff import UNPARSED, lint
from prao.connectors.scanners.sarif import is_sarif, read_sarif
from prao.kit import Record, encodable, fingerprint, shortened
from prao.tables import decode_text

_FILE = "candidates.json"
_BEFORE, _AFTER, _WIDTH = 9, 4, 120


class Candidate(Hit):
    id: str
    """It lasts while the line's text does, wherever in its file that moves."""
    code: str
    excerpt: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}"


class Scan(Record):
    format: Literal[1] = 1
    project: str
    hashes: dict[str, str]
    """Of each file that was scanned or has a candidate."""
    candidates: list[Candidate]
    unread: dict[str, str]
    """Why, by path."""
    other_files: int
    notes: list[str] = []
    folder: str | None = None
    """The `path` that was scanned."""

    @classmethod
    def of(cls, ctx: ToolContext) -> "Scan":
        return cls.model_validate_json(ctx.read_file(_FILE))

    def keep(self, ctx: ToolContext) -> None:
        ctx.attach(_FILE, self.model_dump_json())


class Tree:
    """The files to audit: those in a folder within the roots, and those that came with the job."""

    def __init__(self, ctx: ToolContext, path: str | None) -> None:
        files = ctx.signal.data.get("files", [])
        attached = [name for name in files if not is_sarif(name)]
        path = "." if path is None and not files else path
        self._ctx, self._roots = ctx, None
        self.places: dict[str, Path | None] = dict.fromkeys(attached)
        self.name = ", ".join(attached)
        if path is not None:
            self._roots = Roots.of(ctx)
            top = self._roots.resolve(path)
            self.name = str(top)
            for file in self._roots.files(top) if top.is_dir() else [top]:
                name = file.name if file == top else file.relative_to(top).as_posix()
                self.places[encodable(name)] = file

    def read(self, name: str) -> bytes:
        place = self.places[name]
        return self._roots.read(place, LARGEST_SOURCE) if self._roots and place else self._ctx.read_file(name)


def scan(ctx: ToolContext, path: str | None) -> Scan:
    attached = list(ctx.signal.data.get("files", []))
    tree = Tree(ctx, path)
    logs, exclude = list(filter(is_sarif, attached)), ctx.settings.get("exclude") or []
    read, unread = read_each(ctx, logs, partial(read_sarif, known=tree.places), need_one=not tree.places)
    reported = [hit for its in read.values() for hit in its]
    hits = [hit for hit in reported if not is_excluded(hit.path, exclude)]
    notes = (
        [f"Results in excluded paths were left out: {len(reported) - len(hits):,}."]
        if reported != hits
        else []
    )
    names, named = (
        [name for name in tree.places if not is_excluded(name, exclude)],
        {hit.path for hit in hits},
    )
    sources, hashes = {}, {}
    for name in (name for name in names if is_python(name) or name in named):
        try:
            raw = tree.read(name)
            sources[name] = (
                source_lines(raw) if is_python(name) else re.split(r"\r?\n", decode_text(raw, name))
            )
        except ToolError as error:
            unread[name] = str(error)
            continue
        hashes[name] = hashlib.sha256(raw).hexdigest()
    python = {name: lines for name, lines in sources.items() if is_python(name)}
    if not (python or logs or unread):
        raise ToolError(f"{tree.name} holds no Python. For other languages, attach a scanner's SARIF file.")
    own = lint(python, ctx.settings.get("rules") or ["S"], ctx.settings.get("ignore") or [], heed_noqa=False)
    unread |= {hit.path: f"It does not parse: line {hit.line}." for hit in own[::-1] if hit.rule == UNPARSED}
    hits = [hit for hit in own if hit.rule != UNPARSED] + hits
    candidates = sorted(_candidates(hits, sources), key=lambda each: LEVELS.index(each.level))
    if repeated := len(hits) - len(candidates):
        notes.append(f"Results that repeat another's line, rule and message were counted once: {repeated:,}.")
    for candidate in candidates:  # with no source to go by, a file is as new as what is said of it
        if candidate.path not in sources:
            hashes[candidate.path] = fingerprint(hashes.get(candidate.path), candidate.id, candidate.line)
    return Scan(
        project=ctx.signal.subject or tree.name or ", ".join(logs),
        hashes=hashes,
        candidates=candidates,
        unread=unread,
        other_files=len(set(names) - hashes.keys() - unread.keys()),
        notes=notes,
        folder=path,
    )


def _candidates(hits: Sequence[Hit], sources: Mapping[str, Sequence[str]]) -> Iterator[Candidate]:
    secret: dict[str, list[Hit]] = defaultdict(list)
    for hit in hits:
        secret[hit.path] += [hit] if hit.is_secret else []

    def shown(path: str, number: int, text: str) -> str:
        hide = any(hit.line <= number <= hit.last_line for hit in secret[path])
        return shortened(without_secrets(text[:2_000]) if hide else text, _WIDTH)

    earlier: Counter[tuple[str, ...]] = Counter()
    # Of equal results the last is kept, and that is one which stands if any does.
    distinct = {
        (h.path, h.line, h.rule, h.message): h for h in sorted(hits, key=lambda hit: not hit.suppressed)
    }
    on_line = Counter(key[:3] for key in distinct)
    for _, hit in sorted(distinct.items()):
        lines = sources.get(hit.path, [])
        numbers = range(max(hit.line - _BEFORE, 1), min(hit.line + _AFTER, len(lines)) + 1)
        around = {number: lines[number - 1] for number in numbers}
        around.setdefault(hit.line, " ".join(hit.snippet.split()))
        # A scanner of packages puts them all on one line, and only its messages tell them apart.
        told = [hit.message] if on_line[hit.path, hit.line, hit.rule] > 1 else []
        same = (hit.path, hit.rule, around[hit.line].strip(), *told)
        earlier[same] += 1
        texts = {number: shown(hit.path, number, text) for number, text in around.items()}
        yield Candidate(
            **hit.model_dump(exclude={"snippet"}),
            id=fingerprint(*same, earlier[same])[:10],
            code=texts[hit.line].strip(),
            excerpt="\n".join(f"{n}{'>' if n == hit.line else ' '} {text}" for n, text in texts.items()),
        )
