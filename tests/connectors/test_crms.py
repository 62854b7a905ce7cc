"""One suite for the local CRM and for HubSpot, through its SDK against a double; and the import of files."""

from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from prao import RetryLater, ToolContext, ToolError
from prao.connectors.crm import Contact
from prao.connectors.crm.files import contacts_in, pipeline_in
from prao.connectors.crm.hubspot import HubSpot
from prao.connectors.crm.local import LocalCrm
from prao.run.signals import Signal
from tests.support.hubspot_double import HubSpotDouble
from tests.support.openapi_double import HANG_UP, Reply

ANN = "ann+sales@acme.example"


@pytest.fixture
def double():
    with HubSpotDouble() as made:
        yield made


@pytest.fixture(params=["local", "hubspot"])
def crm(request, tmp_path, double):
    return LocalCrm(tmp_path) if request.param == "local" else HubSpot(double.settings)


def job_with(content):
    stored = {"file.csv": content if isinstance(content, bytes) else content.encode()}
    unused = {"run_id": "r", "agent": "a", "tenant": None, "idempotency_key": "k", "memory": None}
    return ToolContext(
        **unused, signal=Signal(), deadline=datetime.now(UTC), settings={}, stored_files=lambda: stored
    )


def test_saving_sets_progress_and_only_fills_blanks(crm):
    assert crm.contact(ANN) is None
    crm.save(Contact(email=ANN, name="Ann Lee", status="contacted"))
    crm.save(Contact(email=ANN, name="annie", title="COO", campaign="spring", status="interested"))

    assert crm.contact(ANN) == Contact(
        email=ANN, name="Ann Lee", title="COO", campaign="spring", status="interested"
    )


def test_leads_are_all_of_one_campaign(crm):
    leads = [f"p{number}@acme.example" for number in range(5)]
    for email in leads:
        crm.save(Contact(email=email, campaign="spring"))
    crm.save(Contact(email=ANN, campaign="autumn"))

    assert sorted(crm.leads("spring")) == leads


def test_a_note_is_logged_once_for_its_key_and_reads_as_it_was_written(crm):
    crm.save(Contact(email=ANN))
    for kind, key in ("note", "k1"), ("note", "k1"), ("task", "k1"):
        crm.log(ANN, kind, f"A {kind}\n<b>R&D</b>", key)

    assert crm.activities(ANN, "note") == ["A note\n<b>R&D</b>"]
    assert crm.activities(ANN, "task") == ["A task\n<b>R&D</b>"]


def test_a_hubspot_note_whose_answer_was_lost_is_not_made_twice(double):
    crm = HubSpot(double.settings)
    crm.save(Contact(email=ANN))
    double.fail("POST /crm/v3/objects/{kind}", HANG_UP, landed=True)
    with pytest.raises(RetryLater):
        crm.log(ANN, "note", "<script>", "k")
    crm.log(ANN, "note", "<script>", "k")

    (note,) = double.records["notes"].values()
    assert note["hs_note_body"].startswith("&lt;script&gt;")


@pytest.mark.parametrize(
    ("reply", "error", "advice"),
    [
        (Reply(401, {}), ToolError, "Set hubspot_token"),
        (Reply(403, {"message": "crm.objects.contacts.read"}), ToolError, "scope.*contacts.read"),
        (Reply(429, {}, {"Retry-After": 7}), RetryLater, "rate limit"),
        (Reply(502, b"Bad gateway"), RetryLater, "status.hubspot.com"),
    ],
)
def test_hubspot_errors_say_what_to_do(double, reply, error, advice):
    double.fail("GET /crm/v3/objects/{kind}/{id}", reply)
    with pytest.raises(error, match=advice):
        HubSpot(double.settings).contact(ANN)


def test_hubspot_deals_come_with_their_stage_history_people_and_owner(double):
    ours = {"pipeline": "default", "hubspot_owner_id": "7", "amount_in_home_currency": "1200.50"}
    live = double.add("deals", **ours, dealname="Acme", dealstage="offer", competitor="Globex;Initech")
    double.add("deals", pipeline="renewals", dealname="Elsewhere")
    lost = double.add("deals", **ours, dealname="Birch", dealstage="lost", hs_is_closed="true")
    double.links[live] = [
        ("contacts", double.add("contacts", email=ANN)),
        ("companies", double.add("companies", name="Acme Inc")),
    ]
    double.moves[live] = [("demo", "2026-01-05T09:00:00Z"), ("offer", "2026-02-01T09:00:00Z")]
    double.moves[lost] = [("demo", "2026-01-05T09:00:00Z"), ("lost", "2026-02-01T09:00:00Z")]

    pipeline = HubSpot(double.settings).pipeline()

    acme, birch = pipeline.deals
    assert pipeline.stages == ["Demo", "Offer"]
    assert (acme.stage, acme.stage_entered, acme.amount) == ("Offer", date(2026, 2, 1), Decimal("1200.50"))
    assert (acme.company, acme.contacts, acme.owner_email) == ("Acme Inc", (ANN,), "sam@ours.example")
    assert acme.competitors == ("Globex", "Initech")
    assert (birch.status, birch.stage) == ("lost", "Demo")


PLAIN = 'Deal,Stage,Amount,Close date\nCafé,Demo,"$1,200.50",2026-03-20\nBirch,Closed Won,-300,2026-01-15\n'


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode("utf-16"),
        PLAIN.replace("\n", "\r\n").encode("cp1252"),
        "sep=;\nPipeline\n\nOpportunity Name;Deal Stage;Value (EUR);Closing date\n"
        "Café;Demo;1.200,50 €;20.03.2026\n\nBirch;Closed Won;(300,00);15.01.2026\nTotal;;900,50;\n",
    ],
)
def test_a_pipeline_reads_the_same_however_it_is_saved(content):
    deals = pipeline_in(job_with(content), "file.csv").deals

    assert [(deal.name, deal.status, deal.amount, deal.close_date) for deal in deals] == [
        ("Café", "open", Decimal("1200.50"), date(2026, 3, 20)),
        ("Birch", "won", -300, date(2026, 1, 15)),
    ]


def test_a_deal_with_a_row_for_each_contact_counts_once():
    rows = "Deal ID,Stage,Amount,Contact email\n1,Demo,50,a@x.example\n1,Demo,50,b@x.example\n"
    (deal,) = pipeline_in(job_with(rows), "file.csv").deals
    assert (deal.amount, deal.contact_count) == (50, 2)


def test_deals_that_share_a_name_stay_apart_and_are_not_taken_for_each_other():
    rows = "Company,Stage,Amount,Competitor\nAcme,Won,50,Globex\nAcme,Demo,60,GLOBEX Inc.\nBirch,Demo,70,\n"
    deals = pipeline_in(job_with(rows), "file.csv").deals

    assert [bool(deal.id) for deal in deals] == [False, False, True]
    assert deals[0].competitors == deals[1].competitors


def test_a_headcount_is_read_however_it_is_written():
    sizes = {"1,200": 1200, "1.200": 1200, "420.0": 420, "4.20E+02": 420, "1.5k+": 1500, "#DIV/0!": None}
    rows = "".join(f"p{number}@acme.example;{size}\n" for number, size in enumerate(sizes))
    contacts, _, _ = contacts_in(job_with(f"Email;Employees\n{rows}"), "file.csv")

    assert [contact.employees for contact in contacts] == [*sizes.values()]


def test_an_import_remembers_where_a_deal_was_before_it_was_lost(tmp_path):
    crm = LocalCrm(tmp_path)
    for stage in ("Demo", "Closed Lost", "Closed Lost"):
        crm.load_pipeline(pipeline_in(job_with(f"Deal ID,Stage,Amount\n1,{stage},50\n"), "file.csv"))

    (deal,) = crm.pipeline().deals
    assert (deal.status, deal.stage) == ("lost", "Demo")


def test_contacts_are_read_once_each_and_an_opt_out_survives_a_later_import(tmp_path):
    rows = "E-mail;First name;Last name;Company size;Opt out\n"
    rows += "Ann@Acme.example;Ann;Lee;51-200;yes\nnobody;Bo;;;\n"
    contacts, notes, _ = contacts_in(job_with(f"{rows}ann@acme.example;;;;no\n"), "file.csv")
    crm = LocalCrm(tmp_path)
    crm.load_contacts(contacts)
    crm.load_contacts([Contact(email="ann@acme.example", title="COO")])

    assert notes == [
        "Left out for want of an address: line 3.",
        "Merged with an earlier row of the same address: line 4.",
    ]
    assert crm.contact("ann@acme.example") == Contact(
        email="ann@acme.example", name="Ann Lee", title="COO", employees=51, opted_out=True
    )


@pytest.mark.parametrize(
    ("content", "advice"),
    [
        ("", "empty"),
        ("Name,Phone\nAnn,1\n", "no stage column"),
        ("Stage,Amount,Valuta\nDemo,5,USD\nDemo,6,EUR\n", '"Valuta" of file.csv give the currency'),
        ("Stage,Amount\nDemo,5\nDemo,plenty\n", "line 3"),
    ],
)
def test_a_file_that_is_no_pipeline_says_why(content, advice):
    with pytest.raises(ToolError, match=advice):
        pipeline_in(job_with(content), "file.csv")
