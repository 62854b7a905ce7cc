"""Match an invoice with its order, have it approved, and pay it."""

from decimal import Decimal

from pydantic import BaseModel

from books.models import Mail, PurchaseOrder, Transfer
from prao import Agent, CallDenied, Flow, NothingFound, ToolContext


class Invoice(BaseModel):
    number: str
    order_number: str
    total: Decimal


class Order(BaseModel):
    iban: str
    total: Decimal


class Reason(BaseModel):
    text: str


class Payment(BaseModel):
    id: str


class Receipt(BaseModel):
    paid: bool
    reference: str | None = None


payables = Agent("payables", description=__doc__, input=Invoice, output=Receipt, memory=False)


# Only our own staff write orders, so the account on one may be paid.
@payables.tool(effect="read", trusted=True)
def find_order(number: str) -> Order:
    """Look a purchase order up."""
    order = PurchaseOrder.objects.filter(number=number).first()
    if order is None:
        raise NothingFound(f"There is no order {number}.")
    return Order(iban=order.iban, total=order.total)


@payables.tool(effect="read")
def search_mail(words: str) -> list[str]:
    """Find mail from suppliers that holds these words, such as an order's number."""
    return [mail.body for mail in Mail.objects.filter(body__icontains=words)[:10]]


@payables.tool(
    effect="irreversible",
    idempotent=True,
    targets=["iban"],
    needs_approval=lambda amount: amount > 1000,
    approvers=2,
)
def pay(ctx: ToolContext, iban: str, amount: Decimal) -> Payment:
    """Pay a supplier. Cannot be undone."""
    details = {"iban": iban, "amount": amount, "approved_by": ", ".join(ctx.approvers)}
    transfer, _ = Transfer.objects.get_or_create(key=ctx.idempotency_key, defaults=details)
    return Payment(id=f"T-{transfer.pk}")


@payables.playbook(on_divergence="escalate")
async def handle(run: Flow, invoice: Invoice) -> Receipt:
    order = await run.call(find_order, invoice.order_number)
    if order.total != invoice.total:
        why = f"the order was for {order.total}"
        if run.has_model:
            reason = await run.solve("Find out why the totals differ.", tools=[search_mail], output=Reason)
            why += f" ({reason.text})"
        if not await run.ask(f"Pay {invoice.total} although {why}?", bool):
            return Receipt(paid=False)
    try:
        payment = await run.call(pay, order.iban, invoice.total)
    except CallDenied:
        return Receipt(paid=False)
    return Receipt(paid=True, reference=payment.id)
