"""Outside text in a Markdown report."""

import re
from collections.abc import Iterable, Mapping, Sequence

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&]|^[#+=-]|(?<=^\d)[.)](?= )")


def plain(text: object) -> str:
    """On one line, and with nothing that could become a link, a picture, a heading or HTML."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def report(title: str, paragraphs: Iterable[str], lists: Mapping[str, Sequence[str]]) -> str:
    """Each list stands under its own heading, unless it is empty."""
    blocks = [f"# {plain(title)}", *map(plain, paragraphs)]
    for name, lines in lists.items():
        blocks += [f"## {name}", "\n".join(f"- {plain(line)}" for line in lines)] if lines else []
    return "\n\n".join(blocks) + "\n"
