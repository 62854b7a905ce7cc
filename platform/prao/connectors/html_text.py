"""HTML as plain text, laid out by inscriptis. Mail and web pages are both read through this."""

import re
from typing import Any

from inscriptis.css_profiles import STRICT_CSS_PROFILE
from inscriptis.html_engine import Inscriptis
from inscriptis.html_properties import Display
from inscriptis.model.config import ParserConfig
from inscriptis.model.html_document_state import HtmlDocumentState
from inscriptis.model.html_element import HtmlElement
from inscriptis.model.tag import CustomHtmlTagHandlerMapping
from lxml import etree

_DEEPEST = 500
"""inscriptis calls itself for each level, and tags that are never closed nest without end."""
_BLOCKS = (
    "table",
    "caption",
    "tr",
    "section",
    "form",
    "dl",
    "dt",
    "dd",
    "hr",
    "details",
    "summary",
    "button",
)


def html_as_text(html: str) -> str:
    """Return the text that a mail program would have sent in place of this HTML.

    A `blockquote` becomes lines that start with `>`, so that history looks the same in both forms.
    """
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines_of(parse_html(html)))).strip()


def parse_html(html: str) -> Any:
    """Return the root of an lxml tree."""
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # lxml reads control characters, and then refuses to move the text that holds them.
    printable = re.sub(
        r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|&#0*(?:[1-8]|1[124-9]|2\d|3[01]);", "", html
    )
    root = etree.fromstring(printable.encode(), parser)
    if root is None:
        return etree.Element("html")
    for element in root.xpath(f"//*[ancestor::*[{_DEEPEST}]][not(self::br or self::script or self::style)]"):
        element.tag = "too-deep"
    etree.strip_tags(root, "too-deep")
    return root


def lines_of(element: Any, *, mark_quotes: bool = True) -> list[str]:
    """Return the text of an lxml element. With `mark_quotes`, each line of a `blockquote` starts with `>`."""
    return [line.strip() for line in Inscriptis(element, _config(mark_quotes)).get_text().split("\n")]


def _config(mark_quotes: bool) -> ParserConfig:
    starts: list[int] = []

    def open_quote(state: HtmlDocumentState, attributes: object) -> None:
        state.canvas.flush_inline()
        starts.append(len(state.canvas.blocks))

    def close_quote(state: HtmlDocumentState) -> None:
        state.canvas.flush_inline()
        start = starts.pop()
        if mark_quotes and not starts:
            state.canvas.blocks[start:] = [
                re.sub(r"(?m)^ *", "> ", each) for each in state.canvas.blocks[start:]
            ]

    # Tables lay out whole mails and pages, so cells follow one another and are not set side by side.
    plain = dict.fromkeys(("table", "tr", "td", "th", "li"))
    handlers = CustomHtmlTagHandlerMapping(
        start_tag_mapping=plain | {"blockquote": open_quote, "td": _space, "th": _space},
        end_tag_mapping=plain | {"blockquote": close_quote},
    )
    css = STRICT_CSS_PROFILE | {tag: HtmlElement(display=Display.block) for tag in _BLOCKS}
    return ParserConfig(css=css, custom_html_tag_handler_mapping=handlers)


def _space(state: HtmlDocumentState, attributes: object) -> None:
    state.tags[-1].write(" ")
