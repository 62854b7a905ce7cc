import os

from celery import shared_task, signature

from books.models import Posting


@shared_task
def receive_invoice(invoice):
    """The agent's run is one link of an ordinary chain.

    Its key makes a second copy of the invoice harmless.
    """
    job = {"agent": "payables", "data": invoice, "key": invoice["number"]}
    agent = signature("prao.submit", kwargs=job, queue=os.environ.get("PRAO_NAMESPACE", "prao"))
    (agent | post_to_ledger.s(invoice["number"])).delay()


@shared_task
def post_to_ledger(receipt, invoice):
    Posting.objects.update_or_create(invoice=invoice, defaults={"reference": receipt["reference"] or ""})
