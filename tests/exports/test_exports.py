"""Whole runs on the files in this folder, and on others of the same kinds."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ANN = "ann@example.com"
LATELY = (datetime.now(UTC) - timedelta(days=7)).date().isoformat()


def refund(run, order_id, *files):
    return run("support", *files, subject=ANN, order_id=order_id, request="refund")


def test_an_old_stripe_payment_is_not_refunded(run):
    output = refund(run, "ch_3Example0001", "stripe-payments.csv")
    assert output["refund"] == "none" and "dates from 2024-06-07" in output["reply"]
    (columns,) = output["columns"]
    assert columns["used"]["date"] == "Created date (UTC)" and "Fee" in columns["ignored"]


def test_a_shopify_order_is_refunded_although_another_file_is_unreadable(run):
    orders = (HERE / "shopify-orders.csv").read_text().replace("2026-12-18", LATELY)
    output = refund(run, "1001", orders, "scan.pdf")
    assert output["refund"] == "drafted" and "is paid. Up to 35.00 USD" in output["reply"]
    assert "scan.pdf is a PDF" in output["notes"][-1]


def test_a_person_is_asked_about_a_column_that_could_be_the_date(run):
    orders = f"order,email,status,total,Booked\n7,{ANN},paid,15,2020-01-01"
    assert 'columns: {date: "Booked"}' in refund(run, "7", orders)
    assert "Order 7 is paid" in run("support", orders, subject=ANN, order_id="7", request="status")["reply"]


def test_an_order_is_not_shown_while_an_ignored_column_could_name_its_customer(run):
    orders = f"order,status,total,date,Who\n7,paid,15,{LATELY},bob@example.com"
    assert 'columns: {email: "Who"}' in refund(run, "7", orders)


@pytest.mark.parametrize(("file", "value"), [("grafana-units.csv", 3993.6), ("cloudwatch-console.csv", 95.5)])
def test_the_anomaly_in_a_dashboards_export_is_found(run, file, value):
    output = run("observability", file, "scan.pdf")
    assert [(one["at"], one["value"]) for one in output["anomalies"]] == [("2026-12-20T10:34:00Z", value)]
    assert "scan.pdf" in output["notes"][0] and output["columns"][0]["file"] == file


def test_a_pipedrive_deal_is_overdue_and_quiet(run):
    output = run("deal-intelligence", "pipedrive-deals.csv", as_of="2026-12-25", keep=False)
    (stalled,) = output["stalled"]
    assert (stalled["deal"], stalled["why"]) == ("Oak pilot", "quiet for 238 days, overdue by 188 days")
    assert output["columns"][0]["ignored"] == ["Deal - Pipeline", "Deal - Contact person"]


def test_deals_in_two_currencies_are_never_added_and_a_column_can_be_named_by_hand(run):
    deals = "Stage,Volume,Probability\nDemo,£100,50%\nDemo,€300,50%"
    assert "columns: {amount: HEADER}" in run("deal-intelligence", deals, keep=False)
    output = run("deal-intelligence", deals, keep=False, columns={"amount": "Volume"})
    assert "150 EUR and 50 GBP" in output["summary"]


def test_nobody_who_has_opted_out_in_any_column_is_a_prospect(run):
    people = (
        "Person - Name,Person - Email - Work,Person - Email - Home,Person - Marketing status,On DNC list\n"
    )
    people += "Ida,ida@oak.example,,Subscribed,\nJo,jo@elm.example,,Unsubscribed,\nAl,al@ash.example,,,yes"
    output = run("sdr", people, "scan.pdf", profile={"min_score": 0})
    assert (output["contacts"], output["opted_out"]) == (3, 2) and "scan.pdf" in output["notes"][0]


def test_packages_on_one_line_stay_apart(run):
    rulings = [{"key": "CVE-2099-0001", "ruling": "finding", "reason": "Upgrade."}]
    output = run("security-audit", "same-line.sarif", ("package.json", "{}\n"), rulings=rulings, ask=False)
    assert [one["why"] for one in output["findings"]] == [
        f"Package: {name}. Upgrade." for name in ("foo-utils", "libfoo-bin", "libfoo1")
    ]
    assert "package.json is not SARIF" in output["notes"][0]


def test_a_suppressed_result_is_shown_with_its_reason_for_as_long_as_it_is_suppressed(run):
    output = run("security-audit", "suppressed.sarif")
    assert "Suppressed: Log bucket itself" in output["suppressed"][0]["why"] and not output["findings"]
    log = json.loads((HERE / "suppressed.sarif").read_text())
    log["runs"][0]["results"][0]["suppressions"][0]["status"] = "rejected"
    output = run("security-audit", ("suppressed.sarif", json.dumps(log, indent=1)), ask=False)
    assert (output["counts"]["unruled"], output["suppressed"]) == (1, [])


def test_a_plan_gains_two_features_that_only_icons_show(run):
    digest = run("competitor-watch", "icons-before.html", "icons-after.html")["digest"]
    assert "Free feature: Single sign-on" in digest and "Free feature: Private projects" in digest


@pytest.mark.parametrize("file", ["gemini-notes.docx", "meet-dated.txt"])
def test_a_meet_transcript_has_its_own_date_and_each_item_once(run, file):
    output = run("meeting-digest", file, "scan.pdf", subject=None)
    assert output["meeting"] == "Weekly sync, 2026-03-03" and "scan.pdf" in output["notes"][0]
    items = [(one["owner"], one["due"]) for one in output["action_items"]]
    assert items == [("Bob Ray", "2026-03-06"), ("Cy Dunn", "2026-03-04")]
    assert "move the launch" in output["summary"] and "ranscript" not in output["summary"]


def test_an_interrupted_promise_is_taken_whole(run):
    (item,) = run("meeting-digest", "meet-interrupted.txt")["action_items"]
    assert (item["task"], item["due"]) == ("Send the new price list to the resellers by Friday", "2026-03-06")


def test_a_short_sentence_answers_and_a_scan_is_a_note(run):
    output = run("research", "policy.txt", "scan.pdf", text="Are gift cards refunded?")
    assert [one["quote"] for one in output["citations"]] == ["Gift cards are never refunded."]
    assert "scan.pdf holds no text" in output["notes"][0]


def test_a_zoho_reply_loses_our_own_pitch(run):
    (message,) = run("reply-watcher", "zoho-reply.eml", ask=False)["messages"]
    assert message["text"] == "Please stop writing to me."
