"""What a page says, without its menus, banners and footer.

Article extractors keep long prose and drop short blocks, which is all that a price list has. So this goes
by the markup's own landmarks, and keeps everything else.
"""

import re
import unicodedata
from copy import deepcopy
from typing import Any

from prao.connectors.web.icons import CROSS, write_out_icons

_UNSEEN = {"head", "script", "style", "noscript", "template", "iframe", "canvas", "select", "textarea"}
_STRUCK_OUT = {"del", "s", "strike"}
_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog"}
_FURNITURE = re.compile(
    r"(?:(?:site|main|page|global|top)[-_]?)?(?:nav|navbar|navigation|menu|footer|sidebar|breadcrumbs?)"
    r"|(?:site|global)[-_]?header|ads?|advert(?:isement)?|skip[-_]link"
    r"|(?:cookies?|consent|gdpr|onetrust)(?:[-_]?(?:banner|bar|notice|consent|popup).*)?"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE)
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = ("p", "div", "br", "hr", "ul", "ol", "li", "dl", "dt", "dd", "button", "section", *_HEADINGS)
_CELL = "\ue000"
"""Marks the start of a cell. No page has a use for this private character."""


def title_and_text(html: str) -> tuple[str, str]:
    from prao.connectors.html_text import parse_html

    root = parse_html(html.replace(_CELL, ""))
    title = " ".join((root.findtext("head/title") or "").split())
    marked = [one for one in root.xpath("//main | //*[@role='main']") if not _is_hidden(one)]
    return title, (_text_of(deepcopy(marked[0])) if marked else "") or _text_of(root)


def _text_of(top: Any) -> str:
    from prao.connectors.html_text import lines_of

    top.tail = None
    for element in [each for each in top.iterdescendants() if _is_hidden(each) or _is_furniture(each)]:
        element.clear(keep_tail=True)
        element.tag = "span"
    write_out_icons(top)
    for drawing in list(top.iter("svg")):
        drawing.clear(keep_tail=True)
    for element in top.iter("sup", "li", "td", "th", *_HEADINGS):
        _mark(element)
    return _joined(lines_of(top, mark_quotes=False))


def _is_hidden(element: Any) -> bool:
    unseen = element.tag in _UNSEEN or element.tag in _STRUCK_OUT or element.get("hidden") is not None
    # Some pages hide their whole body until a script has run.
    return element.tag != "body" and (unseen or bool(_HIDDEN.search(element.get("style", ""))))


def _is_furniture(element: Any) -> bool:
    if element.tag in ("nav", "dialog") or element.get("role") in _ROLES:
        return True
    names = f"{element.get('id', '')} {element.get('class', '')}".lower().split()
    if element.tag in ("header", "footer", "aside") or any(map(_FURNITURE.fullmatch, names)):
        # Within the content, a header or a footer belongs to a card or an article, and may hold its price.
        edge_of_card = element.tag in ("header", "footer") or "footer" in names
        if edge_of_card and next(element.iterancestors("main", "article", "section", "li"), None) is not None:
            return False
        return element.tag != "body" and element.find(".//h1") is None
    return False


def _mark(element: Any) -> None:
    """Put the mark of a heading, an item or a cell before its text. A heading or cell stays on one line."""
    if element.tag == "sup":
        element.text = _before_raised(element) + (element.text or "")
    elif element.tag == "li":
        element.text = f"- {element.text or ''}"
    elif element.tag in ("td", "th", *_HEADINGS):
        element.text = _HEADINGS.get(element.tag, _CELL) + (element.text or "")
        if not _is_layout(element):
            for inner in element.iterdescendants(*_BLOCKS):
                inner.tag, inner.text, inner.tail = "span", f" {inner.text or ''}", f" {inner.tail or ''}"


def _is_layout(holder: Any) -> bool:
    """Whether a cell holds a part of the page rather than a value."""
    return holder.tag == "td" and (
        len(holder) > 6 or next(holder.iter("table", "h1", "ul"), None) is not None
    )


def _before_raised(element: Any) -> str:
    """Two raised digits after a figure are its cents. A footnote's number must not join it."""
    raised = element.text or ""
    if re.fullmatch(r"\d\d", raised) and element.xpath("string(preceding::text()[1])")[-1:].isdigit():
        return "."
    return " " if raised[:1].isdigit() else ""


def _joined(blocks: list[str]) -> str:
    lines, bullet = [], ""
    for raw in blocks:
        block = unicodedata.normalize("NFC", re.sub("[\u00ad\u200b\ufeff]", "", raw))
        first, *cells = (" ".join(cell.split()) for cell in block.split(_CELL))
        line = " | ".join([first, *cells] if first else cells).strip()
        if line in ("-", f"- {CROSS}", CROSS) and not cells:  # the item's text is in a block of its own
            bullet = f"{line} " if line != CROSS else f"{bullet}{line} "
        elif line.strip("#| "):
            lines.append(line if line.startswith(("#", "- ")) else bullet + line)
            bullet = ""
    return "\n".join(lines)
