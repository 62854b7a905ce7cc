"""Small services on loopback that call one another, and show Prometheus what a request costs."""

import random
import threading
from collections import deque
from contextlib import suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import median


class Service:
    """A request costs its `own_ms` and what its dependency answers.

    The cost is counted and never slept, so that a busy machine plants no faults of its own.
    """

    def __init__(self, name, own_ms, dependency=None):
        self.own_ms, self._dependency = own_ms, dependency
        self._random, self._latest = random.Random(name), deque(maxlen=5 if dependency else 1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.socket.listen(128)  # a full backlog would hold a caller for a second
        self._server.service = self
        self.address = f"127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def work(self):
        cost = self.own_ms * self._random.uniform(0.97, 1.03)
        if self._dependency:
            connection = HTTPConnection(self._dependency.address)
            connection.request("GET", "/work")
            cost += float(connection.getresponse().read())
            connection.close()
        return cost

    def metrics(self):
        self._latest.append(self.work())
        return f"# TYPE request_ms gauge\nrequest_ms {median(self._latest)}\n"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        service = self.server.service
        with suppress(ConnectionError):  # a scrape that timed out, or a dependency that has been stopped
            body = service.metrics() if self.path == "/metrics" else str(service.work())
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(body.encode())

    def log_message(self, *_):
        pass
