"""What a page does while a step runs, and the faults that show in that whatever the step expects."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from prao.kit import shortened

from .outcomes import Bug, Untested
from .sites import Site

if TYPE_CHECKING:
    from playwright.sync_api import Error, Page, Request, Response

MOST_HOPS = 12
_NEEDED = ("script", "stylesheet", "image", "font")
_ENDLESS = ("eventsource", "media", "websocket")
_CALLED_OFF = "net::ERR_ABORTED"


def loop_in(hops: list[str]) -> str:
    for end, hop in enumerate(hops):
        if hop in hops[:end]:
            return f"Redirect loop: {' → '.join(hops[hops.index(hop) : end + 1])}."
    return f"Redirects do not end: {' → '.join(hops[:4])} and so on."


class Traffic:
    def __init__(self, page: "Page", site: Site) -> None:
        self._page, self._site = page, site
        self.refused: set[str] = set()
        """The hosts outside the site that pages have asked for."""
        self._lacks_script = False
        self.begin_step()
        page.on("request", self._sent)
        page.on("response", self._answered)
        page.on("requestfinished", self._ended)
        page.on("requestfailed", self._failed)
        page.on("pageerror", self._threw)

    def begin_step(self) -> None:
        self.requests = 0
        self.under_way: set[Request] = set()
        self.status: int | None = None
        """Of the page at which the step arrived."""
        self._hops: list[str] = []
        self._problems: list[str] = []
        self._thrown: list[str] = []
        self._log: list[str] = []

    @property
    def loops(self) -> bool:
        """By the server's redirects or by scripts, which the browser would never stop."""
        return len(self._hops) >= MOST_HOPS

    @property
    def log(self) -> bytes:
        return "".join(f"{line}\n" for line in self._log[:200]).encode()

    def require_sound(self, status: int | None = None) -> None:
        """Raises Bug or Untested. `status` is one that the step expects of its page."""
        hops = list(map(self._site.named, self._hops))
        if self.loops:
            raise Bug(loop_in(hops))
        if hops and not self._site.holds(self._hops[-1]):
            raise Untested(f"It leads to {urlsplit(self._hops[-1]).netloc}, which is outside the base URL.")
        if self.status and self.status != status and (status or self.status >= 400):
            raise Bug(f"{hops[-1]} answered {self.status}" + (f", not {status}." if status else "."))
        # A page that was kept from another site's script throws through no fault of its own.
        if problems := self._problems + ([] if self._lacks_script else self._thrown):
            raise Bug(problems[0])

    def _is_page(self, request: "Request") -> bool:
        return request.is_navigation_request() and request.frame == self._page.main_frame

    def _sent(self, request: "Request") -> None:
        self.requests += 1
        if self._is_page(request):
            self._hops.append(request.url)
            self.under_way.clear()  # the page before may never report on what it had begun
            self.status, self._lacks_script = None, False
        if request.resource_type not in _ENDLESS:
            self.under_way.add(request)

    def _ended(self, request: "Request") -> None:
        self.under_way.discard(request)

    def _answered(self, response: "Response") -> None:
        request, name, status = response.request, self._site.named(response.url), response.status
        self._log.append(f"{status} {request.method} {name}")
        if self._is_page(request):
            self.status = status if self._hops else None
        elif status >= 500 or (status == 404 and request.resource_type in _NEEDED and "favicon" not in name):
            self._problems.append(f"The page asks for {name}, which answered {status}.")

    def _failed(self, request: "Request") -> None:
        self._ended(request)
        name = self._site.named(request.url)
        if not self._site.holds(request.url):
            self.refused |= {host} if (host := urlsplit(request.url).hostname) else set()
            self._lacks_script |= request.resource_type in ("script", "fetch", "xhr")
        elif request.failure != _CALLED_OFF:
            self._log.append(f"{request.failure} {request.method} {name}")
            self._problems.append(f"{name} could not be loaded ({request.failure}).")

    def _threw(self, error: "Error") -> None:
        self._log.append(f"uncaught: {shortened(error.stack or error.message, 1_000)}")
        page = self._site.named(self._page.url)
        self._thrown.append(f"A script on {page} threw an error: {shortened(error.message, 200)}")
