"""A web site on loopback, whose pages a test sets and whose requests it reads."""

import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    """With an ETag or Last-Modified among them, a matching conditional request gets 304."""
    trickle: bool = False
    """Sends a space now and then, and never ends."""


class WebSite:
    """`site.pages[path]` is HTML or an Answer. `site.requests` holds (path, headers, status)."""

    def __init__(self, tls=None):
        self.pages, self.requests, self.closing = {}, [], threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site, self._scheme = self, "https" if tls else "http"
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def url(self, path="/", host="127.0.0.1"):
        return f"{self._scheme}://{host}:{self._server.server_port}{path}"

    @property
    def paths(self):
        return [path for path, _, _ in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server.site
        answer = site.pages.get(self.path, Answer(status=404))
        answer = answer if isinstance(answer, Answer) else Answer(answer)
        conditions = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
        if any(self.headers.get(asked, "") == answer.headers.get(own) for own, asked in conditions.items()):
            answer = Answer(status=304)
        site.requests.append((self.path, self.headers, answer.status))
        self.send_response(answer.status)
        for name, value in ({"Content-Type": "text/html"} | answer.headers).items():
            self.send_header(name, value)
        try:
            self.end_headers()
            self.wfile.write(answer.body.encode() if isinstance(answer.body, str) else answer.body)
            while answer.trickle and not site.closing.wait(0.02):
                self.wfile.write(b" ")
        except OSError:  # the client has had enough
            pass

    def log_message(self, *_):
        pass
