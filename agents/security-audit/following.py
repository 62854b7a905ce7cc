"""The audited code, and the tools with which a model follows a value through it."""

from collections.abc import Collection, Iterable

from prao import ToolContext, ToolError, tool
from prao.connectors.scanners.browsing import Code, Line, Lines, Sought, numbered
from prao.connectors.scanners.hits import is_python, source_lines

from .candidates import Scan, Tree


@tool(effect="read", timeout="2m")
def read_audited_code(ctx: ToolContext, path: str, line: Line = 1, last_line: Line | None = None) -> str:
    """Read a file of the project, with line numbers.

    It gives the whole function around `line`, or all of a short file. With `last_line`, just those lines.
    """
    return AuditedCode(ctx, Scan.of(ctx)).read(path, line, last_line)


@tool(effect="read", timeout="5m")
def search_audited_code(ctx: ToolContext, text: Sought, paths: str = "*") -> list[str]:
    """Find the lines of the project that hold exactly this text, such as `export(` for its callers.

    It is no regular expression, and case counts. `paths` is a folder, or a pattern such as *.py.
    """
    return AuditedCode(ctx, Scan.of(ctx)).search(text, paths)


class AuditedCode(Code):
    def __init__(self, ctx: ToolContext, scan: Scan) -> None:
        super().__init__(ctx.settings.get("exclude") or [])
        self._tree, self._scan = Tree(ctx, scan.folder), scan
        if not self._tree.places:
            self.gaps = "The job brought only a scanner's results, and no code."

    def lines(self, path: str) -> Lines:
        try:
            raw = self._tree.read(path) if path in self._tree.places else b""
            # As the scanner has numbered them.
            return numbered("\n".join(source_lines(raw)).encode() if is_python(path) else raw)
        except ToolError:
            return {}

    def paths(self, text: str) -> Iterable[str]:
        return self._tree.places

    def secret_lines(self, path: str) -> Collection[int]:
        secrets = (each for each in self._scan.candidates if each.path == path and each.is_secret)
        return {number for each in secrets for number in range(each.line, each.last_line + 1)}
