"""From the bytes of a page, a feed or a text file to what it says."""

import io
import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import urljoin

from w3lib.encoding import html_to_unicode

from prao.addresses import BadAddress, web_url
from prao.connectors.web.main_text import title_and_text
from prao.tables import BadFile

_FEED = re.compile(r"\s*(?:<[?!][^>]*>\s*)*<(?:rss|feed|rdf:RDF)[\s>]")
_BINARY = re.compile(r"\A(?:%PDF-|.PNG)|[\x00-\x08]{2}")
_MARKUP = re.compile(r"\s*<[?!a-zA-Z]")


@dataclass(frozen=True)
class Entry:
    id: str
    title: str
    link: str
    text: str


@dataclass(frozen=True)
class Page:
    url: str
    """After any redirects."""
    kind: Literal["html", "feed", "text"]
    title: str
    text: str
    """A line for each block. Headings start with #, list items with -, and | parts a table's cells."""
    entries: list[Entry] = field(default_factory=list)
    html: str = field(default="", repr=False, compare=False)

    def links(self) -> dict[str, str]:
        """Each web address that an HTML page links to, menus included, with the link's words."""
        from prao.connectors.html_text import parse_html

        found: dict[str, str] = {}
        for anchor in parse_html(self.html).xpath("//a[@href]") if self.html else ():
            with suppress(ValueError, BadAddress):
                link = str(web_url(urljoin(self.url, anchor.get("href").strip())))
                found[link] = found.get(link) or " ".join("".join(anchor.itertext()).split())
        return found


def read_page(raw: bytes, url: str, content_type: str = "") -> Page:
    """Its content tells its kind, since servers often mislabel feeds. Raises BadFile."""
    text = _decoded(raw, url, content_type)
    if _FEED.match(text):
        return _feed(text, url)
    if "html" in content_type.lower() or _MARKUP.match(text):
        page = Page(url, "html", *title_and_text(text), html=text)
    else:
        page = Page(url, "text", "", "\n".join(text.strip().splitlines()))
    if not page.text:
        raise BadFile(f"{url} has no text. If JavaScript draws it, use a plain version or the site's feed.")
    return page


def _decoded(raw: bytes, url: str, content_type: str) -> str:
    if content_type.lower().startswith(("image/", "audio/", "video/", "font/", "application/pdf")):
        raise BadFile(f"{url} is {content_type[:40]}, not a page. Use an HTML page, a feed or a text file.")
    text = html_to_unicode(content_type, raw)[1]
    if _BINARY.search(text[:1_000]):
        raise BadFile(
            f"{url} is a PDF, a picture or another file that is not text. Use an HTML page or a feed."
        )
    return text


def _feed(text: str, url: str) -> Page:
    import feedparser

    # A stream, because feedparser takes anything else for a place to read from.
    stream, headers = io.BytesIO(text.encode()), {"content-type": "application/xml; charset=utf-8"}
    feed = feedparser.parse(stream, response_headers=headers, resolve_relative_uris=False)
    if feed.bozo and not feed.entries:
        raise BadFile(f"{url} is a damaged feed ({feed.bozo_exception}). Check it with a feed validator.")
    entries = [_entry(one, url) for one in feed.entries]
    said = "\n".join(
        filter(None, (line for one in entries for line in (f"## {one.title}", one.link, one.text)))
    )
    return Page(url, "feed", _plain(feed.feed.get("title_detail")), said, entries)


def _entry(given: Any, url: str) -> Entry:
    text = _plain(next(iter(given.get("content", [])), None) or given.get("summary_detail"))
    title, link = " ".join((_plain(given.get("title_detail")) or text[:100]).split()), ""
    with suppress(ValueError):
        link = urljoin(url, given["link"]) if given.get("link") else ""
    return Entry(given.get("id") or link or title, title, link, text)


def _plain(part: Any) -> str:
    if not part:
        return ""
    return title_and_text(part["value"])[1] if "html" in part["type"] else str(part["value"]).strip()
