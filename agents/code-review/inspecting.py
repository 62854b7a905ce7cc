"""All that rules can say of a diff, and the diff in parts for a model to read."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from prao import ToolContext
from prao.connectors.diffs import Diff, FileChange
from prao.connectors.documents import read_each
from prao.connectors.scanners.hits import LARGEST_SOURCE, Hit, is_excluded, is_python, without_secrets
from prao.connectors.scanners.ruff import UNPARSED, lint
from prao.connectors.scanners.sarif import is_sarif, read_sarif
from prao.kit import fingerprint, shortened

from .behaviour import Additions, changed_behaviour
from .remarks import Inspection, Remark, Side
from .snapshots import Snapshots, snapshots

_PART, _MOST_PARTS, _WIDTH = 12_000, 200, 300
_TESTS = ("test", "tests", "test_*.py", "*_test.py", "conftest.py")
_NEED_THE_WHOLE_FILE = ("F4", "F7", "F8", "E4", "I", "B007", "B015", "B018", "B023", UNPARSED)
_CONFLICT = re.compile(r"<{7} \S")


def inspect(ctx: ToolContext, diff: Diff) -> tuple[Inspection, list[str]]:
    files = [file for file in diff.files if not is_excluded(file.path, ctx.settings.get("exclude") or [])]
    python = [file for file in files if is_python(file.path) and file.hunks]
    contents = diff.contents([file.path for file in python if file.status in ("modified", "renamed")])
    contents = {path: content for path, content in contents.items() if len(content) <= LARGEST_SOURCE}
    code = [(file, snapshots(file, contents.get(file.path))) for file in python]
    hits = _linted(ctx, code)
    logs, paths = filter(is_sarif, ctx.signal.data.get("files", [])), {file.path for file in files}
    scanned, unscanned = read_each(ctx, logs, lambda raw, name: read_sarif(raw, name, paths), need_one=False)
    hits += [hit for its in scanned.values() for hit in its]
    standing = [hit for hit in hits if not hit.suppressed]
    remarks, additions = [*_on_added_lines(standing, files), *_conflicts(files)], Additions(files)
    notes = [
        f"{hit.rule} at {hit.path}:{hit.line} is suppressed: {hit.suppressed}"
        for hit in hits
        if hit.suppressed and hit.path in paths
    ][:20]
    for file, both in code:
        if file.status != "added" and not is_excluded(file.path, _TESTS):
            if (changed := changed_behaviour(file, both, additions)) is None:
                notes.append(f"The behaviour of {file.path} was not compared: a version does not parse here.")
            remarks += changed or []
    if partial := sum(not both.whole for _, both in code):
        notes.append(f"Python files checked only as far as the diff shows them: {partial:,}.")
    parts = list(_parts(files, [hit for hit in hits if hit.is_secret]))
    unread = [f"{file.path} (binary, empty or too large)" for file in files if file.opaque]
    unread += [f"{name} ({why})" for name, why in unscanned.items()]
    unread += ["the end of the diff, which is too long"] if len(parts) > _MOST_PARTS else []
    unread += [f"{left:,} excluded files"] if (left := len(diff.files) - len(files)) else []
    inspection = Inspection(
        name=diff.name,
        project=diff.project or ctx.signal.subject or "",
        anchors=_anchors(files),
        remarks=remarks,
        parts=min(len(parts), _MOST_PARTS),
        unread=unread,
        notes=notes,
        head=diff.head,
        is_local=diff.repository is not None,
    )
    return inspection, parts[:_MOST_PARTS]


def _linted(ctx: ToolContext, code: Sequence[tuple[FileChange, Snapshots]]) -> list[Hit]:
    # By number, since a series of patches may change a file twice.
    sources = {
        f"{n}/{file.path}": both.after for n, (file, both) in enumerate(code) if file.status != "deleted"
    }
    hits = []
    rules, ignore = ctx.settings.get("rules") or ["F"], ctx.settings.get("ignore") or []
    for hit in lint(sources, rules, ignore, heed_noqa=True):
        file, both = code[int(hit.path.partition("/")[0])]
        if both.whole or not hit.rule.startswith(_NEED_THE_WHOLE_FILE):
            hits.append(hit.model_copy(update={"path": file.path}))
    return hits


def _on_added_lines(hits: Iterable[Hit], files: Sequence[FileChange]) -> Iterator[Remark]:
    added: dict[str, list[int]] = {}
    for file in files:
        added.setdefault(file.path, []).extend(line.new for line in file.lines if line.new and not line.old)
    unparsed = set()
    for hit in hits:
        line = next((n for n in added.get(hit.path, []) if hit.line <= n <= hit.last_line), None)
        if hit.rule == UNPARSED and hit.path not in unparsed:  # the first fault causes the rest
            unparsed.add(hit.path)
            line = min(added[hit.path], key=lambda number: abs(number - hit.line), default=None)
        elif hit.rule == UNPARSED or (hit.rule.startswith("S") and is_excluded(hit.path, _TESTS)):
            continue
        if line:
            yield Remark(path=hit.path, line=line, level=hit.level, rule=hit.rule, text=hit.message)


def _conflicts(files: Sequence[FileChange]) -> Iterator[Remark]:
    text = "A merge conflict is left unresolved."
    for file in files:
        for line in file.lines:
            if line.new and not line.old and _CONFLICT.match(line.text):
                yield Remark(path=file.path, line=line.new, level="error", rule="conflict", text=text)


def _anchors(files: Sequence[FileChange]) -> dict[str, dict[Side, dict[int, str]]]:
    anchors: dict[str, dict[Side, dict[int, str]]] = {}
    for file in files:
        sides = anchors.setdefault(file.path, {"LEFT": {}, "RIGHT": {}})
        earlier: Counter[tuple[bool, bool, str]] = Counter()
        for line in file.lines:
            earlier[same := (line.old is None, line.new is None, line.text.strip())] += 1
            sides["RIGHT" if line.new else "LEFT"][line.new or line.old or 0] = fingerprint(
                same, earlier[same]
            )[:8]
    return anchors


def _parts(files: Sequence[FileChange], secrets: Sequence[Hit]) -> Iterator[str]:
    part = ""
    for file in files:
        origin = f" from {file.old_path}" if file.status == "renamed" else ""
        heading = f"FILE {file.path} ({file.status}{origin})\n"
        part += heading
        for row in _rows(file, [hit for hit in secrets if hit.path == file.path]):
            if len(part) + len(row) > _PART:
                yield part
                part = heading
            part += row
    if part:
        yield part


def _rows(file: FileChange, secrets: Sequence[Hit]) -> Iterator[str]:
    for hunk in file.hunks:
        secret = {
            line.new for line in hunk for hit in secrets if hit.line <= (line.new or 0) <= hit.last_line
        }
        for line in hunk:
            # What a secret replaces is likely to be one too.
            hide = line.new in secret if line.new else bool(secret)
            text = without_secrets(line.text[:2_000]) if hide else line.text
            sign = "+" if not line.old else "-" if not line.new else " "
            yield f"{sign}{line.new or line.old} {shortened(text, _WIDTH)}\n"
        yield "...\n"
