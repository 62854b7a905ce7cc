"""Mail written for these tests. test_mail_samples.py has the real thing."""

import json

import pytest
from tests.support.built_in.reply_watcher.deliverability import as_markdown
from tests.support.built_in.reply_watcher.files import messages_in
from tests.support.built_in.reply_watcher.history import without_history
from tests.support.built_in.reply_watcher.mime import Mail
from tests.support.built_in.reply_watcher.rules import rule_on

from prao.base.errors import ToolError
from tests.support.mail import bounce, letter

PASTED = (
    "Your message could not be delivered.\nFinal-Recipient: rfc822; bo@acme.example\n550 5.1.1 User unknown"
)


def ruled(raw):
    return rule_on(Mail.parse(raw))


@pytest.mark.parametrize(
    "raw",
    [
        letter(f"I got this:\n{PASTED}", subject="Fwd: Undeliverable: Our offer"),
        letter(PASTED, subject="Mail delivery failed"),
        letter(PASTED, "jo@bounce-studio.example", "Delivery problem"),
        letter(PASTED, "postmaster@acme.example", "Re: Undeliverable"),
        letter(PASTED, "sysadmin@acme.example", "Delivery failure", User_Agent="Mozilla Thunderbird"),
        letter("Your mail looks like spam. Stop it.", "postmaster@acme.example", "Your campaign"),
        letter("I am out of the office until Monday, but yes, call me.", subject="Out of office next week"),
        letter("Back now. Let's talk.", subject="Re: Automatic reply: Our offer"),
        letter("I am on vacation soon.", Precedence="bulk", List_Id="<buyers.example>"),
        letter("Sorry, I was out of the office. Send the price.", Auto_Submitted="auto-generated"),
        letter("Yes.", Auto_Submitted="no", X_Autoreply="no"),
    ],
)
def test_a_persons_mail_is_never_automatic(raw):
    assert ruled(raw).kind == "reply"


@pytest.mark.parametrize(
    "headers",
    [
        {"Auto_Submitted": "auto-replied"},
        {"X_Autoreply": "yes"},
        {"subject": "Automatische Antwort: Our offer"},
        {"Return_Path": "<>"},
        {"Precedence": "bulk"},
    ],
)
def test_responders_are_told_by_their_headers(headers):
    assert ruled(letter("I am on leave and cannot be reached.", **headers)).kind == "auto_reply"


@pytest.mark.parametrize(
    ("said", "hard"),
    [
        ("550 5.1.1 The account that you tried to reach does not exist", True),
        ("Host or domain name not found", True),
        ("550 5.4.1 Recipient address rejected: Access denied", True),
        ("556 5.1.10 Recipient address has null MX", True),
        ("552 5.2.2 Mailbox full", False),
        ("550 5.7.1 Listed at a blacklist", False),
        ("553 5.1.8 Domain of sender address does not exist", False),
        ("450 4.1.1 User unknown, try later", False),
        ("550 Unknown user (in reply to end of DATA command)", False),
        ("5.1.0 - Unknown address error 554-'Denied by policy'", False),
    ],
)
def test_only_a_dead_address_is_hard(said, hard):
    ruling = ruled(bounce(f"Ask help@mx.example why.\n\n<O'Neil@acme.example>: {said}"))
    assert [(each.recipient, each.hard) for each in ruling.failures] == [("o'neil@acme.example", hard)]


def test_each_recipient_of_a_notice_gets_their_own_verdict():
    notice = "Your message\n To: all@ours.example\ndid not reach:\n"
    notice += "<a@x.example>: over quota\n<b@x.example>: no such user"
    failures = ruled(bounce(notice)).failures
    assert {each.recipient: each.hard for each in failures} == {"a@x.example": False, "b@x.example": True}


def test_a_complaint_relayed_by_amazon_ses():
    complaint = {"complainedRecipients": [{"emailAddress": "a@x.example"}]}
    event = json.dumps({"notificationType": "Complaint", "complaint": complaint})
    ruling = ruled(letter(event, "no-reply@sns.example", "AWS Notification Message"))
    assert (ruling.kind, ruling.recipient, ruling.objects) == ("complaint", "a@x.example", True)


@pytest.mark.parametrize(
    "history",
    [
        "Am 2. Mai 2026 um 09:12 schrieb Sam <sam@ours.example>:\n> Pitch",
        "On Sat, 2 May 2026 at 09:12, Sam Lee <\nsam@ours.example> wrote:\n\n> Pitch\n\n-- \nAnn, Acme",
        "________\nFrom: Sam\nSent: 2 May 2026 09:12\nTo: Ann\nSubject: Offer\n\nPitch",
        "Sent from my phone\n\n-----Original Message-----\nPitch",
    ],
)
def test_history_is_removed(history):
    assert without_history(f"Yes.\nFrom: May on.\n\n{history}") == "Yes.\nFrom: May on."


def test_answers_between_quotations_stay():
    answered = "> Price?\nToo high.\n> Timing?\nMay."
    assert without_history(f"{answered}\n> Bye") == answered


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_an_mbox_is_split_however_it_was_saved(encoding, newline):
    bodies = ["Grüße\n\nFrom May on.", "Yes\n>From June."]
    text = "".join(f"\nFrom a Sat May  2 09:12:00 2026\nFrom: a@x.example\n\n{body}\n" for body in bodies)
    messages = messages_in("Inbox", text.replace("\n", newline).encode(encoding))
    assert [Mail.parse(raw).body for raw in messages] == [bodies[0], "Yes\nFrom June."]


@pytest.mark.parametrize(
    ("raw", "advice"),
    [
        (b" \n", "is empty"),
        (b"%PDF-1.7", "no mail headers"),
        (b"name: x", "no mail"),
        (b"\xd0\xcf\x11\xe0", "Outlook"),
    ],
)
def test_a_file_that_is_not_mail_is_refused(raw, advice):
    with pytest.raises(ToolError, match=advice):
        list(messages_in("mail.eml", raw))


def test_a_name_from_a_header_stays_text_in_the_report():
    report = as_markdown({"campaigns": [{"campaign": "<b>|[x](y)\n#", "score": 1}]})
    assert "| \\<b\\>\\|\\[x\\](y) # | 1 |" in report
