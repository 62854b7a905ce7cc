"""The one site that checks may reach: that of the settings, or a job's own pages, served for the while."""

import mimetypes
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import unquote, urlsplit

from prao import ToolContext, ToolError
from prao.addresses import web_url

from .options import Options

_PORTS = {"http": 80, "https": 443}
_FRONT_PAGE = "index.html"


@dataclass(frozen=True)
class Site:
    base: str
    """With no slash at its end."""

    @classmethod
    def configured(cls, options: Options, pull_request: int | None) -> "Site":
        preview = pull_request and (options.preview_url or "").replace("{number}", str(pull_request))
        if not (given := preview or options.base_url):
            raise ToolError(
                "There is no app to check. Set `base_url` to a test deployment of it, "
                f"or attach a static site's files, {_FRONT_PAGE} among them."
            )
        if (url := web_url(given)).query:
            raise ToolError("The app's URL in the settings has a query. Take out the ? and what follows it.")
        return cls(str(url).rstrip("/"))

    @property
    def address(self) -> str:
        return _address(self.base)

    def url(self, path: str) -> str:
        return self.base + path

    def holds(self, url: str) -> bool:
        try:
            return urlsplit(url).scheme in _PORTS and _address(url) == self.address
        except ValueError:
            return False

    def path(self, url: str) -> str | None:
        """What a step would call this URL, if it lies below the base."""
        if not self.holds(url):
            return None
        parts, prefix = urlsplit(url), urlsplit(self.base).path
        if not f"{parts.path}/".startswith(f"{prefix}/"):
            return None
        return (parts.path.removeprefix(prefix) or "/") + (f"?{parts.query}" if parts.query else "")

    def named(self, url: str) -> str:
        """For a report, and so without the query, where tokens travel."""
        return (self.path(url) or url).partition("?")[0].partition("#")[0]


def _address(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    return f"{f'[{host}]' if ':' in host else host}:{parts.port or _PORTS[parts.scheme]}"


def attached_pages(ctx: ToolContext) -> list[str]:
    """The job's files, if they are a static site."""
    files = ctx.signal.data.get("files")
    return files if isinstance(files, list) and _FRONT_PAGE in files else []


def site_for(ctx: ToolContext, options: Options, pull: str | None) -> AbstractContextManager[Site]:
    """The job's own pages, or else the app: for a `pull` request, its preview."""
    if pages := attached_pages(ctx):
        return serving({name: ctx.read_file(name) for name in pages})
    return nullcontext(Site.configured(options, int(pull.partition("#")[2]) if pull else None))


@contextmanager
def serving(files: Mapping[str, bytes]) -> Iterator[Site]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            # A job's files have no folders, so the last part of a path is all that can name one.
            name = unquote(urlsplit(self.path).path).rpartition("/")[2] or _FRONT_PAGE
            if name not in files:
                self.send_error(404)
                return
            self.send_response(200)
            self.send_header("Content-Type", mimetypes.guess_type(name)[0] or "application/octet-stream")
            self.send_header("Content-Length", str(len(files[name])))
            self.end_headers()
            self.wfile.write(files[name])

        def log_message(self, format: str, *args: Any) -> None:
            """A worker's log is no place for each request."""

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield Site(f"http://127.0.0.1:{server.server_port}")
        finally:
            server.shutdown()
