"""sdr, reply-watcher and deal-intelligence together, over real SMTP, IMAP and CalDAV."""

import json
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import make_msgid
from zoneinfo import ZoneInfo

import pytest

from prao.agent.loading.catalog import BUILT_IN
from prao.connectors import smtp
from prao.connectors.calendar import Calendar, Entry
from prao.connectors.crm import Contact
from prao.connectors.crm.local import LocalCrm
from prao.testing import Finish, Harness
from tests.support.dovecot import PASSWORD, dovecot  # noqa: F401
from tests.support.smtp_server import SmtpServer
from tests.support.waiting import until

pytest_plugins = ["tests.support.mailpit", "tests.support.caldav_server"]

ANN, BOB = "ann@acme.example", "bob@birch.example"
EVERY_DAY = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
ALWAYS = {"days": EVERY_DAY, "from": "00:00", "to": "23:59:59.999"}


def extend(folder, name, settings, **more):
    (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / name / "agent.yaml").write_text(
        json.dumps({"name": name, "extends": name, "settings": settings} | more)
    )


def sdr_settings(mailpit, **more):
    usual = {"pitch": "We check invoices.", "review": False, "personalise": False, "business_hours": ALWAYS}
    return mailpit.settings | usual | more


class Desk:
    """A sales desk on the Harness. The model's only part is to sort replies."""

    def __init__(self, harness, mailpit, mailbox, crm):
        self.harness, self.mailpit, self.mailbox, self.crm = harness, mailpit, mailbox, crm

    def approach(self, email, **data):
        data = {"email": email, "campaign": "Spring 2.0"} | data
        return self.harness.wait(self.harness.submit("sdr", data=data, subject=email).id)

    def answer(self, email, text, *, by_header=False):
        """Reply to the last mail as a mail program would, and have the mailbox polled."""
        asked, reply = self.mailpit.mail_to(email)[-1], EmailMessage()
        reply["From"], reply["To"], reply["Message-ID"] = (
            email,
            self.mailbox.address,
            make_msgid(domain="x.example"),
        )
        reply["Subject"] = "unsubscribe" if by_header else f"Re: {asked['Subject']}"
        if not by_header:
            reply["In-Reply-To"] = asked["Message-ID"]
            reply["References"] = f"{asked['References']} {asked['Message-ID']}"
        reply.set_content(text)
        self.mailbox.deliver(reply)
        assert self.harness.wait(self.harness.submit("reply-watcher").id).status == "succeeded"
        return reply


@pytest.fixture
def desk(tmp_path, redis_url, namespace, mailpit, dovecot, calendar):  # noqa: F811
    with ExitStack() as stack:

        def make(*kinds, **settings):
            mailbox = dovecot.account()
            extend(
                tmp_path / "agents",
                "sdr",
                sdr_settings(mailpit, mail_from=mailbox.address, **calendar | settings),
            )
            watched = {"mailboxes": [mailbox.settings], "imap_password": PASSWORD, "look_back": "365d"}
            extend(tmp_path / "agents", "reply-watcher", watched, triggers=[])
            places = {"redis_url": redis_url, "namespace": namespace, "home": tmp_path}
            harness = stack.enter_context(
                Harness(tmp_path / "agents", model=list(map(Finish, kinds)), **places)
            )
            return Desk(harness, mailpit, mailbox, LocalCrm(harness._settings.data_folder(None)))

        yield make


def coming(calendar):
    now = datetime.now(UTC)
    return Calendar(calendar).between(now, now + timedelta(days=60))


def test_a_reply_books_a_free_slot_in_both_sides_hours(desk, mailpit, calendar):
    now = datetime.now(UTC)
    away = Entry("away", "Away", now, now + timedelta(days=5))
    Calendar(calendar).add(away, "away")
    desk = desk("interested", "interested", business_hours=None)
    runs = [desk.approach(email, timezone="America/New_York") for email in (ANN, BOB)]
    while not mailpit.mail_to(BOB):
        desk.harness.advance("6h")

    reply = desk.answer(ANN, "Yes, let us talk.")
    desk.answer(BOB, "Happy to meet.")

    assert [desk.harness.get(run.id).output["outcome"] for run in runs] == ["meeting", "meeting"]
    _, with_ann, with_bob = coming(calendar)
    assert ANN in with_ann.attendees and away.end <= with_ann.start < with_ann.end <= with_bob.start
    for zone in (UTC, ZoneInfo("America/New_York")):
        assert 9 <= with_ann.start.astimezone(zone).hour < 17 and with_ann.start.weekday() < 5
    first, invitation = mailpit.mail_to(ANN)
    assert invitation["References"].split() == [first["Message-ID"], reply["Message-ID"]]
    assert (
        f"UID:{with_ann.uid}"
        in next(p for p in invitation.walk() if p.get_content_subtype() == "calendar").get_content()
    )
    assert desk.crm.contact(ANN) == Contact(
        email=ANN, timezone="America/New_York", campaign="Spring 2.0", status="meeting"
    )
    assert [rate.rate for rate in desk.harness.memory("sdr").rates("approach", outcome="interested")][-1] == 1


def test_a_crash_while_booking_takes_one_slot_which_undo_gives_back(desk, calendar):
    desk = desk()
    harness, run = desk.harness, desk.approach(ANN)

    harness.crash_at("act.after_call")
    harness.emit("email.replied", subject=ANN, data={"kind": "interested"})
    harness.advance("2h")

    (meeting,) = coming(calendar)
    assert datetime.fromisoformat(harness.get(run.id).output["meeting"]) == meeting.start
    harness.undo(run.id)
    harness.work()
    assert not coming(calendar)


def test_silence_leads_to_a_linkedin_task_and_then_to_a_second_angle(desk, mailpit):
    desk = desk()
    run = desk.approach(ANN)

    desk.harness.advance("47h")
    assert not desk.crm.activities(ANN, "task")
    desk.harness.advance("120h")
    assert "LinkedIn" in desk.crm.activities(ANN, "task")[0] and len(mailpit.mail_to(ANN)) == 1
    desk.harness.advance("2h")

    first, second = mailpit.mail_to(ANN)
    assert (second["In-Reply-To"], second["Subject"]) == (first["Message-ID"], f"Re: {first['Subject']}")
    assert second.get_content() != first.get_content()
    assert first["List-Unsubscribe"] == f"<mailto:{desk.mailbox.address}?subject=unsubscribe>"
    desk.harness.advance("14d")
    assert desk.harness.get(run.id).output["outcome"] == "silence"
    assert desk.approach(ANN).output["outcome"] == "withheld"
    desk.harness.advance("17d")
    assert desk.approach(ANN).status == "waiting"
    assert mailpit.mail_to(ANN)[2].get_content() not in (first.get_content(), second.get_content())


def test_an_unsubscribe_ends_all_contact_even_once_the_person_is_erased(desk, mailpit):
    desk = desk("unsubscribe")
    runs = [desk.approach(ANN), desk.approach(BOB)]

    desk.answer(ANN, "I would rather not hear from your firm any more.")
    desk.answer(BOB, "", by_header=True)

    assert [desk.harness.get(run.id).status for run in runs] == ["cancelled", "cancelled"]
    desk.harness.erase(subject=ANN)
    desk.harness.advance("100d")
    for email in (ANN, BOB):
        assert "unsubscribed" in desk.approach(email, campaign="autumn", again=True).output["why"][0]
        assert len(mailpit.mail_to(email)) == 1


def test_a_late_approval_waits_for_business_hours_and_yields_to_a_reply(desk, mailpit):
    desk = desk("not_interested", review=True, business_hours={"days": EVERY_DAY})
    harness, run = desk.harness, desk.approach(ANN, country="Japan")
    harness.advance("1d")
    hour = (
        harness.escalation(harness.get(run.id).escalation_id)
        .created_at.astimezone(ZoneInfo("Asia/Tokyo"))
        .hour
    )
    assert 9 <= hour < 17
    now = datetime.fromtimestamp(harness._now(), ZoneInfo("Asia/Tokyo"))
    harness.advance(f"{(3 - now.hour) % 24}h")

    harness.resolve(harness.get(run.id).escalation_id, "approve", by="sam")
    harness.advance("5h")
    assert not mailpit.mail_to(ANN)
    harness.advance("9d")
    desk.answer(ANN, "No budget this year.")
    harness.resolve(harness.get(run.id).escalation_id, "approve", by="sam")

    assert harness.wait(run.id).output["outcome"] == "not_interested"
    assert len(mailpit.mail_to(ANN)) == 1
    assert ("objection", "No budget this year.") in [
        (f.predicate, f.value) for f in harness.memory("sdr").facts(ANN)
    ]


def test_of_two_runs_for_one_prospect_only_one_sends(desk, mailpit):
    harness = desk().harness
    runs = [harness.submit("sdr", data={"email": email}) for email in (ANN, ANN.upper())]

    assert sorted(harness.wait(run.id).status for run in runs) == ["succeeded", "waiting"]
    assert len(mailpit.mail_to(ANN)) == 1


def test_a_worker_killed_while_sending_does_not_send_twice(fleet, mailpit):
    extend(fleet.agents, "sdr", sdr_settings(mailpit))
    doomed = fleet.start(embedded=True, PRAO_FAULT="act.after_call")
    run = fleet.client.submit("sdr", subject=ANN)
    until(lambda: not doomed.alive, timeout=120)
    assert doomed.process.returncode == -9 and len(mailpit.mail_to(ANN)) == 1

    with Harness(
        fleet.agents, **fleet.settings.model_dump(include={"redis_url", "namespace", "home"})
    ) as successor:
        successor.advance("1m")
        (doubt,) = successor.escalations()
        assert doubt.reason == "uncertain"
        successor.resolve(doubt.id, "happened", by="sam")
        assert successor.wait(run.id).status == "waiting" and len(mailpit.mail_to(ANN)) == 1
        successor.advance("8d")

    first, follow_up = mailpit.mail_to(ANN)
    assert follow_up["In-Reply-To"] == first["Message-ID"]


def test_a_thread_holds_where_the_server_replaces_message_ids(desk, monkeypatch):
    replaced_id = smtp.replaced_id
    monkeypatch.setattr(
        smtp, "replaced_id", lambda _, said: replaced_id("email-smtp.eu-west-1.amazonaws.com", said)
    )
    with SmtpServer() as ses:
        ses.replaces_ids = True
        desk = desk("not_interested", smtp_url=ses.settings["smtp_url"])
        desk.mailpit = ses
        run = desk.approach(ANN)
        desk.harness.advance("169h")
        desk.crm.save(Contact(email=ANN, campaign="Another"))
        desk.answer(ANN, "No, thank you.")

    first, second = ses.mails
    sent = next(call for call in run.calls if call.tool == "send_first_email")
    assert second["In-Reply-To"] == first["Message-ID"] == sent.result["message_id"]
    assert second["References"].split() == [first["References"], first["Message-ID"]]
    (poll,) = desk.harness.runs(agent="reply-watcher")
    assert poll.calls[0].result["messages"][0]["thread"]["campaign"] == "Spring 2.0"


def test_an_owner_is_briefed_once_before_a_meeting(tmp_path, redis_url, namespace, mailpit, calendar):
    soon = datetime.now(UTC) + timedelta(minutes=90)
    for uid, guest in ("Catch-up", "cfo@northwind.example"), ("Lunch", "ada@ours.example"):
        Calendar(calendar).add(Entry(uid, uid, soon, soon + timedelta(hours=1), attendees=[guest]), uid)
    extend(
        tmp_path / "agents",
        "deal-intelligence",
        mailpit.settings | calendar | {"team_domains": ["ours.example"]},
    )

    with Harness(tmp_path / "agents", redis_url=redis_url, namespace=namespace) as harness:
        harness.memory("deal-intelligence").assert_fact(
            "cfo@northwind.example", "objection", "Budget is frozen."
        )
        harness.submit("deal-intelligence", files=[BUILT_IN / "deal-intelligence/examples/pipeline.csv"])
        harness.advance("50m")
        assert {run.status for run in harness.runs()} == {"succeeded"} and len([*harness.runs()]) > 2

    (brief,) = mailpit.mail_to("sam@ours.example")
    assert brief["Subject"].startswith("Brief: Catch-up") and not mailpit.mail_to("ada@ours.example")
    assert all(part in brief.get_content() for part in ("84,000", "Budget is frozen.", "Against Globex"))
