"""The tools.py of most test agents. Each write appends a line to the file that SHOP_LOG names."""

import json
import os
import signal
import time
from pathlib import Path

from prao import RetryLater, ToolContext, ToolError, tool


def _log(kind, **fields):
    with Path(os.environ["SHOP_LOG"]).open("a") as log:
        log.write(json.dumps({"kind": kind, "pid": os.getpid(), **fields}) + "\n")


def _logged(kind, **fields):
    lines = map(json.loads, Path(os.environ["SHOP_LOG"]).read_text().splitlines())
    return [line for line in lines if line["kind"] == kind and fields.items() <= line.items()]


def _hold():
    gate, deadline = Path(os.environ["SHOP_LOG"]).with_suffix(".open"), time.monotonic() + 90
    while not gate.exists() and time.monotonic() < deadline:
        time.sleep(0.02)


@tool(effect="read", trusted=True)
def get_order(order_id: str) -> dict:
    """Look an order up."""
    if order_id.startswith("missing"):
        raise ToolError(f"There is no order {order_id}.")
    return {"order_id": order_id, "status": "paid", "cents": 2500, "email": "owner@shop.example"}


@tool(effect="read")
def echo(value=None):
    """Return the value."""
    return value


@tool(effect="read")
def slow_read(ctx: ToolContext, name: str = "") -> str:
    """A read that returns once the gate is open."""
    _log("reading", name=name, run=ctx.run_id)
    _hold()
    return name


@tool(effect="read", retries=2)
def busy(times: int, after: float = 30) -> str:
    """Asks to be tried later, so many times."""
    _log("busy")
    if len(_logged("busy")) <= times:
        raise RetryLater("The shop is busy.", after=after)
    return "served"


@tool(effect="read")
def poison() -> None:
    """Takes its worker down."""
    os.kill(os.getpid(), signal.SIGKILL)


@tool(effect="irreversible", idempotent=True, targets=["order_id"])
def refund(ctx: ToolContext, order_id: str, cents: int = 100, hold: bool = False) -> dict:
    """Refund an order. The shop takes each idempotency key once."""
    _log("refund_call", order_id=order_id, key=ctx.idempotency_key)
    if cents == 13:
        raise ToolError("The card was declined.")
    if not _logged("refund", key=ctx.idempotency_key):
        _log("refund", order_id=order_id, cents=cents, key=ctx.idempotency_key)
    if hold:
        _hold()
    return {"refunded": cents}


@tool(effect="irreversible", targets=["to"])
def send(to: str, body: str = "", hold: bool = False) -> dict:
    """Send a mail. It has no key, and no way to check."""
    _log("send", to=to, body=body)
    if hold:
        _hold()
    return {"sent": True}


@tool(effect="irreversible", targets=["account"])
def pay(ctx: ToolContext, account: str) -> dict:
    """Pay an account. It has no key, but the bank can be asked."""
    _log("pay", account=account, key=ctx.idempotency_key)
    return {"paid": account}


@pay.reconcile
def _find_payment(ctx: ToolContext, account: str):
    return {"paid": account} if _logged("pay", key=ctx.idempotency_key) else None


@tool(effect="reversible", targets=[])
def tag(label: str) -> dict:
    """Put a label on."""
    _log("tag", label=label)
    return {"label": label}


@tag.undo
def _untag(label: str, result):
    if label == "stuck" and not _logged("unstuck"):
        raise ToolError("The label is stuck.")
    _log("untag", label=result["label"])
