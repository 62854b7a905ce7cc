"""The parts of Stripe that localstripe lacks: Checkout's guests, search, and refunds that wait."""

import json
import time

from tests.support.openapi_double import OpenApiDouble, serves

SEARCH, SESSIONS = "GET /v1/customers/search", "GET /v1/checkout/sessions"


class StripeDouble(OpenApiDouble):
    def __init__(self):
        super().__init__()
        self.customers, self.charges, self.sessions, self.refunds = [], [], [], []
        """Each newest first."""
        self.next_refund = {"status": "succeeded"}

    def pay(self, *, customer=None, checkout=None, billing=None):
        """Make a charge of 9.00 USD. Each argument is an address, and names the place where Stripe has it."""
        n = len(self.charges)
        charge = {"id": f"ch_{n}", "payment_intent": f"pi_{n}", "created": int(time.time()) - 9_000 + n}
        charge |= {
            "amount": 900,
            "amount_refunded": 0,
            "currency": "usd",
            "status": "succeeded",
            "captured": True,
        }
        charge |= {"customer": customer and f"cus_{n}", "billing_details": {"email": billing}}
        self.charges.insert(0, charge)
        if customer:
            self.customers.insert(0, {"id": f"cus_{n}", "email": customer})
        if checkout:
            intent = {"id": f"pi_{n}", "latest_charge": charge}
            self.sessions.insert(
                0, {"id": f"cs_{n}", "customer_details": {"email": checkout}, "payment_intent": intent}
            )
        return charge["id"]

    @serves("GET /v1/customers")
    def list_customers(self, request):
        return _page(request, [each for each in self.customers if each["email"] == request.query["email"]])

    @serves(SEARCH)
    def search_customers(self, request):
        words = json.loads(request.query["query"].removeprefix("email:")).lower()
        found = [each for each in self.customers if words in each["email"].lower()]
        return {"object": "search_result", "data": found, "has_more": False}

    @serves("GET /v1/charges")
    def list_charges(self, request):
        wanted = request.query.get("customer")
        return _page(request, [each for each in self.charges if wanted in (None, each["customer"])])

    @serves("GET /v1/charges/{id}")
    def read_charge(self, request):
        return next(each for each in self.charges if each["id"] == request.path["id"])

    @serves(SESSIONS)
    def list_sessions(self, request):
        email, intent = request.query.get("customer_details[email]"), request.query.get("payment_intent")
        found = [
            s
            for s in self.sessions
            if email == s["customer_details"]["email"] or intent == s["payment_intent"]["id"]
        ]
        if request.query.get("expand[0]") != "data.payment_intent.latest_charge":
            found = [each | {"payment_intent": each["payment_intent"]["id"]} for each in found]
        return _page(request, found)

    @serves("GET /v1/refunds")
    def list_refunds(self, request):
        return _page(request, [each for each in self.refunds if each["charge"] == request.query["charge"]])

    @serves("POST /v1/refunds")
    def refund(self, request):
        form = request.body
        made = {"id": f"re_{len(self.refunds)}", "charge": form["charge"], "amount": int(form["amount"])}
        self.refunds.insert(
            0, made | {"metadata": {"prao_key": form["metadata[prao_key]"]}} | self.next_refund
        )
        return self.refunds[0]


def _page(request, items):
    after = request.query.get("starting_after")
    start = [each["id"] for each in items].index(after) + 1 if after else 0
    end = start + int(request.query.get("limit", 10))
    return {
        "object": "list",
        "url": request.operation.split()[1],
        "data": items[start:end],
        "has_more": end < len(items),
    }
