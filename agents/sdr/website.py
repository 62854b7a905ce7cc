"""Reading a prospect's own website."""

import json
from contextlib import suppress
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import Field

from prao import NothingFound, RetryLater, ToolContext, ToolError, tool
from prao.addresses import web_url
from prao.connectors.crm.records import account_of
from prao.connectors.web.fetching import Fetcher
from prao.kit import fingerprint, shortened

from . import people

_KEPT_AS = "website-"
_LONGEST_TEXT, _MOST_LINKS = 4_500, 30


@tool(effect="read", timeout=120)
def read_website(
    ctx: ToolContext, url: Annotated[str, Field(max_length=2_000)] | None = None
) -> dict[str, Any]:
    """Read the start of a page of this prospect's website. With no `url`, it reads their home page.

    Any other `url` must be among the `links` of a page that you have read.
    """
    home = _home(ctx)
    url = str(web_url(url)) if url else home
    # A page is kept with the run, so that a quotation is checked against what the model was shown.
    kept = {
        name: json.loads(content)
        for name, content in ctx.stored_files().items()
        if name.startswith(_KEPT_AS) and name not in ctx.signal.data.get("files", [])
    }
    name = f"{_KEPT_AS}{fingerprint(url.rstrip('/'))[:8]}.json"
    if name in kept:
        return dict(kept[name])
    # An address of the model's own making could carry what it has read to whoever runs the site.
    if url.rstrip("/") != home.rstrip("/") and not any(url in page["links"] for page in kept.values()):
        raise ToolError(f"No page that you have read links to {url}. Start at {home}, and follow its links.")
    try:
        page = Fetcher.of(ctx.settings).fetch(url)
    except (ToolError, RetryLater) as error:
        raise NothingFound(f"Do without this page, which cannot be read. {error}") from None
    own = [(link, label) for link, label in page.links().items() if _host(link) == _host(page.url)]
    read = {
        "url": url,
        "title": shortened(page.title, 200),
        "text": shortened(page.text, _LONGEST_TEXT),
        "links": {link: shortened(label, 40) for link, label in own[:_MOST_LINKS]},
    }
    ctx.attach(name, json.dumps(read, ensure_ascii=False, indent=2))
    return read


def _home(ctx: ToolContext) -> str:
    site = str(ctx.signal.data.get("website") or "").strip()
    with suppress(ValueError):
        site = site or account_of(people.job_address(ctx))
    if not site or "@" in site:
        raise NothingFound("No website is known: their address is no company's, and the job names none.")
    return str(web_url(site if "://" in site else f"https://{site}"))


def _host(url: str) -> str:
    return urlsplit(url).netloc.removeprefix("www.")
