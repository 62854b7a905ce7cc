import json
import shlex

import pytest

from tests.support.agents import write_agent
from tests.support.openapi_double import HANG_UP, Reply
from tests.support.slack_double import POST, SlackDouble
from tests.support.waiting import until

SLOW_DOWN = Reply(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 30})


@pytest.fixture
def slack(monkeypatch):
    with SlackDouble() as double:
        monkeypatch.setenv("BOT", double.token)
        yield double


def config(slack, *notify, **settings):
    settings = slack.settings | {"slack_token": {"env": "BOT"}} | settings
    return f"""
    settings: {json.dumps(settings)}
    escalation: {json.dumps({"notify": notify or [{"slack": "#support"}]})}
    playbook:
      steps: [{{id: ask, tool: ask_human, args: {{question: Ship it?, choices: ["yes", "it's late"]}}}}]
      output: ${{steps.ask.result}}
    """


def failures(client, run):
    return [entry.data for entry in client.trace(run.id) if entry.type == "not_notified"]


def test_a_notice_holds_the_summary_and_commands_and_its_message_is_kept(harness, slack):
    h = harness(config(slack), tenant="acme")
    run = h.wait(h.submit("shop", f"Order 7, and by mistake {slack.token}").id)
    escalation = h.escalation(run.escalation_id)
    (text,) = slack.texts("#support")
    assert "Order 7, and by mistake [secret]" in text
    assert "It asks: Ship it?" in text
    commands = [shlex.split(line) for line in text.splitlines() if line.startswith("prao resolve")]
    assert ["prao", "resolve", escalation.id, "answer", "--value=it's late", "--tenant=acme"] in commands
    place = {"channel": slack.channels["support"], "ts": slack.messages[0]["ts"]}
    assert escalation.notified == [{"slack": "#support"} | place]


def test_a_notice_backs_off_and_is_dropped_once_its_escalation_has_closed(harness, slack):
    h = harness(config(slack))
    slack.fail(POST, SLOW_DOWN, SLOW_DOWN)
    answered, still_open = (h.wait(h.submit("shop").id) for _ in range(2))
    h.resolve(answered.escalation_id, "answer", value="yes")
    h.advance("5s")
    assert slack.texts() == []
    h.advance("2d")
    (text,) = slack.texts()
    assert still_open.escalation_id in text


def test_a_notice_that_landed_unseen_is_not_posted_again(harness, slack):
    h = harness(config(slack))
    slack.fail(POST, HANG_UP, landed=True)
    cut_off = h.wait(h.submit("shop").id)
    h.crash_at("notice.after_send")
    crashed = h.wait(h.submit("shop").id)
    assert h.escalation(crashed.escalation_id).notified == []
    h.advance("1h")
    kept = [h.escalation(run.escalation_id).notified[0]["ts"] for run in (cut_off, crashed)]
    assert kept == [message["ts"] for message in slack.messages]


def test_a_refusal_is_in_the_trace_and_does_not_stop_the_other_notices(harness, slack):
    h = harness(config(slack, {"slack": "#nowhere"}, {"slack": "#support"}))
    run = h.wait(h.submit("shop").id)
    (failure,) = failures(h, run)
    assert (failure["slack"], failure["given_up"]) == ("#nowhere", True)
    assert "invite the app" in failure["error"]
    assert (run.status, len(slack.texts("#support"))) == ("escalated", 1)


def test_a_notice_is_given_up_after_about_a_day(harness, slack, monkeypatch):
    monkeypatch.delenv("BOT")
    h = harness(config(slack))
    run = h.wait(h.submit("shop").id)
    h.advance("20h")
    assert [failure["given_up"] for failure in failures(h, run)] == [False]
    h.advance("10h")
    assert [failure["given_up"] for failure in failures(h, run)] == [False, True]
    assert "has no slack_token" in failures(h, run)[1]["error"]


def test_another_worker_delivers_what_a_dead_one_had_queued(fleet, slack):
    write_agent(fleet.agents, "shop", config(slack), tools="")
    first = fleet.start(BOT="")
    run = fleet.client.wait(fleet.client.submit("shop").id, timeout=60)
    until(lambda: failures(fleet.client, run))
    first.kill()
    fleet.start()
    until(lambda: fleet.client.escalation(run.escalation_id).notified, timeout=120)
    assert len(slack.texts("#support")) == 1


def test_a_reminder_comes_each_day_until_someone_answers(harness, slack):
    h = harness(config(slack).replace('{"notify"', '{"remind": "1d", "notify"'))
    run = h.wait(h.submit("shop").id)
    counts = []
    for wait in ("23h", "2h", "1d"):
        h.advance(wait)
        counts.append(sum(text.startswith("Reminder: ") for text in slack.texts()))
    h.resolve(run.escalation_id, "answer", value="yes")
    h.advance("5d")
    assert (counts, len(slack.texts())) == ([0, 1, 2], 3)
