"""An outside package with a plug-in of each kind. It imports only prao's public names."""

import hmac
from importlib.metadata import entry_points
from pathlib import Path

from pydantic import BaseModel

from prao import InvalidInput
from prao.plugins import Delivery, Notifier, SignedWebhookSource, WebhookSource
from prao.stores import EpisodeStore, FactStore

SECRET = b"shop-secret"
pages, updates, failures = [], [], []


class Pager(Notifier):
    requires = ("pager_key",)

    def send(self, notice):
        pages.append(notice)
        if failures:
            raise failures.pop(0)
        return {"page": len(pages), "email": "duty@example.com", "via": notice.settings["pager_key"]}

    def update(self, notice, receipt):
        updates.append((notice.text, receipt["page"]))


class Paid(BaseModel):
    id: str
    order: str


class Shop(SignedWebhookSource):
    """Becomes `shop.paid`."""

    model = Paid
    headers = ("X-Shop-Signature",)

    def is_signed(self, request):
        expected = hmac.new(SECRET, request.body, "sha256").hexdigest()
        return hmac.compare_digest(expected.encode(), request.headers.get("x-shop-signature", "").encode())

    def read(self, request):
        paid = request.payload()
        order = paid["order"]
        return Delivery.of("shop.paid", "shop", paid, key=paid["id"], subject=order, vouched=[order])


class Depot(WebhookSource):
    def read(self, request):
        if not request.body.isalnum():
            raise InvalidInput("Send a parcel's number.")
        parcel = request.body.decode()
        return Delivery.of("depot.scanned", "depot", {}, key=parcel, subject=parcel)


def open_episodes(settings, collection) -> EpisodeStore:
    """Like the next, it borrows the embedded engine, and keeps its files where the URL says."""
    embedded = entry_points(group="prao.episode_stores")["embedded"].load()
    return embedded(_moved(settings, settings.qdrant_url), collection)


def open_facts(settings) -> FactStore:
    return entry_points(group="prao.fact_stores")["embedded"].load()(_moved(settings, settings.neo4j_url))


def _moved(settings, url):
    return settings.model_copy(update={"home": Path(url.removeprefix("acme://"))})
