"""localstripe, on loopback. It ignores idempotency keys, so a repeated refund would show."""

import subprocess
import sys
from contextlib import contextmanager

import httpx2

from tests.support.waiting import free_port

KEY, RATE_LIMITED_KEY = "sk_test_local", "sk_test_limited"
_CARD = {"card[number]": "4242" * 4, "card[exp_month]": 12, "card[exp_year]": 2099, "card[cvc]": "123"}
# Its own launcher listens on every interface, and keeps its state in one file that all copies share.
_SERVE = """
import sys
from aiohttp import web
from localstripe import resources, server

@web.middleware
async def limit(request, handler):
    if request.headers["Authorization"].endswith("limited"):
        return web.json_response({"error": {}}, status=429, headers={"Retry-After": "7"})
    return await handler(request)

server.app.middlewares.insert(0, limit)
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""


class LocalStripe:
    def __init__(self, http):
        self._http, self.url = http, str(http.base_url)

    def charge(self, email, units, currency="usd"):
        paid = {"customer": self._customer(email), "amount": units, "currency": currency}
        return self._post("charges", paid)

    def payment_intent(self, email, units):
        card = self._post("payment_methods", {"type": "card"} | _CARD)
        paid = {"customer": self._customer(email), "amount": units, "currency": "usd"}
        return self._post("payment_intents", paid | {"payment_method": card, "confirm": "true"})

    def refunded(self, payment):
        kind = "payment_intent" if payment.startswith("pi_") else "charge"
        listed = self._http.get("/v1/refunds", params={kind: payment}).raise_for_status()
        return [refund["amount"] for refund in listed.json()["data"]]

    def _customer(self, email):
        return self._post("customers", {"email": email, "source": self._post("tokens", _CARD)})

    def _post(self, kind, form):
        return self._http.post(f"/v1/{kind}", data=form).raise_for_status().json()["id"]


@contextmanager
def local_stripe():
    port = free_port()
    command = [sys.executable, "-u", "-c", _SERVE, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "Running on" in server.stdout.readline()
            with httpx2.Client(base_url=f"http://127.0.0.1:{port}", auth=(KEY, ""), trust_env=False) as http:
                yield LocalStripe(http)
        finally:
            server.kill()
