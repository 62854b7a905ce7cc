"""A local git repository that may be hostile. Only plumbing runs, so no hook, filter or driver does."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from io import BytesIO

from prao import ToolError
from prao.connectors.roots import Roots
from prao.kit import shortened

_TIMEOUT = 120
_OVERRIDES = ("core.fsmonitor=false", f"core.hooksPath={os.devnull}", "core.quotePath=true")
_ENVIRONMENT = {
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    # A partial clone would fetch what it lacks, with a command of the repository's choosing.
    "GIT_ALLOW_PROTOCOL": "",
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_INDEX_FILE": "",
    "LC_ALL": "C",
}


class Repository:
    """Every refusal is a ToolError."""

    def __init__(self, roots: Roots, path: str) -> None:
        self.folder = roots.resolve(path)
        store = self.folder / ".git" if (self.folder / ".git").exists() else self.folder
        self._place = [f"--git-dir={store}"]
        advice = f"{path} is not a git repository. Name the folder that holds .git."
        found = self._run(
            "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir", fault=advice
        )
        own, common = (roots.resolve(place) for place in os.fsdecode(found).splitlines())
        roots.resolve(common / "objects")
        for line in os.fsdecode(self._run("count-objects", "-v")).splitlines():
            if line.startswith("alternate: "):
                roots.resolve(line.removeprefix("alternate: "))
        # With no index and no work tree, a .gitattributes cannot pass a changed file off as binary.
        self._place = [f"--git-dir={own}", f"--work-tree={own}"]

    def ends(self, span: str) -> tuple[str, str]:
        """The ids before and after `A..B`, `A...B` (from where they forked) or one commit."""
        start, dots, end = span.partition("..." if "..." in span else "..")
        if not dots:
            head = self._commit(span)
            parents = self._run("rev-parse", f"{head}^@").decode().split()
            return parents[0] if parents else self._text("hash-object", "-t", "tree", "--stdin"), head
        base, head = self._commit(start or "HEAD"), self._commit(end or "HEAD")
        if dots == "...":
            apart = f"{start} and {end} share no commit. Fetch more history, or write {start}..{end}."
            base = self._text("merge-base", base, head, fault=apart)
        return base, head

    def patch(self, base: str, head: str) -> bytes:
        inert = ("--no-ext-diff", "--no-textconv", "--no-color", "--submodule=short")
        return self._run("diff-tree", "-r", "-p", "--find-renames", "-l5000", *inert, base, head)

    def files(self, commit: str, paths: Iterable[str] | None = None) -> Iterator[tuple[str, bytes, bool]]:
        """A commit's ordinary files, or those named: path, content and whether it is executable."""
        wanted = None if paths is None else set(paths)
        entries = [
            entry.split(None, 2) for entry in self._run("ls-tree", "-rz", commit).split(b"\0") if entry
        ]
        blobs = [
            (name, rest.partition(b"\t")[0], mode == b"100755")
            for mode, _, rest in entries
            if mode.startswith(b"100")
            for name in [rest.partition(b"\t")[2].decode(errors="replace")]
            if wanted is None or name in wanted
        ]
        stream = BytesIO(self._run("cat-file", "--batch", given=b"".join(id + b"\n" for _, id, _ in blobs)))
        for name, _, executable in blobs:
            if not (size := stream.readline().split()[-1]).isdigit():
                raise ToolError(f"{self.folder} lacks the content of {name}. Make a full clone.")
            yield name, stream.read(int(size) + 1)[:-1], executable

    def files_holding(self, commit: str, text: str) -> list[str]:
        """The paths of a commit's text files that hold exactly this text."""
        found = self._run("grep", "-lzIF", "--no-textconv", "--no-color", "-e", text, commit, "--", fine=1)
        return [name.partition(":")[2] for name in found.decode(errors="replace").split("\0") if name]

    def messages(self, base: str, head: str) -> str:
        """Those of the newest 20 commits after `base`, oldest first."""
        form = ("--no-commit-header", "--format=%B", "--reverse", "--max-count=20")
        return self._run("rev-list", *form, head, f"^{base}", "--").decode(errors="replace")

    def _commit(self, name: str) -> str:
        unknown = f"{self.folder} has no commit {name!r}. Give a range such as main...feature, or fetch it."
        if "\0" in name:
            raise ToolError(unknown)
        return self._text("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}", fault=unknown)

    def _text(self, *arguments: str, fault: str = "") -> str:
        return self._run(*arguments, fault=fault).decode().strip()

    def _run(self, *arguments: str, given: bytes = b"", fault: str = "", fine: int = 0) -> bytes:
        """`fine` is an exit status besides 0 that is no failure."""
        if not (git := shutil.which("git")):
            raise ToolError("git is not on PATH where the workers run. Install it, or give a patch file.")
        overrides = [word for override in _OVERRIDES for word in ("-c", override)]
        try:
            done = subprocess.run(
                [git, *overrides, *self._place, *arguments],
                input=given,
                capture_output=True,
                cwd=self.folder.anchor,
                env=_ENVIRONMENT,
                timeout=_TIMEOUT,
            )
        except subprocess.TimeoutExpired:
            raise ToolError(
                f"git {arguments[0]} took over {_TIMEOUT} seconds. Give a shorter range."
            ) from None
        if done.returncode not in (0, fine):
            said = shortened(done.stderr.decode(errors="replace").strip(), 300)
            raise ToolError(fault or f"git {arguments[0]} failed: {said} Check {self.folder} with git fsck.")
        return done.stdout
