"""Starting a Chromium that can reach one site and nothing else."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from prao import ToolError
from prao.kit import extra, shortened

from .sites import Site

if TYPE_CHECKING:
    from playwright.sync_api import Browser

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_INHERITED = ("PATH", "HOME", "LANG", "TZ", "TMPDIR", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "SYSTEMROOT")


@contextmanager
def chromium(site: Site, program: str | None) -> Iterator["Browser"]:
    with extra("browser"):
        from playwright.sync_api import Error, sync_playwright

    if program and not shutil.which(program):
        raise ToolError(f"The setting `chromium` names {program}, which is no program here. Mend it.")
    flags = [
        # Playwright's own routing sees neither redirects nor sockets. Every connection passes these rules.
        f"--host-resolver-rules=MAP {site.address} {site.address}, MAP * ~NOTFOUND",
        "--no-proxy-server",
        "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
        "--disable-quic",
        "--disable-gpu",
    ]
    with sync_playwright() as playwright:
        places = [program] if program else [*_NAMES, playwright.chromium.executable_path]
        if not (found := next(filter(None, map(shutil.which, places)), None)):
            raise ToolError(
                "There is no Chromium on PATH. Where the workers run, install one with "
                "`sudo apt-get install chromium` or `playwright install chromium`."
            )
        # The worker's secrets are in its environment, and the pages are code that nobody has reviewed yet.
        env: dict[str, str | float | bool] = {key: os.environ[key] for key in _INHERITED if key in os.environ}
        try:
            browser = playwright.chromium.launch(executable_path=found, args=flags, env=env)
        except Error as error:
            why = shortened(error.message.splitlines()[0], 200)
            raise ToolError(f"{found} did not start ({why}). Check that it runs on this machine.") from None
        with browser:
            yield browser
