"""reply-watcher against a real IMAP server."""

import json
import re
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest
from tests.support.built_in.reply_watcher import imap

from prao.connectors.crm import Contact
from prao.connectors.crm.local import LocalCrm
from prao.testing import Finish, Harness
from tests.support.dovecot import PASSWORD, dovecot  # noqa: F401
from tests.support.mail import bounce, letter
from tests.support.oauth_double import TOKEN, OAuthDouble
from tests.support.openapi_double import Reply
from tests.support.waiting import free_port

NAME = "reply-watcher"
LISTENER = {
    "name": "listener",
    "memory": False,
    "triggers": [{"event": f"email.{what}"} for what in ("replied", "unsubscribed", "bounced")],
    "playbook": {"steps": [{"tool": "finish"}]},
}


def by_tag(prompt):
    """Answers with the kind that the mail names in braces."""
    return Finish(re.search(r"\{(\w+)\}", prompt.user)[1])


class Watcher(Harness):
    def poll(self, **data):
        return self.wait(self.submit(NAME, data={"ask": False} | data).id)

    def texts(self):
        return [message["text"] for message in self.poll().output["messages"]]

    def events(self):
        return [run.signal for run in self.runs(agent="listener")]

    @property
    def crm(self):
        return LocalCrm(self._settings.data_folder(None))

    @property
    def denylist(self):
        return self.memory(NAME).learned("denied_domains")


@pytest.fixture
def account(dovecot):  # noqa: F811
    return dovecot.account()


@pytest.fixture
def watch(tmp_path, redis_url, namespace, monkeypatch, account):
    monkeypatch.setenv("IMAP_PASSWORD", PASSWORD)
    monkeypatch.delenv("HUBSPOT_TOKEN", raising=False)

    def start(*mailboxes, model=None, timed=False, **settings):
        settings["mailboxes"] = mailboxes or [account.settings]
        watcher = {"name": NAME, "extends": NAME, "settings": settings}
        for config in (watcher | ({} if timed else {"triggers": []}), LISTENER):
            (tmp_path / config["name"]).mkdir(exist_ok=True)
            (tmp_path / config["name"] / "agent.yaml").write_text(json.dumps(config))
        return Watcher(tmp_path, model=model, redis_url=redis_url, namespace=namespace)

    return start


def test_a_reply_becomes_an_event_and_a_crm_entry_and_stays_unread(watch, account):
    thread = {"Message_ID": "<r1@acme.example>", "In_Reply_To": "<key-1.Spring%2026@ours.example>"}
    account.deliver(
        letter("{interested}\n\nOn 2 May 2026, Sam wrote:\n> Pitch", "Ann@Acme.example", **thread)
    )
    with watch(model=by_tag) as h:
        assert h.poll().status == "succeeded"
        (event,) = h.events()
        assert (event.type, event.subject, event.text) == (
            "email.replied",
            "ann@acme.example",
            "{interested}",
        )
        assert event.data == {
            "kind": "interested",
            "campaign": "Spring 26",
            "mailbox": account.address,
            "message_id": thread["Message_ID"],
            "in_reply_to": thread["In_Reply_To"],
        }
        assert h.crm.contact("ann@acme.example").status == "interested"
        assert "Pitch" not in h.prompts[0].user
        again = h.poll()
        assert (again.output["messages"], again.usage.model_calls) == ([], 0)
    assert account.unread() == 1


def test_nothing_is_read_twice_across_a_restart_and_a_change_of_uidvalidity(watch, account):
    box = account.settings | {"folders": ["Replies"]}
    unnamed = [letter(text, Message_ID=None) for text in ("one", "two")]
    same_id = [letter(text, Message_ID="<same@acme.example>") for text in ("three", "four")]
    account.deliver(*unnamed, *same_id, folder="Replies")
    with watch(box) as h:
        assert h.texts() == ["one", "two", "three", "four"]
    account.deliver(letter("five"), folder="Replies")
    account.renumber("Replies")
    with watch(box) as h:
        assert h.texts() == ["five"]


@pytest.mark.parametrize("point", ["act.before_commit", "observe.after_claim"])
def test_a_crash_during_a_poll_neither_loses_nor_repeats_a_reply(watch, account, point):
    account.deliver(letter())
    with watch() as h:
        h.crash_at(point)
        assert h.poll().status == h.poll().status == "succeeded"
        assert len(h.events()) == 1


def test_a_backlog_is_read_over_several_polls_and_old_mail_never(watch, account, monkeypatch):
    monkeypatch.setattr(imap, "_MOST_FROM_ONE", 2)
    account.deliver(letter("ancient"), at=datetime.now(UTC) - timedelta(days=40))
    account.deliver(*map(letter, "abc"))
    with watch() as h:
        assert [h.texts() for _ in range(3)] == [["a", "b"], ["c"], []]


def test_an_open_question_holds_up_neither_bounces_nor_the_next_poll(watch, account):
    account.deliver(letter("Stop."), bounce("<gone@acme.example>: user unknown"), letter("Call me."))
    with watch(timed=True) as h:
        h.advance("4m")
        (question,) = h.escalations()
        account.deliver(bounce("<left@acme.example>: no such user"), bounce("<big@acme.example>: over quota"))
        h.advance("4m")
        assert {event.subject for event in h.events()} == {"gone@acme.example", "left@acme.example"}
        h.resolve(question.id, "answer", value=["unsubscribe", "interested"], by="sam")
        h.work()
        told = {event.text: event.type for event in h.events()}
        assert (told["Stop."], told["Call me."]) == ("email.unsubscribed", "email.replied")


def test_bad_mailboxes_and_messages_do_not_stop_the_others(watch, account, dovecot):  # noqa: F811
    nested = b"".join(b"Content-Type: multipart/mixed; boundary=%d\n\n--%d\n" % (n, n) for n in range(1_200))
    account.deliver(b"From: a@b.example\n" + nested, b"\xff\xfe not mail at all", letter("fine"))
    faults = {
        "login was refused": {"password": "wrong-password"},
        "Check `host`, `port`": {"port": free_port()},
        "Check `folders`": {"folders": ["Nowhere"]},
        "needs `ca_file`": {"security": "starttls"},
        "Correct ": {"hots": "typo"},
    }
    with watch(*(dovecot.account().settings | fault for fault in faults.values()), account.settings) as h:
        output = h.poll().output
        assert output["messages"][-1]["text"] == "fine"
        for advice, problem in zip([*faults, "is broken"], output["problems"], strict=True):
            assert advice in problem
        assert h.texts() == []


def test_a_poll_that_reaches_no_mailbox_fails(watch, monkeypatch):
    monkeypatch.delenv("IMAP_PASSWORD")
    with watch() as h:
        assert "Set IMAP_PASSWORD" in h.poll().failure.message


def test_a_rate_limit_is_not_taken_for_a_wrong_password(watch, account):
    with watch() as h, ExitStack() as connections:
        for _ in range(10):  # Dovecot's limit for one user
            connections.enter_context(account.connected())
        assert "poll less often" in h.poll().failure.message


def test_tls_starttls_and_oauth(watch, dovecot):  # noqa: F811
    ways = [{"security": "tls", "port": dovecot.tls_port}, {"security": "starttls", "token": PASSWORD}]
    accounts = [dovecot.account() for _ in ways]
    for account in accounts:
        account.deliver(letter(account.address))
    trust = {"ca_file": str(dovecot.certificate)}
    with watch(*(account.settings | way | trust for account, way in zip(accounts, ways, strict=True))) as h:
        assert h.texts() == [account.address for account in accounts]


def test_mailboxes_share_an_oauth_login_that_is_renewed_when_it_is_refused(watch, dovecot):  # noqa: F811
    accounts = [dovecot.account() for _ in range(3)]
    for account in accounts:
        account.deliver(letter(account.address))
    with OAuthDouble() as provider:
        provider.next_tokens = ["a-revoked-token", PASSWORD]  # the one token that this Dovecot takes
        shared = {"imap_oauth": provider.as_person, "imap_password": "a-wrong-password"}
        with watch(*(account.settings for account in accounts), **shared) as h:
            assert h.texts() == [account.address for account in accounts]
            assert h.poll().output["problems"] == []
        assert len(provider.requests) == 2


def test_trouble_with_one_oauth_login_is_named_and_stops_no_other_mailbox(watch, account, dovecot):  # noqa: F811
    account.deliver(letter("fine"))
    with OAuthDouble() as provider, OAuthDouble() as down:
        down.fail(TOKEN, Reply(503, b""))
        faults = {
            "Check the OAuth `scope`": {"oauth": provider.as_app},
            "Sign in again": {"oauth": provider.as_person | {"refresh_token": "revoked"}},
            "answered 503": {"oauth": down.as_app},
            "Set `oauth` in its place": {"token": "expired"},
        }
        with watch(*(dovecot.account().settings | each for each in faults.values()), account.settings) as h:
            output = h.poll().output
    assert [message["text"] for message in output["messages"]] == ["fine"]
    for advice, problem in zip(faults, output["problems"], strict=True):
        assert advice in problem


def test_the_denylist_learns_and_keeps_its_rails(watch, account):
    senders = ["bot@warm.example", "x@gmail.com", "lee@ours.example", "known@client.example"]
    account.deliver(*(letter("{warm_up}", sender) for sender in senders))
    account.deliver(letter("{spam}", "ceo@forged.example", Authentication_Results="mx; dmarc=fail"))
    with watch(model=by_tag) as h:
        h.crm.load_contacts(
            Contact(email=lead, campaign="spring") for lead in (senders[3], "lead@warm.example")
        )
        assert h.poll().output["denied"] == ["warm.example"]
        assert not h.denylist.add("outlook.com")

        account.deliver(letter("Hi", "other@mail.warm.example"), letter("{interested}", "lead@warm.example"))
        run = h.poll()
        assert [message["kind"] for message in run.output["messages"]] == ["spam", "interested"]
        assert run.usage.model_calls == 1
        assert [event.subject for event in h.events()] == ["lead@warm.example"]
        assert not h.denylist.match("lead@warm.example", scope="spring")
        assert h.denylist.match("lead@warm.example", scope="autumn")


def test_a_broken_crm_neither_stops_the_mail_nor_lets_the_denylist_skip_a_lead(watch, account):
    account.deliver(letter("{interested}", "lead@warm.example"))
    with watch(model=by_tag) as h:
        h.denylist.add("warm.example")
        h.crm.load_contacts([])
        h.crm._file.write_text("not a database")
        run = h.poll()
        assert [event.data["kind"] for event in h.events()] == ["interested"]
        assert "without the CRM" in run.output["problems"][0]
