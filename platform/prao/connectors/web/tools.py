"""Reading the web. Settings: `allow_private`, `user_agent`, `fetch_timeout` and `max_page_bytes`."""

from typing import Annotated, Any

from pydantic import Field

from prao import ToolContext, tool
from prao.connectors.web.fetching import Fetcher

_LONGEST = 200_000


@tool(effect="read", timeout=120, retries=2)
def fetch_page(ctx: ToolContext, url: Annotated[str, Field(max_length=2_000)]) -> dict[str, Any]:
    """Read the main text of a public web page, an RSS or Atom feed, or a text file. It runs no JavaScript.

    Pages that robots.txt forbids are refused. `url` in the result is the address after any redirects, and
    `cut` says whether there was text beyond 200,000 characters.
    """
    page = Fetcher.of(ctx.settings).fetch(url)
    return {
        "url": page.url,
        "title": page.title,
        "text": page.text[:_LONGEST],
        "cut": len(page.text) > _LONGEST,
    }
