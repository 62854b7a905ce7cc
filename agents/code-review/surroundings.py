"""The code around a change, as it is after it, and the tools with which a model reads it."""

from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

from prao import ToolContext, ToolError, tool
from prao.connectors.diffs import FileChange, read_diff
from prao.connectors.git import Repository
from prao.connectors.github import GitHub
from prao.connectors.roots import Roots
from prao.connectors.scanners.browsing import Code, Line, Lines, Sought, numbered
from prao.connectors.scanners.hits import LARGEST_SOURCE

from .remarks import Inspection
from .trials import unpacked


@tool(effect="read", timeout="2m")
def read_code(ctx: ToolContext, path: str, line: Line = 1, last_line: Line | None = None) -> str:
    """Read any file of the project as it is after the change, with line numbers.

    It gives the whole function around `line`, or all of a short file. With `last_line`, just those lines.
    """
    return code_after(ctx).read(path, line, last_line)


@tool(effect="read", timeout="5m")
def search_code(ctx: ToolContext, text: Sought, paths: str = "*") -> list[str]:
    """Find the lines of the project that hold exactly this text after the change, such as `refund(`.

    It is no regular expression, and case counts. `paths` is a folder, or a pattern such as *.py.
    """
    return code_after(ctx).search(text, paths)


def code_after(ctx: ToolContext) -> Code:
    """At the commit that was inspected, however the branch has moved since."""
    inspection = Inspection.of(ctx)
    if not inspection.head:
        return _Patched(ctx)
    return _Local(ctx, inspection) if inspection.is_local else _OnGitHub(ctx, inspection)


class _Local(Code):
    def __init__(self, ctx: ToolContext, inspection: Inspection) -> None:
        super().__init__(ctx.settings.get("exclude") or [])
        self._repository, self._head = Repository(Roots.of(ctx), inspection.project), str(inspection.head)
        self._contents: dict[str, bytes] = {}

    def lines(self, path: str) -> Lines:
        if path not in self._contents:
            self._fetch([path])
        return numbered(self._contents.get(path))

    def paths(self, text: str) -> Iterable[str]:
        paths = self._repository.files_holding(self._head, text)
        self._fetch(paths)
        return paths

    def _fetch(self, paths: Iterable[str]) -> None:
        self._contents |= {path: content for path, content, _ in self._repository.files(self._head, paths)}


class _OnGitHub(Code):
    def __init__(self, ctx: ToolContext, inspection: Inspection) -> None:
        super().__init__(ctx.settings.get("exclude") or [])
        self._service = ctx.settings.get("github_url"), ctx.settings.get("github_token")
        self._github = GitHub(ctx.settings)
        self._project, self._head = inspection.project, str(inspection.head)
        self._contents: dict[str, bytes | None] = {}

    def lines(self, path: str) -> Lines:
        if path not in self._contents:
            self._contents[path] = self._github.content(self._project, path, self._head)
        return numbered(self._contents[path])

    def paths(self, text: str) -> Iterable[str]:
        """GitHub's own search covers only the default branch."""
        files = unpacked(_archive(*self._service, self._project, self._head))
        found = {path: content for path, content, _ in files if text.encode() in content}
        self._contents |= found
        return found


@lru_cache(maxsize=1)
def _archive(url: str | None, token: str | None, project: str, commit: str) -> bytes:
    return GitHub({"github_url": url, "github_token": token}).archive(project, commit)


class _Patched(Code):
    """What a patch shows, laid over the folder that the job names as its `repository`, if it names one."""

    def __init__(self, ctx: ToolContext) -> None:
        super().__init__(ctx.settings.get("exclude") or [])
        self._ctx = ctx
        self._changed: dict[str, FileChange | None] = {}
        for file in read_diff(ctx).files:
            self._changed[file.old_path] = None
            self._changed[file.path] = None if file.status == "deleted" else file
        if not self._folder:
            self.gaps = "The job brought only a patch, so the rest of the project cannot be seen."

    @cached_property
    def _folder(self) -> Roots | None:
        name = self._ctx.signal.data.get("repository")
        return Roots([Roots.of(self._ctx).resolve(name)]) if isinstance(name, str) else None

    def lines(self, path: str) -> Lines:
        if path not in self._changed:
            return self._in_folder(path)
        file = self._changed[path]
        if file is None:
            return {}
        old = {line.old: line.text.rstrip() for line in file.lines if line.old}
        new = {line.new: line.text.rstrip() for line in file.lines if line.new}
        # The folder may be from before the change or from after it.
        after, before = self._in_folder(path), self._in_folder(file.old_path)
        if _agree(after, new) and not (len(old) > len(new) and _agree(after, old)):
            return after
        if not _agree(before, old):
            return new
        kept = [text for number, text in before.items() if number not in old]
        for number, text in new.items():
            kept.insert(number - 1, text)
        return dict(enumerate(kept, 1))

    def paths(self, text: str) -> Iterable[str]:
        if not self._folder:
            return self._changed
        top = self._folder.resolve(".")
        return {*self._changed, *(file.relative_to(top).as_posix() for file in self._folder.files())}

    def _in_folder(self, path: str) -> Lines:
        try:
            return numbered(self._folder.read(path, LARGEST_SOURCE)) if self._folder else {}
        except ToolError:
            return {}


def _agree(whole: Lines, shown: Mapping[int, str]) -> bool:
    return bool(whole) and shown.items() <= whole.items()
