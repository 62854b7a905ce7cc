import html
import json

import httpx2
import pytest

from prao import ToolError
from prao.connectors.slack import Slack
from tests.support.jira_double import CREATE, SEARCH, JiraDouble
from tests.support.needs import shared_data
from tests.support.openapi_double import HANG_UP, Reply
from tests.support.slack_double import POST, SlackDouble
from tests.support.waiting import free_port

HELLO = {"channel": "#meetings", "text": "Hello"}
TASK = {"project": "OPS", "summary": "Renew the\ncertificate", "description": "a\n\n*b*", "due": "2027-03-05"}
TOO_FAST = Reply(429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 17})


@pytest.fixture
def slack():
    with SlackDouble() as double:
        yield double


@pytest.fixture
def jira():
    with JiraDouble() as double:
        yield double


@pytest.fixture
def calling(harness, slack, jira):
    """`calling(tool, args, …)` runs those calls, and returns the run and its trace."""

    def run(tool, *calls, crash=None, **settings):
        playbook = {"on_divergence": "fail", "steps": [{"tool": tool, "args": args} for args in calls]}
        config = {"settings": slack.settings | jira.settings | settings, "playbook": playbook}
        config["tools"] = [{"name": tool, "needs_approval": False}]
        h = harness("\n".join(f"{key}: {json.dumps(value)}" for key, value in config.items()), code="")
        if crash:
            h.crash_at(crash)
        ended = h.wait(h.submit("shop").id)
        return ended, list(h.trace(ended.id))

    return run


def test_text_cannot_become_a_mention_and_a_long_one_is_split(calling, slack):
    text = "<!channel> R&D <https://example.com|click>\n" + "A line of the digest.\n" * 400
    run, _ = calling("post_to_slack", HELLO | {"text": text})
    (message,) = slack.messages
    assert run.calls[0].result == {"channel": slack.channels["meetings"], "ts": message["ts"]}
    assert slack.texts() == [text.strip()]
    assert {block["text"]["type"] for block in message["blocks"]} == {"plain_text"}
    assert message["text"].startswith("&lt;!channel&gt; R&amp;D &lt;")


@pytest.mark.parametrize("thread", [None, "1600000000.000100"])
@pytest.mark.parametrize("landed", [True, False])
@pytest.mark.parametrize("mishap", [HANG_UP, Reply(503, b"<html>")])
def test_a_post_with_no_answer_ends_up_posted_once(calling, slack, mishap, landed, thread):
    slack.fail(POST, mishap, landed=landed)
    run, _ = calling("post_to_slack", HELLO | {"thread": thread})
    assert (run.status, slack.texts()) == ("succeeded", ["Hello"])


@pytest.mark.parametrize(
    "text", ["<&>" * 2_000, "a" + "&" * 3_000, "€" * 5_000], ids=["markup", "cut", "wide"]
)
def test_any_message_that_was_posted_can_be_updated(slack, text):
    client = Slack(slack.settings)
    posted = client.post("#sales", "Hello", "k")
    client.update(posted["channel"], posted["ts"], text, "k")

    assert "".join(slack.texts()).replace("\n", "") == text
    assert html.escape(html.unescape(slack.messages[0]["text"])) == slack.messages[0]["text"]


def test_finding_a_post_needs_only_the_scopes_for_its_kind_of_channel(slack):
    client, slack.private = Slack(slack.settings), {"sales"}
    public, private = (client.post(channel, "Hello", "k") for channel in ("#meetings", "#sales"))
    assert client.find("#sales", "k") == private

    slack.scopes.remove("groups:read")
    assert client.find("#meetings", "k") == public
    with pytest.raises(ToolError, match="the scope groups:read"):
        client.find("#sales", "k")


def test_a_worker_that_dies_after_a_write_does_not_repeat_it(calling, slack, jira):
    posted, _ = calling("post_to_slack", HELLO, crash="act.after_call")
    filed, _ = calling("create_jira_issue", TASK, crash="act.after_call")
    assert (posted.status, slack.texts()) == ("succeeded", ["Hello"])
    assert (filed.calls[0].result["key"], list(jira.issues)) == ("OPS-1", ["OPS-1"])


def test_rate_limits_are_waited_out(calling, slack, jira):
    slack.fail(POST, TOO_FAST)
    jira.fail(CREATE, TOO_FAST)
    for run, trace in calling("post_to_slack", HELLO), calling("create_jira_issue", TASK):
        assert run.status == "succeeded"
        assert [entry.data["after"] for entry in trace if entry.type == "retry"] == [17]


@pytest.mark.parametrize(
    ("tool", "args", "settings", "advice"),
    [
        ("post_to_slack", HELLO, {"slack_token": "xoxb-old"}, "Set slack_token"),
        ("post_to_slack", HELLO | {"channel": "#nowhere"}, {}, "invite the app"),
        ("post_to_slack", HELLO, {"slack_url": "CLOSED"}, "could not be reached"),
        ("create_jira_issue", TASK, {"jira_token": "old"}, "current API token"),
        ("create_jira_issue", TASK | {"project": "NOPE"}, {}, "valid project is required"),
        ("create_jira_issue", TASK, {"jira_url": "CLOSED"}, "could not be reached"),
        ("get_jira_issue", {"key": "OPS-9"}, {}, "Issue does not exist"),
        ("get_jira_issue", {"key": "OPS-9"}, {"jira_token": None}, "Set jira_token"),
    ],
)
def test_a_failure_says_what_to_do(calling, tool, args, settings, advice):
    closed = {name: f"http://127.0.0.1:{free_port()}" for name in settings if settings[name] == "CLOSED"}
    run, _ = calling(tool, args, **settings | closed)
    assert run.calls[0].status == "failed"
    assert advice in run.calls[0].error


def test_an_issue_is_filed_and_read_back(calling, jira):
    calling("create_jira_issue", TASK)
    jira.done.add("OPS-1")
    issue = calling("get_jira_issue", {"key": "OPS-1"})[0].calls[0].result
    assert (issue["summary"], issue["due"], issue["done"]) == ("Renew the certificate", "2027-03-05", True)
    assert [each["content"][0]["text"] for each in jira.issues["OPS-1"]["description"]["content"]] == [
        "a",
        "*b*",
    ]


def test_a_project_without_due_dates_gets_the_date_in_the_description(calling, jira):
    jira.not_on_the_form.add("duedate")
    calling("create_jira_issue", TASK)
    assert "Due 2027-03-05." in json.dumps(jira.issues["OPS-1"]["description"])


@pytest.mark.parametrize("lacking", [{"labels"}, {"labels", "duedate"}])
def test_a_project_without_labels_gets_its_issue_once_despite_a_crash(calling, jira, lacking):
    jira.not_on_the_form = lacking
    run, _ = calling("create_jira_issue", TASK, crash="act.after_call")

    assert (run.calls[0].result["key"], list(jira.issues)) == ("OPS-1", ["OPS-1"])
    assert "2027-03-05" in json.dumps(jira.issues["OPS-1"])


def test_a_token_with_scopes_goes_through_the_gateway_and_links_lead_to_the_site(calling):
    with JiraDouble(gateway="/ex/jira/1234-abcd") as scoped:
        run, _ = calling("create_jira_issue", TASK, **scoped.settings)
    assert run.calls[0].result == {"key": "OPS-1", "url": "https://jira.example/browse/OPS-1"}


def test_a_login_that_jira_ignores_is_not_taken_for_a_wrong_project(calling, jira):
    failed = {"X-Seraph-LoginReason": "AUTHENTICATED_FAILED"}
    jira.fail(CREATE, Reply(400, {"errors": {"project": "valid project is required"}}, failed))
    assert "api.atlassian.com/ex/jira" in calling("create_jira_issue", TASK)[0].calls[0].error


@pytest.mark.parametrize(("lag", "status"), [(2, "succeeded"), (20, "escalated")])
def test_a_search_that_lags_never_leads_to_a_second_issue(calling, jira, lag, status):
    jira.fail(CREATE, Reply(502, b""), landed=True)
    jira.fail(SEARCH, *[Reply(200, {"issues": []})] * lag)
    run, _ = calling("create_jira_issue", TASK)
    assert (run.status, list(jira.issues)) == (status, ["OPS-1"])


def test_the_doubles_refuse_what_the_documents_do_not_allow(slack, jira):
    shared_data("openapi")
    with httpx2.Client(headers={"Authorization": "any"}) as client:
        client.post(f"{slack.url}/api/chat.postMessage", json={"txt": "Hello", "mrkdwn": "perhaps"})
        client.post(f"{jira.url}/rest/api/3/search/jql", json={"maxResults": "one"})
        client.get(f"{jira.url}/rest/api/2/issue/OPS-1")
    said = "\n".join([slack.refused.pop(), jira.refused.pop(), jira.refused.pop()])
    for fault in ("channel is required", "txt is no parameter", "mrkdwn:", "body.maxResults:", "not served"):
        assert fault in said
