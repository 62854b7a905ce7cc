"""A Decimal in a result is still one after each place that the result is stored in."""

import pytest

TOOLS = """
from decimal import Decimal
from pydantic import BaseModel
from prao import tool

class Line(BaseModel):
    price: Decimal

def order(padding):
    lines = [Line(price=Decimal("0.10")), Line(price=Decimal("60.00"))]
    return {"code": "020", "total": Decimal("60.10"), "lines": lines, "note": "x" * padding}

@tool(OPTIONS)
def get(padding: int):
    return order(padding)

@tool(effect="read")
def echo(amount: Decimal):
    return amount
"""
AGENT = """
tools: [get, echo]
playbook:
  steps:
    - {id: order, tool: get, args: {padding: "${signal.data.padding}"}, expect: result.total > 50.0}
    - id: dear
      for_each: steps.order.result.lines
      when: item.price > 1.0
      tool: echo
      args: {amount: "${item.price}"}
    - tool: echo
      when: >-
        steps.order.result.total > 50.0 && steps.order.result.code == '020' && steps.dear.result[1] > 59.5
        && calls.exists(c, c.tool == 'get' && c.result.total > 50.0)
      args: {amount: "${steps.order.result.total}"}
"""


@pytest.mark.parametrize(
    ("options", "padding", "crash"),
    [
        ("effect='read', cache=True", 0, None),
        ("effect='read', subprocess=True", 1_000, None),
        ("effect='reversible'", 1_000, "act.after_result"),
    ],
)
def test_a_decimal_is_compared_and_keeps_its_digits(harness, monkeypatch, options, padding, crash):
    monkeypatch.setenv("SOME_API_KEY", "a-secret-to-be-masked")
    h = harness(AGENT, code=TOOLS.replace("OPTIONS", options))
    if crash:
        h.crash_at(crash)
    for _ in range(2):
        run = h.wait(h.submit("shop", data={"padding": padding}).id)
        assert run.status == "succeeded"
        assert run.calls[0].result["total"] == "60.10"
        assert [call.result for call in run.calls[1:]] == ["60.00", "60.10"]
