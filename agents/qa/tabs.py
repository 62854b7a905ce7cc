"""Steps carried out on a page, as a person would."""

import time
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote, urljoin

from prao import ToolError
from prao.kit import format_duration, shortened

from .options import Options
from .outcomes import Absent, Bug, Untested
from .screenshots import Baselines
from .sites import Site
from .steps import At, Choose, Click, Fill, LooksLike, NeverSee, Open, Press, See, Step
from .traffic import Traffic

if TYPE_CHECKING:
    import httpx2
    from playwright.sync_api import Browser, Locator

_QUIET_MS = 150
_BUSY_FOR = 3
"""Seconds after which a page that keeps making requests is taken as it is."""
_TALLEST = 8_000
_LONGEST_TEXT = 200_000
_SELECTOR = "css="
_LINKS = "root => [...root.querySelectorAll('a[href]:not([download])')].map(link => link.href)"


class Tab:
    """A visitor with no cookies."""

    def __init__(self, browser: "Browser", site: Site, options: Options, baselines: Baselines) -> None:
        self._site, self._options, self._baselines = site, options, baselines
        width, height = options.viewport
        self.context = browser.new_context(
            viewport={"width": width, "height": height},
            extra_http_headers={name: value for name, value in options.headers.items() if value},
            locale="en-US",
            timezone_id="UTC",
            reduced_motion="reduce",
            accept_downloads=False,
            service_workers="block",
        )
        self.context.set_default_timeout(options.step_timeout * 1000)
        self._page = self.context.new_page()
        self._page.on("dialog", lambda dialog: dialog.accept())
        self._hidden: list[Locator] = []
        self.traffic = Traffic(self._page, site)
        self.stuck = False
        """Its page hangs or loops, and so it is of no use for another."""

    def take(self, step: Step) -> None:
        """Raises Bug or Untested."""
        from playwright.sync_api import Error

        self.traffic.begin_step()
        stopped: Bug | None = None
        try:
            self._do(step)
        except Bug as bug:
            stopped = bug
        except Error as error:
            why = shortened(error.message.splitlines()[0].partition(": ")[2].rstrip("."), 200)
            if "Download is starting" in why:
                raise Untested("It is a download, not a page. Check it with a `request` step.") from None
            if "while parsing" in why or "Unknown key" in why:
                raise Untested(f'Mend the step "{step}": {why}.') from None
            stopped = Bug(f'The step "{step}" failed: {why}.')
        try:
            self.stuck = not self._settle()
        except Error:  # the page has crashed
            self.stuck = True
        # What went wrong on the wire explains more than the element that was missed because of it.
        self.traffic.require_sound(step.status if isinstance(step, Open) else None)
        if stopped:
            raise stopped
        if self.stuck:
            where = self._site.named(self._page.url)
            raise Bug(f"{where} did not load within {format_duration(self._options.step_timeout)}.")

    @property
    def place(self) -> str:
        return self._site.named(self._page.url)

    def text(self) -> str:
        """All that the page shows."""
        from playwright.sync_api import Error

        try:
            return self._page.locator(":root").inner_text()[:_LONGEST_TEXT]
        except Error:
            return ""

    def links(self) -> list[str]:
        """The paths of the site to which the page links."""
        from playwright.sync_api import Error

        try:
            urls = self._page.locator(":root").evaluate(_LINKS)
        except Error:
            return []
        return [path for url in urls if isinstance(url, str) and (path := self._site.path(url))]

    def give_cookies(self, jar: "httpx2.Cookies") -> None:
        jar.clear()
        for cookie in self.context.cookies():
            # Under the name that the jar would give it, so that a reply replaces it. It dots a bare host.
            domain = cookie["domain"] if "." in cookie["domain"] else f"{cookie['domain']}.local"
            jar.set(cookie["name"], cookie["value"], domain, cookie["path"])

    def take_cookies(self, jar: "httpx2.Cookies") -> None:
        ours = {(cookie["name"], cookie["value"]) for cookie in self.context.cookies()}
        theirs = {(cookie.name, cookie.value or "") for cookie in jar.jar}
        for name, _ in ours - theirs:
            self.context.clear_cookies(name=name)
        for name, value in theirs - ours:
            self.context.add_cookies([{"name": name, "value": value, "url": urljoin(self._site.base, "/")}])

    def evidence(self, tallest: int = _TALLEST) -> dict[str, bytes]:
        from playwright.sync_api import Error

        found = {"requests.txt": log} if (log := self.traffic.log) else {}
        with suppress(Error):
            if self.traffic.loops:  # a page that never stands still cannot be photographed
                self._page.route("**/*", lambda route: route.fulfill(status=204))
                self._page.wait_for_timeout(_QUIET_MS)
            found["page.png"] = self._screenshot([], tallest)
        return found

    def _do(self, step: Step) -> None:
        page = self._page
        match step:
            case Open():
                page.goto(self._site.url(step.open), wait_until="commit")
            case Click():
                self._control(step.click).click()
            case Fill():
                self._fill(step)
            case Choose():
                self._field(step.choose).select_option(label=step.option)
            case Press():
                page.keyboard.press(step.press)
            case See():
                self._found(step.see, page.get_by_text(step.see))
            case NeverSee():
                self._require_gone(step.never_see)
            case At():
                self._require_at(step.at)
            case LooksLike():
                ignored = [page.locator(selector) for selector in step.ignore]
                self._baselines.compare(step, self._screenshot(ignored))

    def _visible(self, words: str, usual: "Locator") -> "Locator":
        return (self._page.locator(words) if words.startswith(_SELECTOR) else usual).filter(visible=True)

    def _found(self, words: str, *choices: "Locator") -> "Locator":
        """The first choice that the page shows, once it shows any. The last covers the others."""
        from playwright.sync_api import TimeoutError

        visible = [self._visible(words, choice) for choice in choices]
        try:
            visible[-1].first.wait_for()
        except TimeoutError:
            raise Absent(f'{self._site.named(self._page.url)} does not show "{words}".') from None
        return next(filter(lambda choice: choice.count(), visible), visible[-1]).first

    def _control(self, words: str) -> "Locator":
        page = self._page
        exact, alike = (
            page.get_by_role("button", name=words, exact=whole)
            .or_(page.get_by_role("link", name=words, exact=whole))
            .or_(page.get_by_label(words, exact=whole))
            for whole in (True, False)
        )
        return self._found(words, exact, alike, alike.or_(page.get_by_text(words)))

    def _field(self, words: str) -> "Locator":
        page = self._page
        exact, alike = (
            page.get_by_label(words, exact=whole).or_(page.get_by_placeholder(words, exact=whole))
            for whole in (True, False)
        )
        return self._found(words, exact, alike)

    def _fill(self, step: Fill) -> None:
        if (text := self._options.secrets.get(step.secret) if step.secret else step.text) is None:
            raise ToolError(
                f'The secret "{step.secret}" has no value. List it in the setting `secrets` as '
                "{env: NAME}, and set that variable where the workers run."
            )
        field = self._field(step.fill)
        self._hidden += [field] if step.secret else []
        field.fill(text)

    def _require_gone(self, words: str) -> None:
        if self._visible(words, self._page.get_by_text(words)).count():
            raise Bug(f'{self._site.named(self._page.url)} shows "{words}".')

    def _require_at(self, path: str) -> None:
        def arrived() -> bool:
            url = self._page.url
            here = (self._site.path(url) or url) if "?" in path else self._site.named(url)
            return unquote(here).rstrip("/") == unquote(path).rstrip("/")

        deadline = time.monotonic() + self._options.step_timeout
        while not arrived():
            if time.monotonic() > deadline or self.traffic.loops:
                raise Bug(f"The browser is at {self._site.named(self._page.url)}, not {path}.")
            self._page.wait_for_timeout(_QUIET_MS)

    def _settle(self) -> bool:
        """Waits until nothing has been asked for in a moment, and says whether the page has loaded.

        Playwright's `networkidle` covers only a page's first load, and never comes on one that polls.
        """
        began, traffic, seen = time.monotonic(), self.traffic, None
        while not traffic.loops:
            drawing = any(request.resource_type not in ("fetch", "xhr") for request in traffic.under_way)
            loaded = self._is_loaded()
            idle = loaded and not traffic.under_way
            patience = _BUSY_FOR if loaded and not drawing else self._options.step_timeout
            if (idle and seen == traffic.requests) or time.monotonic() - began > patience:
                return loaded
            seen = traffic.requests if idle else None
            self._page.wait_for_timeout(_QUIET_MS if traffic.requests else _QUIET_MS / 3)
        return False

    def _is_loaded(self) -> bool:
        from playwright.sync_api import TimeoutError

        try:
            self._page.wait_for_load_state(timeout=_QUIET_MS)
        except TimeoutError:
            return False
        return True

    def _screenshot(self, ignored: list["Locator"], tallest: int = _TALLEST) -> bytes:
        width, _ = self._options.viewport
        return self._page.screenshot(
            full_page=True,
            clip={"x": 0, "y": 0, "width": width * 2, "height": tallest},
            animations="disabled",
            mask=[*ignored, *self._hidden],
        )
