"""All that the commands print goes through here, so that no text can act as markup or an escape code."""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from prao.surfaces.wording import UNSAFE, harmless

if TYPE_CHECKING:
    from rich.console import Console

Piece = str | tuple[str, str]
"""Text, or text and its style."""

_UNLIMITED = 10_000


def say(*pieces: Piece, indent: int = 0, aside: bool = False) -> None:
    """One line, never broken, so that ids and commands can be copied. An aside goes to standard error."""
    from rich.text import Text

    margin = " " * indent
    line = Text(margin)
    for piece in pieces:
        text, style = (piece, "") if isinstance(piece, str) else piece
        line.append(harmless(text).replace("\n", f"\n{margin}"), style)
    _console(aside).print(line, soft_wrap=True)


def write(text: str, *, indent: int, new_line: bool, aside: bool) -> None:
    """Part of a line, as it comes."""
    margin = " " * indent
    shown = margin * new_line + harmless(text).replace("\n", f"\n{margin}")
    _console(aside).print(shown, style="italic", end="", soft_wrap=True)


def note(text: str) -> None:
    say((text, "yellow"), aside=True)


def table(header: Sequence[str], rows: Iterable[Sequence[Piece]], *, whole: int = 1, indent: int = 0) -> None:
    """The first `whole` columns are never wrapped."""
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, show_header=any(header), header_style="bold")
    for index, name in enumerate(header):
        grid.add_column(Text(harmless(name)), no_wrap=index < whole, overflow="fold")
    for row in rows:
        cells = ((cell, "") if isinstance(cell, str) else cell for cell in row)
        grid.add_row(*(Text(harmless(text), style) for text, style in cells))
    console = _console(False)
    with console.capture() as drawn:
        console.print(Padding(grid, (0, 0, 0, indent), expand=False))
    print("\n".join(line.rstrip() for line in drawn.get().splitlines()), flush=True)


def width() -> int:
    return _console(False).width if sys.stdout.isatty() else 160


def print_json(value: Any) -> None:
    from pydantic_core import to_jsonable_python

    plain = to_jsonable_python(value, inf_nan_mode="null")
    in_utf8 = sys.stdout.encoding.lower() == "utf-8"
    text = json.dumps(plain, indent=2, ensure_ascii=not in_utf8)
    print(UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text), flush=True)


@cache
def _console(stderr: bool) -> "Console":
    from rich.console import Console

    columns = None if (sys.stderr if stderr else sys.stdout).isatty() else _UNLIMITED
    return Console(stderr=stderr, width=columns, markup=False, highlight=False, emoji=False)
