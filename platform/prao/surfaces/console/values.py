"""JSON values for reading: Markdown as a page, records as a table, and large ones a part at a time."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from prao.base.errors import NotFound
from prao.base.values import as_json, as_text
from prao.surfaces.console.urls import url
from prao.surfaces.wording import harmless

ROWS = 25
_MOST_COLUMNS = 14
_SMALL = 600
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_MARKDOWN = re.compile(
    r"^(#{1,6} |[-*] |\d+\. |> |```|\|.*\|\s*$)|\*\*\S[^\n*]*\*\*|\]\(https?://", re.MULTILINE
)


@dataclass(frozen=True)
class Place:
    """Where a value is in a run, so that a page can ask for more of it."""

    run_id: str
    source: str
    path: tuple[int, ...] = ()
    """Places, and not names, since a name can be any text."""

    def child(self, place: int) -> "Place":
        return replace(self, path=(*self.path, place))

    def url(self, **query: Any) -> str:
        return url("runs", self.run_id, "values", self.source, path=".".join(map(str, self.path)), **query)

    def find_in(self, value: Any) -> Any:
        for place in self.path:
            parts = list(value.values()) if isinstance(value, dict) else value
            if not (isinstance(parts, list) and place < len(parts)):
                raise NotFound("The run has no such value.")
            value = parts[place]
        return value


@dataclass(frozen=True)
class Column:
    name: str
    numeric: bool
    decimals: int

    def cell(self, value: Any) -> str:
        """With zeros added, and nothing rounded, so that the decimal points stand in line."""
        # Whole numbers are not grouped, since they may be years or ids.
        return f"{Decimal(as_text(value)):{',' if self.decimals else ''}.{self.decimals}f}"


def columns_of(records: list[Any]) -> list[Column]:
    """Those of a list of records, which reads best as a table. Otherwise none."""
    if len(records) < 2 or not all(isinstance(record, dict) for record in records):
        return []
    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) > _MOST_COLUMNS:
        return []
    return [_column(name, [each[name] for each in records if each.get(name) is not None]) for name in names]


def _column(name: str, cells: list[Any]) -> Column:
    texts = [as_text(cell) for cell in cells]
    numeric = bool(cells) and all(map(_NUMBER.fullmatch, texts))
    decimals = {len(text.partition(".")[2]) for text in texts} if numeric else {0}
    # Text such as the versions "1.1" and "1.10" must not be made to look alike.
    if len(decimals) > 1 and any(isinstance(cell, str) for cell in cells):
        return Column(name, False, 0)
    return Column(name, numeric, max(decimals))


def is_large(value: Any) -> bool:
    return isinstance(value, dict | list) and len(as_json(value)) > _SMALL


def is_markdown(text: str) -> bool:
    return _MARKDOWN.search(text) is not None


def markdown(text: str) -> Markup:
    """HTML in the text stays text, no image is fetched, and a link's address cannot be a script."""
    tokens = _parser().parse(harmless(text))
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):  # below the page's own headings
            token.tag = f"h{min(6, int(token.tag[1]) + 2)}"
        if style := token.attrs.pop("style", None):  # which the content security policy forbids
            token.attrSet("class", str(style).removeprefix("text-align:"))
        for child in token.children or []:
            if child.type == "link_open":
                child.attrs |= {"rel": "noreferrer nofollow", "title": child.attrs["href"]}
    return Markup(_parser().renderer.render(tokens, _parser().options, {}))


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt("js-default", {"html": False, "breaks": True}).disable("image")
