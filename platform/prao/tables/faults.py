"""What can be wrong with a file."""

from prao.base.errors import InvalidInput, ToolError


class BadFile(ToolError, InvalidInput):
    """A file was refused. Both a tool and a command may let it pass."""


class BadLine(ValueError):
    def __init__(self, line: int, fault: str) -> None:
        super().__init__(f"line {line}: {fault}")


class BadCell(ValueError):
    """`fault` continues a sentence that begins with the cell."""

    def __init__(self, cell: str, fault: str) -> None:
        super().__init__(f'"{cell[:60]}" {fault}')
        self.cell = cell
