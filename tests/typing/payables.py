"""A user's module.

Each ignored error is one that the type checkers must find, or they complain of the comment.
"""
# pyright: reportUnnecessaryTypeIgnoreComment=true

from decimal import Decimal
from typing import Any, assert_type

from pydantic import BaseModel

from prao import Agent, AsyncClient, Client, Flow, ToolContext, tool


class Invoice(BaseModel):
    order_number: str
    total: Decimal


class Order(BaseModel):
    iban: str
    total: Decimal


class Payment(BaseModel):
    id: str


class Reason(BaseModel):
    text: str


class Receipt(BaseModel):
    paid: bool
    reference: str | None = None


@tool(effect="read")
def find_order(number: str) -> Order:
    raise NotImplementedError


@tool(effect="read")
async def search_mail(ctx: ToolContext, words: str) -> list[str]:
    raise NotImplementedError


payables = Agent("payables", input=Invoice, output=Receipt, tools=[find_order, search_mail], memory=False)


@payables.tool(
    effect="irreversible", targets=["iban"], needs_approval=lambda amount: amount > 1000, approvers=2
)
def pay(iban: str, amount: Decimal) -> Payment:
    """Pay a supplier. Cannot be undone."""
    raise NotImplementedError


@payables.playbook
async def handle(run: Flow, invoice: Invoice) -> Receipt:
    order = await run.call(find_order, invoice.order_number)
    if order.total != invoice.total:
        reason = await run.solve(
            "Find out why the totals differ.", tools=[search_mail, find_order], output=Reason
        )
        if not await run.ask(f"Pay although {reason.text}?", bool):
            return Receipt(paid=False)
    payment = await run.call(pay, order.iban, invoice.total)
    return Receipt(paid=True, reference=payment.id)


async def more(run: Flow, client: Client, later: AsyncClient, invoice: Invoice) -> None:
    both = await run.gather(run.call(find_order, "7"), run.call(search_mail, words="freight"))
    assert_type(both, tuple[Order, list[str]])
    assert_type(await run.delegate(payables, data=invoice), Receipt)
    assert_type(client.submit(payables, data=invoice).output, Receipt)
    assert_type(client.wait(client.submit(payables, data=invoice).id).output, Receipt)
    assert_type((await later.submit(payables, data=invoice)).output, Receipt)
    assert_type(client.submit("payables").output, Any)
    await run.call(find_order, 7)  # type: ignore
    await run.call(pay, "DE1")  # type: ignore
    await run.call(search_mail, word="freight")  # type: ignore
