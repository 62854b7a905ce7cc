"""examples/payables, as its README runs it."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from celery import Celery

from prao import InvalidInput
from tests.support.model_server import ModelServer, call
from tests.support.needs import ROOT
from tests.support.waiting import until


def test_an_invoice_is_matched_approved_paid_and_posted(fragile_fleet):
    fleet, client = fragile_fleet, fragile_fleet.client
    shutil.copytree(ROOT / "examples/payables/books", fleet.folder / "books")
    fleet.env |= {
        "PRAO_IMPORTS": "books.agents",
        "DJANGO_SETTINGS_MODULE": "books.settings",
        "C_FORCE_ROOT": "1",
    }
    for command in ("migrate --run-syncdb", "loaddata orders"):
        subprocess.run(
            [sys.executable, "-m", "django", *command.split()],
            cwd=fleet.folder,
            env=os.environ | fleet.env,
            check=True,
        )

    def rows(query):
        with closing(sqlite3.connect(fleet.folder / "books.sqlite3")) as database:
            return database.execute(query).fetchall()

    with ModelServer() as model, Celery(broker=fleet.settings.redis_url, set_as_current=False) as app:
        model.script(call("search_mail", words="PO-2"), call("finish", output={"text": "express freight"}))
        fleet.start(
            command=[
                sys.executable,
                "-m",
                "celery",
                "-A",
                "books",
                "worker",
                "-P",
                "solo",
                "--without-mingle",
            ],
            wait=False,
        )
        fleet.start(PRAO_MODEL="openai:mine", PRAO_MODEL_URL=model.url)
        for number, total in ((1, "480.00"), (1, "480.00"), (2, "2520.00")):
            invoice = {"number": f"INV-{number}", "order_number": f"PO-{number}", "total": total}
            app.send_task("books.tasks.receive_invoice", [invoice])
        question = until(lambda: next(client.escalations(), None), timeout=120)

    assert question.question == "Pay 2520.00 although the order was for 2400.00 (express freight)?"
    assert "adds 120.00" in json.dumps(client.get(question.run_id).model_dump(mode="json")["calls"])
    client.resolve(question.id, "answer", value=True)
    approval = client.wait(question.run_id, 60).escalation_id
    with pytest.raises(InvalidInput, match="amount"):
        client.resolve(approval, "approve", by="ann", args={"amount": "a lot"})
    for name in ("ann", "bob"):
        client.resolve(approval, "approve", by=name)
    until(lambda: len(rows("select * from books_posting")) == 2)
    assert rows("select amount, approved_by from books_transfer order by amount") == [
        (480, ""),
        (2520, "ann, bob"),
    ]
    assert all(reference.startswith("T-") for (reference,) in rows("select reference from books_posting"))
