import json
from urllib.parse import urlencode

import pytest

from prao.base import fault_points
from tests.support.http_api import REFUNDS, problem
from tests.support.openapi_double import Reply
from tests.support.slack_double import SlackDouble

QUESTION = """
playbook:
  steps: [{id: ask, tool: ask_human, args: {question: How many?, choices: [0, "<!channel>"]}}]
  output: ${steps.ask.result}
"""


@pytest.fixture
def slack():
    with SlackDouble() as double:
        yield double


@pytest.fixture
def asking(harness, serve, slack):
    def escalate(agent=REFUNDS, approvers=("UANN",)):
        policy = {"expires": "1d", "notify": [{"slack": "#support", "approvers": approvers}]}
        config = f"settings: {json.dumps(slack.settings)}\nescalation: {json.dumps(policy)}{agent}"
        h = harness(config, tenant="acme")
        return serve(h), h.wait(h.submit("shop", data={"cents": 900}).id)

    return escalate


def press(api, button, user):
    payload = {
        "type": "block_actions",
        "user": {"id": user, "username": user[1:].lower()},
        "actions": [button],
    }
    reply = api.as_slack(urlencode({"payload": json.dumps(payload)}).encode())
    api.h.work()
    return reply


def test_only_an_approver_can_approve_and_the_message_says_who_did(asking, slack, effects):
    api, run = asking()
    buttons = slack.buttons()
    assert list(buttons) == ["Approve", "Reject", "Abort"]
    assert press(api, buttons["Approve"], "UBOB").json() == {"resolved": False}
    assert ([whisper["user"] for whisper in slack.whispers], effects.all()) == (["UBOB"], [])
    assert press(api, buttons["Approve"], "UANN").json() == {"resolved": True}
    assert press(api, buttons["Reject"], "UANN").json() == {"resolved": False}
    assert (api.h.get(run.id).status, effects.values("refund", "cents")) == ("succeeded", [900])
    (text,) = slack.texts()
    assert (text.splitlines()[0], slack.buttons()) == ("shop: ann (slack:UANN) answered with approve", {})


def test_a_question_has_a_button_for_each_choice_and_no_other_counts(asking, slack):
    api, run = asking(QUESTION)
    buttons = slack.buttons()
    assert list(buttons) == ["0", "<!channel>", "Abort"]
    for change in ({"choice": 5}, {"recipient": 1}, {"tenant": "rival"}):
        value = json.dumps(json.loads(buttons["0"]["value"]) | change)
        problem(press(api, buttons["0"] | {"value": value}, "UANN"), 404)
    press(api, buttons["0"], "UANN")
    assert api.h.get(run.id).output == 0


def test_arguments_that_the_message_cuts_short_cannot_be_approved_from_it(asking, slack):
    asking(REFUNDS.replace('"7"', "x" * 3_000))
    assert list(slack.buttons()) == ["Reject", "Abort"]


@pytest.mark.parametrize(
    ("close", "words"),
    [
        (
            lambda h, run: h.resolve(run.escalation_id, "reject", by="lee", note="No."),
            "lee answered with reject",
        ),
        (lambda h, run: h.cancel(run.id), "withdrawn"),
        (lambda h, run: h.advance("1d"), "expired"),
    ],
)
def test_the_message_is_updated_however_the_escalation_closes(asking, slack, close, words):
    api, run = asking(approvers=[])
    assert slack.buttons() == {}
    slack.fail("POST /chat.update", Reply(503, b""))
    close(api.h, run)
    api.h.advance("1m")
    assert words in slack.texts()[0].splitlines()[0]


def test_a_message_is_updated_even_if_its_escalation_closed_while_it_was_posted(asking, slack, monkeypatch):
    api, _ = asking()
    late = api.h.submit("shop", data={"cents": 900})
    monkeypatch.setitem(fault_points.armed, "notice.after_send", lambda: api.h.cancel(late.id))
    api.h.work()
    assert ["withdrawn" in text for text in slack.texts()] == [False, True]


def test_only_slack_users_who_are_mapped_to_different_names_count_toward_two(asking, slack, effects):
    two = REFUNDS.replace("needs_approval:", "approvers: 2, needs_approval:")
    api, run = asking(two, {"UANN": "ann", "UANN2": "Ann", "UBOB": "bob"})
    approve = slack.buttons()["Approve"]
    assert [press(api, approve, user).json()["resolved"] for user in ("UANN", "UANN2", "UEVE")] == [False] * 3
    assert (api.h.escalation(run.escalation_id).tally, effects.all()) == ("1 of 2 approvals (ann)", [])
    assert press(api, approve, "UBOB").json() == {"resolved": True}
    assert api.h.get(run.id).calls[-1].approvers == ["ann", "bob"]


def test_a_slack_id_with_no_name_does_not_count_toward_two(asking, slack):
    api, run = asking(REFUNDS.replace("needs_approval:", "approvers: 2, needs_approval:"))
    assert press(api, slack.buttons()["Approve"], "UANN").json() == {"resolved": False}
    assert api.h.escalation(run.escalation_id).approvals == []
    assert "not mapped to a name" in slack.whispers[0]["text"]
