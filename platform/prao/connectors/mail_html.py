"""HTML mail as the plain text that a mail program would have sent in its place."""

import re
from html.parser import HTMLParser

_HIDDEN = {"script", "style", "title"}
_BLOCK = re.compile(r"p|div|br|hr|li|tr|table|h\d|pre|blockquote")


def html_as_text(html: str) -> str:
    """A `blockquote` becomes lines that start with `>`, so that history looks the same in both forms."""
    page = _Page()
    # Office writes `<![if …]>`, and the parser raises on marked sections that it does not know.
    page.feed(html.replace("<![", "<!-[") + "<p>")
    return re.sub(r"\n{3,}", "\n\n", "\n".join(page.lines)).strip()


class _Page(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[str] = []
        self._line, self._hidden, self._quotes, self._verbatim = "", False, 0, False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._meet(tag, opens=True)

    def handle_endtag(self, tag: str) -> None:
        self._meet(tag, opens=False)

    def handle_data(self, data: str) -> None:
        if not self._hidden:
            self._line += data if self._verbatim else re.sub(r"\s+", " ", data)

    def _meet(self, tag: str, *, opens: bool) -> None:
        if _BLOCK.fullmatch(tag) and (self._line.strip() or (opens and tag in ("br", "p"))):
            mark = "> " if self._quotes else ""
            self.lines += [mark + line.strip() for line in self._line.split("\n")]
            self._line = ""
        if tag in _HIDDEN:
            self._hidden = opens
        elif tag == "blockquote":
            self._quotes = max(0, self._quotes + (1 if opens else -1))
        elif tag == "pre":
            self._verbatim = opens
        elif tag in ("td", "th"):
            self._line += " "
