"""A service that takes callbacks: `with Receiver(503) as service` answers 503 once, and then 200."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from standardwebhooks import Webhook


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.calls.append((self.path, dict(self.headers), body))
        self.send_response(next(self.server.statuses, 200))
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(HTTPServer):
    def __init__(self, *statuses):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.calls, self.statuses = [], iter(statuses)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def verified(self, secret):
        return [Webhook(secret).verify(body, headers) for _, headers, body in self.calls]

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
