"""The mail and calendar connectors, against Mailpit and Radicale."""

from datetime import UTC, date, datetime, timedelta

import pytest

from prao import RetryLater, ToolError
from prao.connectors.calendar import Calendar, Entry
from prao.connectors.hours import Hours
from prao.connectors.mail import send_mail
from tests.support.waiting import free_port

pytest_plugins = ["tests.support.mailpit", "tests.support.caldav_server"]

MONDAY = datetime(2031, 3, 3, 9, tzinfo=UTC)
HOUR = timedelta(hours=1)


def test_a_mail_arrives_as_it_was_written(mailpit):
    text = f"Grüße, José\n.\n{'long ' * 400}end"
    id = send_mail(mailpit.settings, "Ann <Ann@Acme.example>", "Größe: 5 €", text, key="k1.spring")

    (mail,) = mailpit.mail_to("ann@acme.example")
    assert (mail["Subject"], mail["From"]) == ("Größe: 5 €", "Sam Lee <sam@ours.example>")
    assert mail["Message-ID"] == id == "<k1.spring@ours.example>"
    assert mail.get_content().splitlines() == text.splitlines()


@pytest.mark.parametrize(
    "subject", ["Hi\r\nBcc: eve@else.example", "=?utf-8?q?Hi=0D=0ABcc:_eve@else.example?="]
)
def test_a_subject_stays_one_header(mailpit, subject):
    send_mail(mailpit.settings, "ann@acme.example", subject, "Hello", key="k")

    (mail,) = mailpit.mail_to("ann@acme.example")
    assert "eve@else.example" in mail["Subject"] and "\n" not in mail["Subject"] and not mail["Bcc"]


@pytest.mark.parametrize(
    ("change", "code", "to", "error", "advice"),
    [
        ({"smtp_password": "wrong"}, None, "ann@acme.example", ToolError, "smtp_password"),
        ({"smtp_url": "mail.example"}, None, "ann@acme.example", ToolError, "smtp://HOST"),
        ({"mail_from": "Sam"}, None, "ann@acme.example", ToolError, "Set mail_from"),
        ({}, None, "ann@acme.example, eve@else.example", ToolError, "not one email address"),
        ({}, 451, "ann@acme.example", RetryLater, "limits the rate"),
        ({}, 550, "ann@acme.example", ToolError, "refused the mail to ann@acme.example"),
    ],
)
def test_a_mail_that_is_not_sent_says_why(mailpit, change, code, to, error, advice):
    mailpit.refuse_recipients(code)
    with pytest.raises(error, match=advice):
        send_mail(mailpit.settings | change, to, "Hi", "Hello", key="k")
    assert not mailpit.mail_to("ann@acme.example")


def test_servers_that_are_down_are_tried_again():
    closed = f"127.0.0.1:{free_port()}"
    with pytest.raises(RetryLater, match="smtp_url"):
        send_mail(
            {"smtp_url": f"smtp://{closed}", "mail_from": "a@b.example"}, "c@d.example", "Hi", "", key="k"
        )
    with pytest.raises(RetryLater, match="calendar_url"):
        Calendar({"calendar_url": f"http://{closed}/work"}).add(
            Entry("u", "Call", MONDAY, MONDAY + HOUR), "n"
        )


def test_a_calendar_entry_is_added_once_read_and_removed(calendar):
    work = Calendar(calendar)
    entry = Entry("u1", "Café; a,b\nATTENDEE:x", MONDAY, MONDAY + HOUR, attendees=["ann@acme.example"])

    assert work.add(entry, "slot")
    assert not work.add(Entry("u2", "Other", MONDAY, MONDAY + HOUR), "slot")
    assert work.between(MONDAY - HOUR, MONDAY + HOUR) == [entry]
    work.remove("slot")
    work.remove("slot")
    assert work.between(MONDAY - HOUR, MONDAY + HOUR) == []


def test_repeating_and_whole_day_entries_are_read_as_times(calendar, radicale):
    weekly = (
        Entry("w", "Weekly", MONDAY, MONDAY + HOUR).as_ical().replace(b"UID:", b"RRULE:FREQ=WEEKLY\r\nUID:")
    )
    radicale.put(f"{calendar['calendar_url']}w.ics", content=weekly).raise_for_status()
    work = Calendar(calendar | {"timezone": "Europe/Berlin"})
    work.add(Entry("d", "Away", date(2031, 3, 12), date(2031, 3, 13)), "away")

    found = work.between(MONDAY + timedelta(1), MONDAY + timedelta(15))

    away = datetime(2031, 3, 11, 23, tzinfo=UTC)
    assert [entry.start for entry in found] == [MONDAY + timedelta(7), away, MONDAY + timedelta(14)]


def test_a_wrong_password_or_calendar_says_what_to_check(calendar):
    entry, elsewhere = Entry("u", "Call", MONDAY, MONDAY + HOUR), f"{calendar['calendar_url'][:-1]}-none/"
    for change, advice in (
        ({"calendar_password": "no"}, "calendar_password"),
        ({"calendar_url": elsewhere}, "no calendar"),
    ):
        with pytest.raises(ToolError, match=advice):
            Calendar(calendar | change).between(MONDAY, MONDAY + HOUR)
        with pytest.raises(ToolError, match=advice):
            Calendar(calendar | change).add(entry, "n")


@pytest.mark.parametrize(
    ("now", "opens"),
    [
        ("2031-03-05T10:00+00:00", "2031-03-05T11:00+01:00"),
        ("2031-03-05T16:00+00:00", "2031-03-06T09:00+01:00"),
        ("2031-03-28T18:00+00:00", "2031-03-31T09:00+02:00"),  # the clocks change that weekend
    ],
)
def test_business_hours_open_by_the_local_clock(now, opens):
    hours = Hours.of({}, "Europe/Berlin")
    assert hours.next_open(datetime.fromisoformat(now)) == datetime.fromisoformat(opens)
