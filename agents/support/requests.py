"""What a customer wants, as far as a rule can tell."""

import re
from typing import Any

from prao import ToolContext, tool

_COURTESY = r"\b(hi|hello|hey|please|kindly|thanks|thank you)\b"
_THE_ORDER = r"(it|this|(my |the |this )?order( ORDER)?|ORDER)"
# The whole message must fit. Any other word could be a condition, a denial or a part of the order.
_PLAIN = {
    "refund": rf"((can|could) (you|i (get|have)) |i (want|need|would like|d like) )?"
    rf"(a (full )?)?(refund|my money back)( (for |of |on )?{_THE_ORDER})?( in full)?",
    "status": rf"(where (is|s)|(what (is|s) the )?status of) {_THE_ORDER}",
}


@tool(effect="read", kind="analysis")
def read_request(ctx: ToolContext) -> dict[str, Any]:
    """The `order_id` and `amount` in the job's data, and what is wanted: `refund`, `status` or `unclear`."""
    messages = [ctx.signal, *ctx.signal.messages]
    data = {name: value for message in messages for name, value in message.data.items()}
    order_id, latest = str(data.get("order_id", "")), messages[-1]
    # After a second message, what the first asked for may no longer hold.
    told = _plainly_asked(latest.text, order_id) if len(messages) == 1 else None
    return {
        "order_id": order_id,
        "amount": data.get("amount"),
        "wants": latest.data.get("request") or told or "unclear",
    }


def _plainly_asked(text: str, order_id: str) -> str | None:
    said = _words(re.sub(_COURTESY, " ", text.casefold()))
    patterns = {wants: form.replace("ORDER", _words(order_id)) for wants, form in _PLAIN.items()}
    return next((wants for wants, pattern in patterns.items() if re.fullmatch(pattern, said)), None)


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
