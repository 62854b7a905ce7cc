"""A small web app on loopback, in which a test plants bugs: `shop.bugs = {"login loop"}`."""

import json
import threading
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qs

LOGIN_LOOP, BROKEN_API, PALE_BUTTON = "login loop", "broken API", "pale button"
PASSWORD = "correct horse"
_PAGE = """<!doctype html><title>Shop</title>
<style>body {{font: 18px sans-serif}} button {{background: {colour}; color: white; padding: 8px}}</style>
<nav><a href="/">Shop</a> <a href="/account">Account</a> <a href="/logout">Leave</a></nav>
{body}<p id="visits">Visit {visit}</p>"""
_FORM = """<h1>Sign in</h1><form method="post" action="/login">
<label>Email <input name="email"></label> <label>Password <input name="password" type="password"></label>
<button>Sign in</button></form>"""


class BuggyShop:
    def __init__(self):
        self.bugs, self.commit, self.paths, self._visits = set(), "none", [], count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.shop = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, session, form):
        """The status, the headers and the body."""
        self.paths.append(path)
        # The loop: the login page knows the session, and the middleware no longer does.
        admitted = session and LOGIN_LOOP not in self.bugs
        match path:
            case "/":
                return self._page("<h1>Kitchen things</h1><button>Buy a kettle</button>")
            case "/login" if form.get("password") == [PASSWORD]:
                return 303, {"Location": "/account", "Set-Cookie": "session=ann; HttpOnly"}, ""
            case "/login":
                return (302, {"Location": "/account"}, "") if session else self._page(_FORM)
            case "/account":
                return self._page("<h1>Your orders</h1>") if admitted else (302, {"Location": "/login"}, "")
            case "/api/me":
                return _json({"name": session}) if session else (401, {}, "")
            case "/api/products":
                return _json([{"name": "Kettle", "cents": None if BROKEN_API in self.bugs else 3900}])
            case "/version":
                return _json({"commit": self.commit})
        return 404, {}, "No such page."

    def _page(self, body):
        colour = "#e8e8e8" if PALE_BUTTON in self.bugs else "#1c5d99"
        page = _PAGE.format(body=body, colour=colour, visit=next(self._visits))
        return 200, {"Content-Type": "text/html"}, page


def _json(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        session = SimpleCookie(self.headers.get("Cookie", "")).get("session")
        form = parse_qs(self.rfile.read(int(self.headers.get("Content-Length", 0))).decode())
        status, headers, body = self.server.shop.answer(self.path, session and session.value, form)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body.encode())}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass
