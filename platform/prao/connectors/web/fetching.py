"""Fetching as a well-behaved robot: by robots.txt, conditionally, and with every hop's address checked."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import urljoin

from pydantic import BaseModel, PositiveInt, ValidationError

from prao import ToolError
from prao.addresses import PrivateAddress, Resolver, pins, system_resolver, web_url
from prao.connectors.statuses import raise_if_temporary
from prao.connectors.web import exchange
from prao.connectors.web.exchange import Reply
from prao.connectors.web.pages import Page, read_page
from prao.kit import MIB, Duration, validation_message

if TYPE_CHECKING:
    from protego import Protego

_REDIRECTS = (301, 302, 303, 307, 308)
_MOST_HOPS = 10
_ROBOTS_BYTES = 500 * 1024
"""As much of a robots.txt as RFC 9309 asks a robot to read."""
_LONGEST_PAUSE = 10.0
_ACCEPT = "text/html, application/xhtml+xml, application/rss+xml, application/atom+xml, */*;q=0.5"
_ADVICE = {
    **dict.fromkeys((401, 403), "It needs a login or turns robots away. Use a public page or a feed."),
    **dict.fromkeys((404, 410), "There is no such page. Check the address."),
}


class FetchSettings(BaseModel):
    allow_private: bool | list[str] = False
    user_agent: str = "prao"
    fetch_timeout: Duration = 20
    """For one page, with its redirects and robots.txt."""
    max_page_bytes: PositiveInt = 5 * MIB


@dataclass(frozen=True)
class Validators:
    """What lets a server answer that a page has not changed."""

    etag: str | None = None
    modified: str | None = None


class Fetcher:
    """Reads each site's robots.txt once. Raises ToolError, or RetryLater if the site may work later."""

    def __init__(self, settings: FetchSettings, resolve: Resolver = system_resolver) -> None:
        self._settings, self._resolve = settings, resolve
        self._robots: dict[str, Protego] = {}
        self._asked_at: dict[str, float] = {}
        self._deadline = 0.0

    @classmethod
    def of(cls, settings: Mapping[str, Any], resolve: Resolver = system_resolver) -> Self:
        """From an agent's settings."""
        try:
            given = {name: value for name, value in settings.items() if value is not None}
            return cls(FetchSettings.model_validate(given), resolve)
        except ValidationError as error:
            raise ToolError(
                f"Correct the settings for fetching pages: {validation_message(error)}."
            ) from None

    def fetch(self, url: str) -> Page:
        return self._page(self._reply(url, {}))

    def fetch_if_changed(self, url: str, known: Validators) -> tuple[Page | None, Validators]:
        """No page if the server says that it is as before. Keep the validators for the next time."""
        conditions = {"If-None-Match": known.etag, "If-Modified-Since": known.modified}
        stated = {name: value for name, value in conditions.items() if value}
        reply = self._reply(url, stated)
        if reply.status == 304 and stated:
            return None, known
        return self._page(reply), Validators(reply.headers.get("ETag"), reply.headers.get("Last-Modified"))

    def _reply(self, url: str, headers: Mapping[str, str]) -> Reply:
        self._deadline = time.monotonic() + self._settings.fetch_timeout
        try:
            return self._follow(url, headers, self._settings.max_page_bytes, by_robots=True)
        except PrivateAddress as error:
            raise PrivateAddress(f"{error} If it is yours, list it in the setting allow_private.") from None

    def _page(self, reply: Reply) -> Page:
        if not 200 <= reply.status < 300:
            advice = _ADVICE.get(reply.status, "Check that it opens in a browser.")
            raise ToolError(f"{reply.url} answered {reply.status}. {advice}")
        if len(reply.body) > (most := self._settings.max_page_bytes):
            raise ToolError(f"{reply.url} is over {most:,} bytes. Raise max_page_bytes to read it.")
        return read_page(reply.body, reply.url, reply.headers.get("Content-Type", ""))

    def _follow(self, url: str, headers: Mapping[str, str], most: int, *, by_robots: bool) -> Reply:
        asked = {"User-Agent": self._settings.user_agent, "Accept": _ACCEPT, **headers}
        place = url
        for _ in range(_MOST_HOPS):
            place = str(web_url(place))
            checked = pins(place, self._settings.allow_private, self._resolve)
            if by_robots:
                self._obey_robots(place)
            reply = exchange.get(place, checked, asked, most, self._deadline - time.monotonic())
            advice = "The site is in trouble: try it later."
            raise_if_temporary(place, reply.status, reply.headers, advice=advice)
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                return reply
            try:
                place = urljoin(place, reply.headers["Location"])
            except ValueError:
                raise ToolError(f"{place} redirects to a damaged address. Use another page.") from None
        raise ToolError(f"{url} redirects without end, perhaps for want of cookies. Use another page.")

    def _obey_robots(self, url: str) -> None:
        from protego import Protego

        robots_url, name = urljoin(url, "/robots.txt"), self._settings.user_agent
        if robots_url not in self._robots:
            # A missing robots.txt allows all. One that cannot be reached raises, and so allows nothing.
            body = self._follow(robots_url, {}, _ROBOTS_BYTES, by_robots=False).body
            self._robots[robots_url] = Protego.parse(body.decode("utf-8-sig", errors="replace"))
        rules = self._robots[robots_url]
        if not rules.can_fetch(url, name):
            raise ToolError(
                f"{robots_url} does not let robots read {url}. Use a page or feed that it allows."
            )
        if robots_url in self._asked_at:
            due = self._asked_at[robots_url] + min(rules.crawl_delay(name) or 0, _LONGEST_PAUSE)
            pause = max(0.0, due - time.monotonic())
            time.sleep(pause)
            self._deadline += pause
        self._asked_at[robots_url] = time.monotonic()
