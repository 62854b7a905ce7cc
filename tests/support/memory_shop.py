"""A shop whose model looks an order up and refunds it if it is paid."""

import re

from prao.testing import Call, Finish

AGENT = """\
name: shop
instructions: Refund paid orders.
tools: [get_order, {{name: refund, needs_approval: args.cents > 50000}}, remember, recall, learn_procedure]
memory: {memory}
{more}
"""
TOOLS = '''\
from prao import ToolError, tool


@tool(effect="read", trusted=True)
def get_order(order_id: str) -> dict:
    """Look an order up."""
    if not order_id.isdigit():
        raise ToolError("Order ids hold only digits: drop the prefix.")
    return {"status": "shipped" if int(order_id) % 10 == 9 else "paid", "cents": int(order_id) * 7}


@tool(effect="irreversible", targets=["order_id"])
def refund(order_id: str, cents: int) -> dict:
    """Refund a paid order."""
    return {"refunded": cents}
'''


def write_shop(folder, memory="true", more=""):
    shop = folder / "agents" / "shop"
    shop.mkdir(parents=True, exist_ok=True)
    (shop / "agent.yaml").write_text(AGENT.format(memory=memory, more=more))
    (shop / "tools.py").write_text(TOOLS)
    return shop


def job(number):
    return {
        "text": f"Please refund order {number}.",
        "data": {"order_id": str(number)},
        "subject": f"c{number}",
    }


def clerk(prompt):
    """Goes only by the prompt. Each customer is a subject, so no other's order is in it."""
    if prompt.answer_schema:
        return '{"procedures": [], "facts": []}'
    order = re.search(r"refund order (\d+)", prompt.user)[1]
    if refunded := re.search(r'"refunded":(\d+)', prompt.user):
        return Finish(f"Refunded {refunded[1]} cents for order {order}.")
    if '"status":"shipped"' in prompt.user:
        return Finish(f"Order {order} has shipped, so it cannot be refunded.")
    if cents := re.search(r'"status":"paid","cents":(\d+)', prompt.user):
        return Call("refund", order_id=order, cents=int(cents[1]))
    return Call("get_order", order_id=order)
