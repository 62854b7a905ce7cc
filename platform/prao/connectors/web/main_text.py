"""What a page says, without its menus, banners and footer.

Article extractors keep long prose and drop short blocks, which is all that a price list has. So this goes
by the markup's own landmarks, and keeps everything else.
"""

import re
import unicodedata
from typing import Any

_UNSEEN = {"head", "script", "style", "noscript", "template", "svg", "iframe", "canvas", "select", "textarea"}
_STRUCK_OUT = {"del", "s", "strike"}
_ROLES = {"navigation", "banner", "contentinfo", "complementary", "search", "dialog", "alertdialog"}
_FURNITURE = re.compile(
    r"(?:(?:site|main|page|global|top)[-_]?)?(?:nav|navbar|navigation|menu|footer|sidebar|breadcrumbs?)"
    r"|(?:site|global)[-_]?header|ads?|advert(?:isement)?|skip[-_]link"
    r"|(?:cookies?|consent|gdpr|onetrust)(?:[-_]?(?:banner|bar|notice|consent|popup).*)?"
)
_HIDDEN = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|line-through", re.IGNORECASE)
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {"p", "div", "section", "article", "main", "header", "footer", "aside", "blockquote", "pre", "form"}
_BLOCKS |= {"ul", "ol", "li", "dl", "dt", "dd", "table", "caption", "tr", "br", "hr", "figure", "figcaption"}
_BLOCKS |= {"details", "summary", "address", "button", *_HEADINGS}
_BREAK, _CELL = "\x1e", "\x1f"


def title_and_text(html: str) -> tuple[str, str]:
    from lxml import etree

    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    root = etree.fromstring(re.sub(r"[\x00\x1e\x1f]", "", html).encode(errors="replace"), parser)
    if root is None:
        return "", ""
    marked = [one for one in root.xpath("//main | //*[@role='main']") if not _is_hidden(one)]
    text = (_text_of(marked[0]) if marked else "") or _text_of(root)
    return " ".join((root.findtext("head/title") or "").split()), text


def _text_of(top: Any) -> str:
    from lxml import etree

    pieces: list[str] = []
    left_out = None
    walk = etree.iterwalk(top, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            closing = "" if element is left_out else _edge(element)
            pieces += [closing, "" if element is top else _kept(element.tail, element.getparent())]
        elif element is not top and (_is_hidden(element) or _is_furniture(element)):
            left_out = element
            walk.skip_subtree()
        else:
            pieces += [_edge(element), _opening(element), _kept(element.text, element)]
    return _lines("".join(pieces))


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


def _edge(element: Any) -> str:
    if element.tag not in _BLOCKS:
        return ""
    holder = next(element.iterancestors("td", "th", *_HEADINGS), None)
    return " " if holder is not None and not _is_layout(holder) else _BREAK


def _is_layout(holder: Any) -> bool:
    """Whether a cell holds a part of the page rather than a value."""
    return holder.tag == "td" and (
        len(holder) > 6 or next(holder.iter("table", "h1", "ul"), None) is not None
    )


def _opening(element: Any) -> str:
    if element.tag in ("td", "th"):
        # In a comparison table, a tick is often only a picture.
        said = element.xpath("normalize-space() = '' and (.//img or .//svg or .//i)")
        return _CELL + (element.xpath("string(.//@alt | .//@aria-label | .//@title)") if said else "")
    if element.tag == "sup":
        return _before_raised(element)
    if element.tag in _HEADINGS or element.tag == "li":
        return _HEADINGS.get(element.tag, "- ") if _edge(element) == _BREAK else ""
    return ""


def _before_raised(element: Any) -> str:
    """Two raised digits after a figure are its cents. A footnote's number must not join it."""
    raised = element.text or ""
    if re.fullmatch(r"\d\d", raised) and element.xpath("string(preceding::text()[1])")[-1:].isdigit():
        return "."
    return " " if raised[:1].isdigit() else ""


def _kept(text: str | None, within: Any) -> str:
    if text and "\n" in text and (within.tag == "pre" or next(within.iterancestors("pre"), None) is not None):
        return text.replace("\n", _BREAK)
    return text or ""


def _lines(marked: str) -> str:
    lines, bullet = [], ""
    for block in unicodedata.normalize("NFC", re.sub("[\u00ad\u200b\ufeff]", "", marked)).split(_BREAK):
        first, *cells = (" ".join(cell.split()) for cell in block.split(_CELL))
        line = " | ".join([first, *cells] if first else cells).strip()
        if line == "-":  # the item's text is in a block of its own
            bullet = "- "
        elif line.strip("#| "):
            lines.append(line if line.startswith(("#", "- ")) else bullet + line)
            bullet = ""
    return "\n".join(lines)
