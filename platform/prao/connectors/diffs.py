"""A change to some code, from a patch file, a local git range or GitHub: `read_diff(ctx).files`."""

import codecs
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from w3lib.encoding import html_to_unicode

from prao import RetryLater, ToolContext, ToolError
from prao.connectors.git import Repository
from prao.connectors.github import GitHub, pull_path
from prao.connectors.roots import Roots
from prao.connectors.scanners.sarif import is_sarif
from prao.kit import shortened

if TYPE_CHECKING:
    from unidiff.patch import PatchedFile

Status = Literal["added", "deleted", "renamed", "modified"]
_GITHUB_STATUS: dict[str, Status] = {
    "added": "added",
    "copied": "added",
    "removed": "deleted",
    "renamed": "renamed",
}
_COLOUR = r"\x1b\[[\d;]*m"
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_MESSAGE = re.compile(r"^(?:Subject: |commit \w{40})(.*?)(?=^---|^diff |\Z)", re.MULTILINE | re.DOTALL)
_NEW_NAME = re.compile(r"\Adiff --git a/(.+) b/\1$|^(?:rename|copy) to (.+)$", re.MULTILINE)


@dataclass(frozen=True)
class Line:
    """An added line has no `old` number, and a removed one no `new`."""

    text: str
    old: int | None
    new: int | None


@dataclass(frozen=True)
class FileChange:
    path: str
    old_path: str
    status: Status
    hunks: Sequence[Sequence[Line]] = ()
    opaque: bool = False
    """Binary, or too large for GitHub to show."""

    @property
    def lines(self) -> list[Line]:
        return [line for hunk in self.hunks for line in hunk]


@dataclass(frozen=True)
class Diff:
    name: str
    project: str
    """What changes to the same code have in common: OWNER/REPO, a folder, or nothing for a patch file."""
    files: Sequence[FileChange]
    contents: Callable[[Iterable[str]], Mapping[str, bytes]] = field(default=lambda _: {}, repr=False)
    """These files whole, as they are after the change, where they can be had."""
    base: str | None = None
    head: str | None = None
    pull: str | None = None
    repository: Repository | None = None
    description: Callable[[], str] = field(default=str, repr=False)
    """What its author says of it: a pull request's title and text, or the commit messages."""


def read_diff(ctx: ToolContext) -> Diff:
    """Of the job: an attached patch, `repository` with `range`, `pull`, or GitHub's pull request or push."""
    data = ctx.signal.data
    if pull := pull_named(data):
        return diff_of_pull(GitHub(ctx.settings), pull)
    match data:
        case {"before": str(base), "after": str(head), "repository": {"full_name": str(name)}}:
            return diff_of_push(GitHub(ctx.settings), name, base, head)
        case {"files": list(attached)} if names := [name for name in attached if not is_sarif(name)]:
            files = [file for name in names for file in parse_patch(ctx.read_file(name), name)]
            said = "\n\n".join(_messages_in(ctx.read_file(name)) for name in names)
            return Diff(", ".join(names), "", files, description=lambda: said)
        case {"range": str(span)}:
            return diff_of_range(Repository(Roots.of(ctx), str(data.get("repository", "."))), span)
    raise ToolError(
        'The job names no change. Attach a patch file, or give {"repository": FOLDER, "range": '
        '"main...feature"} or {"pull": "OWNER/REPO#NUMBER"} as its data.'
    )


def pull_named(data: Mapping[str, Any]) -> str | None:
    match data:
        case {"pull": str(pull)}:
            return pull
        case {"pull_request": {"number": int(number)}, "repository": {"full_name": str(name)}}:
            return f"{name}#{number}"
    return None


def diff_of_range(repository: Repository, span: str) -> Diff:
    base, head = repository.ends(span)

    def contents(paths: Iterable[str]) -> dict[str, bytes]:
        return {path: content for path, content, _ in repository.files(head, paths)}

    files = _parsed(repository.patch(base, head).decode(errors="replace"), span)
    diff = Diff(span, str(repository.folder), files, contents, base, head, repository=repository)
    return replace(diff, description=lambda: repository.messages(base, head))


def diff_of_pull(github: GitHub, pull: str) -> Diff:
    path = pull_path(pull)
    about, entries = github.get(path), list(github.pages(f"{path}/files"))
    if github.get(path)["head"]["sha"] != about["head"]["sha"]:
        raise RetryLater(f"{pull} changed while it was being read.")
    if about.get("changed_files", 0) > len(entries):
        raise ToolError(f"GitHub lists only {len(entries):,} of the files in {pull}. Use a local clone.")
    diff = _from_github(github, pull.partition("#")[0], about["base"]["sha"], about["head"]["sha"], entries)
    said = f"{about.get('title') or ''}\n\n{about.get('body') or ''}"
    return replace(diff, name=pull, pull=pull, description=lambda: said)


def diff_of_push(github: GitHub, project: str, base: str, head: str) -> Diff:
    """GitHub shows at most 300 files of a push. A new branch counts as its newest commit."""
    pull_path(f"{project}#1")
    if not re.fullmatch(r"[0-9a-f]{80,128}", base + head) or not head.strip("0"):
        raise ToolError("This push leaves no commit to look at: it deletes a branch or a tag.")
    place = f"compare/{base}...{head}" if base.strip("0") else f"commits/{head}"
    return _from_github(github, project, base, head, github.get(f"repos/{project}/{place}")["files"])


def _from_github(github: GitHub, project: str, base: str, head: str, entries: list[dict[str, Any]]) -> Diff:
    def contents(paths: Iterable[str]) -> dict[str, bytes]:
        found = {path: github.content(project, path, head) for path in paths}
        return {path: content for path, content in found.items() if content is not None}

    files = []
    for entry in entries:
        path, status = entry["filename"], _GITHUB_STATUS.get(entry["status"], "modified")
        hunks = _parsed(f"--- a/x\n+++ b/x\n{entry.get('patch', '')}\n".rstrip("\n") + "\n", path)[0].hunks
        opaque = not hunks and (status != "renamed" or entry["changes"] > 0)
        files.append(FileChange(path, entry.get("previous_filename", path), status, hunks, opaque))
    return Diff(f"{project}@{head[:7]}", project, files, contents, base, head)


def parse_patch(raw: bytes, name: str) -> list[FileChange]:
    """What `git diff`, `git format-patch` or `diff -u` wrote, however it was saved since."""
    _, text = html_to_unicode(None, raw)  # it refuses nothing: one patch can hold files in several encodings
    if not (files := _parsed(_as_written(text), name)):
        raise ToolError(f"{name} holds no unified diff. Write one with `git diff` or `diff -u`.")
    return files


def _messages_in(patch: bytes) -> str:
    """What `git format-patch` and `git show` put before a diff."""
    return "\n".join(_MESSAGE.findall(_as_written(html_to_unicode(None, patch)[1])))


def _as_written(text: str) -> str:
    """Without what a terminal or an editor has added."""
    if "\n" not in text:
        text = text.replace("\r", "\n")
    if re.search(f"^{_COLOUR}@@ ", text, re.MULTILINE):
        text = re.sub(_COLOUR, "", text)
    if re.search(r"^(diff --git|\+\+\+) .* \r?$", text, re.MULTILINE):
        text = "\n".join(line.rstrip(" \r") for line in text.split("\n"))
    return text


def _parsed(text: str, name: str) -> list[FileChange]:
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    if re.search(r"^@@@ -", text, re.MULTILINE):
        raise ToolError(f"{name} is the combined diff of a merge. Write it again with `git diff A B`.")
    sections = _FILE_START.split(re.sub(r"\r{1,2}\n", "\n", text))
    try:
        return [_change(file) for file in PatchSet("".join(map(_unambiguous, sections)))]
    except UnidiffParseError as error:
        fault = shortened(str(error).strip(), 200)
        raise ToolError(f"{name} is cut short or damaged ({fault}). Write the diff again.") from None


def _unambiguous(section: str) -> str:
    """unidiff splits a header at its last " b/", even inside a name such as "plan b/x"; so that is masked."""
    found = _NEW_NAME.search(section)
    name = (found[1] or found[2]) if found else ""
    return section.replace(f" b/{name}", " b/" + name.replace(" b/", "\0b/"), 2) if " b/" in name else section


def _change(file: "PatchedFile") -> FileChange:
    old, new = _unquoted(file.source_file), _unquoted(file.target_file)
    if all(re.match(r"[abciow12]/|/dev/null$", side) for side in (old, new)) and old != new:
        old, new = (side if side == "/dev/null" else side[2:] for side in (old, new))
    told = str(file.patch_info or "")
    status: Status = "modified"
    # `diff -N` dates a missing file to the start of 1970.
    if old == "/dev/null" or (file.source_timestamp or "").startswith(("1970-01-01", "1969-12-31")):
        status = "added"
    elif new == "/dev/null" or (file.target_timestamp or "").startswith(("1970-01-01", "1969-12-31")):
        status = "deleted"
    elif "\nrename to " in told:
        status = "renamed"
    hunks = [
        [
            Line(line.value.removesuffix("\n"), line.source_line_no, line.target_line_no)
            for line in hunk
            if line.source_line_no or line.target_line_no
        ]
        for hunk in file
    ]
    path = old if new == "/dev/null" else new
    return FileChange(path, old if status == "renamed" else path, status, hunks, file.is_binary_file)


def _unquoted(name: str) -> str:
    """Git writes an unusual name as a C string."""
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = codecs.escape_decode(name[1:-1].encode(), "replace")[0].decode(errors="replace")
    return name.replace("\0", " ")
