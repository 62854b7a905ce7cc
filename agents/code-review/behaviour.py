"""How a Python file's behaviour differs between two snapshots: its public signatures, and lost branches."""

import ast
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from prao.connectors.diffs import FileChange
from prao.kit import shortened

from .remarks import Remark
from .snapshots import Snapshots, parsed

_BREAKAGES = {
    "PARAMETER_REMOVED": "`{old.name}` is gone",
    "PARAMETER_ADDED_REQUIRED": "`{new.name}` is new and required",
    "PARAMETER_CHANGED_REQUIRED": "`{old.name}` is now required",
    "PARAMETER_MOVED": "`{old.name}` has moved",
    "PARAMETER_CHANGED_KIND": "`{old.name}` is now {new.kind.value}",
    "PARAMETER_CHANGED_DEFAULT": "`{old.name}` defaults to {new.default} instead of {old.default}",
}
_BRANCHES = (ast.If, ast.ExceptHandler, ast.Raise, ast.match_case)
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_DEFINITION = re.compile(r"\s*(?:async def|def|class) (\w+)")


class Additions:
    """All that a diff adds, which tells code that has moved from code that is gone."""

    def __init__(self, files: Sequence[FileChange]) -> None:
        self.lines: set[str] = set()
        self.names: set[str] = set()
        for file in files:
            added = {line.text.strip() for line in file.lines if not line.old}
            removed = {line.text.strip() for line in file.lines if not line.new}
            self.lines |= added - removed
            self.names |= _names(added) - _names(removed)


def _names(lines: Iterable[str]) -> set[str]:
    return {found[1] for line in lines if (found := _DEFINITION.match(line))}


def changed_behaviour(file: FileChange, code: Snapshots, additions: Additions) -> list[Remark] | None:
    """None if this Python cannot parse both snapshots."""
    before, after = parsed(code.before), parsed(code.after)
    if isinstance(before, int) or isinstance(after, int):
        return None
    try:
        return [*_signatures(file, code, additions), *_lost_branches(file, before, after, additions)]
    except RecursionError:
        return None


def _signatures(file: FileChange, code: Snapshots, additions: Additions) -> Iterator[Remark]:
    import griffe

    old, new = (
        griffe.visit("m", Path("m.py"), "\n".join(lines), modules_collection=griffe.ModulesCollection())
        for lines in (code.before, code.after)
    )
    removed = {line.old for line in file.lines if not line.new}
    shown = sorted((line.old is not None, line.new) for line in file.lines if line.new)  # added lines first
    rewritten = _names(line.text for line in file.lines if not line.old)
    gone: list[tuple[int, str]] = []
    changes: dict[tuple[int, str], list[str]] = {}
    for breakage in griffe.find_breaking_changes(old, new):
        member: Any = breakage.obj
        if member.is_alias or member.is_attribute:
            continue
        name, span = member.path.removeprefix("m."), range(member.lineno, member.endlineno + 1)
        if breakage.kind.name == "OBJECT_REMOVED" and member.name not in additions.names | rewritten:
            heads = (n for n in span if n in removed and member.name in _names([code.before[n - 1]]))
            gone += [(line, name)] if (line := next(heads, None)) else []
        elif (words := _BREAKAGES.get(breakage.kind.name)) and (
            line := next((number for _, number in shown if number in span), None)
        ):
            said = words.format(old=breakage.old_value, new=breakage.new_value)
            changes.setdefault((line, name), []).append(shortened(said, 120))
    for (line, name), all_said in changes.items():
        text = f"Callers of `{name}` are affected: {'; '.join(all_said)}."
        yield Remark(path=file.path, line=line, rule="signature", text=text)
    if gone:
        names = shortened(", ".join(f"`{name}`" for _, name in sorted(gone)), 300)
        text = f"This removes the public {names}. Check that nothing still uses it."
        yield Remark(path=file.path, line=min(gone)[0], side="LEFT", rule="removed-name", text=text)


def _branches(tree: ast.AST) -> dict[int, type[ast.AST]]:
    return {
        (node.pattern if isinstance(node, ast.match_case) else node).lineno: type(node)
        for node in ast.walk(tree)
        if isinstance(node, _BRANCHES)
    }


def _lost_branches(
    file: FileChange, before: ast.Module, after: ast.Module, additions: Additions
) -> Iterator[Remark]:
    """A hunk that rewrites a branch adds one too, so only a net loss counts."""
    if file.status == "deleted":
        return
    old, new = _branches(before), _branches(after)
    kept = {node.name for node in ast.walk(after) if isinstance(node, _FUNCTIONS)}
    for node in ast.walk(before):
        if isinstance(node, _FUNCTIONS) and node.name not in kept:
            old = {
                line: kind for line, kind in old.items() if not node.lineno <= line <= (node.end_lineno or 0)
            }
    moved = additions.lines | {line.text.strip() for line in file.lines if not line.old}
    for hunk in file.hunks:
        removed = {
            line.old: line.text.strip() for line in hunk if not line.new and line.old in old and line.old
        }
        added = Counter(new[line.new] for line in hunk if not line.old and line.new in new and line.new)
        net = Counter(old[number] for number in removed) - added
        for number, code in removed.items():
            if old[number] in net and code not in moved:
                text = f"This branch is gone: `{shortened(code, 100)}`. What happens in that case now?"
                yield Remark(path=file.path, line=number, side="LEFT", rule="removed-branch", text=text)
                break
