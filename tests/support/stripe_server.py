"""localstripe, on loopback. It ignores idempotency keys, so a repeated refund would show."""

import subprocess
import sys
from contextlib import contextmanager

import httpx

from tests.support.waiting import free_port

KEY = "sk_test_local"
# Its own launcher listens on every interface, and keeps its state in one file that all copies share.
_SERVE = """
import sys
from aiohttp import web
from localstripe import resources, server
resources.Store.dump_to_disk = lambda self: None
web.run_app(server.app, host="127.0.0.1", port=int(sys.argv[1]))
"""


class LocalStripe:
    def __init__(self, http):
        self._http, self.url = http, str(http.base_url)

    def charge(self, email, units, currency="usd"):
        card = {"number": "4242424242424242", "exp_month": 12, "exp_year": 2099, "cvc": "123"}
        token = self._post("tokens", {f"card[{name}]": value for name, value in card.items()})
        customer = self._post("customers", {"email": email, "source": token})
        return self._post("charges", {"customer": customer, "amount": units, "currency": currency})

    def refunded(self, charge):
        listed = self._http.get("/v1/refunds", params={"charge": charge}).raise_for_status()
        return [refund["amount"] for refund in listed.json()["data"]]

    def _post(self, kind, form):
        return self._http.post(f"/v1/{kind}", data=form).raise_for_status().json()["id"]


@contextmanager
def local_stripe():
    port = free_port()
    command = [sys.executable, "-u", "-c", _SERVE, str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert "Running on" in server.stdout.readline()
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", auth=(KEY, ""), trust_env=False) as http:
                yield LocalStripe(http)
        finally:
            server.kill()
