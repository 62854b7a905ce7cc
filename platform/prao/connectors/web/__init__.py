"""Pages and feeds. Light enough to import at the top of a tool's module.

page = Fetcher.of(ctx.settings).fetch(url)    # or read_page(raw, name), for a file
"""

from prao.connectors.web.fetching import Fetcher, Validators
from prao.connectors.web.pages import Entry, Page, read_page

__all__ = ["Entry", "Fetcher", "Page", "Validators", "read_page"]
