"""Orders and refunds, from a file or from Stripe."""

from prao.toolkit.orders.requests import read_request
from prao.toolkit.orders.tools import find_orders, get_order, refund_order

__all__ = ["find_orders", "get_order", "read_request", "refund_order"]
