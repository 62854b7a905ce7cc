"""A ticket that names its order: say where the order is, or refund it. Anything else goes to the model."""

from typing import Any

from prao import CallDenied, Draft, Flow, ToolError

Json = dict[str, Any]


async def handle(run: Flow) -> Json:
    request = await run.call("read_request")
    order = await run.call("get_order", order_id=request["order_id"])
    order_id, wants = order["order_id"], request["wants"]
    if wants == "unclear":
        wants = await run.judge(
            f"What does the customer now want for order {order_id}? Answer refund only if they want their "
            "money back for all of it, status if they ask where it is, and otherwise other.",
            {"said": [each.text for each in (run.signal, *run.signal.messages)], "order": order},
            choices=["refund", "status", "other"],
        )
    if wants == "other":
        raise ToolError(
            f"The customer wants something other than order {order_id}'s status or a full refund."
        )

    answer = {"reply": f"{_status(order)} {order['policy']}", "refund": "none"}
    if wants == "refund" and "question" in order:
        # A column of the file that was ignored may be one that the policy needs.
        await run.escalate(f"Order {order_id} was not refunded. {order['question']}")
    if wants == "refund" and order["refundable"] > 0:
        answer = await _refund(run, order, request["amount"] or order["refundable"])
    await run.decide("order_id", order_id, overrule=True)
    return answer | {"columns": order.get("columns", []), "notes": order.get("notes", [])}


async def _refund(run: Flow, order: Json, amount: float) -> Json:
    try:
        receipt = await run.call("refund_order", order_id=order["order_id"], amount=amount)
    except CallDenied:
        sorry = "We are sorry, but we cannot make the refund that you asked for."
        return {"reply": f"{_status(order)} {sorry}", "refund": "none"}
    if isinstance(receipt, Draft):
        draft = "The refund is a draft: no money has been sent yet."
        return {"reply": f"{_status(order)} {order['policy']} {draft}", "refund": "drafted"}
    if receipt is None:  # after a crash, a person has said only that it was made
        return {"reply": f"Your refund for order {order['order_id']} is booked.", "refund": "recorded"}
    return {"reply": receipt["message"], "refund": receipt["state"]}


def _status(order: Json) -> str:
    return f"Order {order['order_id']} is {order['status']}."
