"""meeting-digest with its services connected. Its other cases are in agents/meeting-digest/evals."""

import json
from datetime import UTC, datetime

import pytest
from tests.support.built_in.meeting_digest.transcription import transcribe

from prao import RetryLater, ToolError
from prao.connectors.calendar import Calendar
from prao.testing import Finish
from tests.support.jira_double import CREATE, JiraDouble
from tests.support.needs import shared_data
from tests.support.openapi_double import HANG_UP, Reply
from tests.support.slack_double import SlackDouble
from tests.support.transcription_double import TRANSCRIBE, TranscriptionDouble

pytest_plugins = ["tests.support.caldav_server"]

PROMISES = "Ann: I'll send the plan to <!channel> by Friday.\nBo: I will book the large room."
HEARD = [{"start": 0.0, "text": " Hello."}, {"start": 61.2, "text": " I will send the new plan."}]


@pytest.fixture
def digests(harness):
    def make(settings=None, **options):
        config = f"extends: meeting-digest\nsettings: {json.dumps({'slack_token': None} | (settings or {}))}"
        return harness(config, code="", memory=True, **options)

    return make


@pytest.fixture
def jira():
    with JiraDouble() as double:
        double.settings["jira_project"] = "OPS"
        yield double


def digest(h, text="", **job):
    return h.wait(h.submit("shop", text, **job).id)


def test_only_approved_tickets_are_filed_and_closing_one_closes_its_item(digests, jira):
    with SlackDouble() as slack:
        h = digests(jira.settings | slack.settings)
        run = digest(h, PROMISES, data={"date": "2027-03-02"})
        assert "Ann, due 2027-03-05" in slack.texts("#meetings")[0] and not jira.issues
        for verdict in ("approve", "reject"):
            h.resolve(run.escalation_id, verdict, by="ann")
            run = h.wait(run.id)
        assert (run.status, run.output["slack"], run.output["tickets"]["filed"]) == (
            "succeeded",
            "posted",
            ["OPS-1"],
        )
        assert [issue["duedate"] for issue in jira.issues.values()] == ["2027-03-05"]

        jira.done.add("OPS-1")
        (followed,) = digest(h, "Ann: Nothing new.", data={"date": "2027-03-09"}).output["follow_up"]
        assert (followed["ticket"], followed["status"]) == ("OPS-1", "done")
        assert digest(h, "Ann: Still nothing.", data={"date": "2027-03-16"}).output["follow_up"] == []


def test_a_meeting_sent_again_after_a_failure_files_each_ticket_once(digests, jira):
    h = digests(jira.settings | {"review_tickets": False})
    jira.fail(CREATE, None, landed=True)
    jira.fail(CREATE, Reply(403, {}))
    assert "permission" in digest(h, PROMISES).failure.message
    assert digest(h, PROMISES).output["tickets"]["filed"] == ["OPS-1", "OPS-2"]
    assert len(jira.issues) == 2


def test_a_due_date_goes_into_the_calendar_once(digests, calendar):
    h = digests(calendar)
    added = [digest(h, PROMISES, data={"date": "2027-03-02"}).output["calendar"]["added"] for _ in range(2)]
    (entry,) = Calendar(calendar).between(datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 4, 1, tzinfo=UTC))
    assert (added, entry.start.day, entry.title) == ([1, 0], 5, "Due: Send the plan to <!channel> by Friday")


def test_a_long_meeting_is_read_in_parts_of_one_size_and_summed_up(digests):
    def model(prompt):
        whole = "Sum up the whole" in prompt.user
        return Finish("All of it." if whole else {"summary": "A part.", "decisions": [], "action_items": []})

    h = digests(model=model)
    run = digest(h, files=[shared_data("qmsum") / "meetings/Bmr014.json"])
    assert run.output["summary"] == "All of it."
    assert len(h.prompts) > 5 and max(len(prompt.user) for prompt in h.prompts) < 15_000


def test_a_recording_is_transcribed_once_the_service_has_room(digests):
    with TranscriptionDouble(HEARD) as service:
        service.fail(TRANSCRIBE, Reply(429, {}, {"Retry-After": 30}))
        run = digest(
            digests(service.settings | {"transcription_model": "whisper-large-v3"}),
            files={"GMT20270302-090000.m4a": b"sound"},
        )
        assert service.requests[-1].body["file"] == b"sound"
    assert run.output["meeting"].endswith("2027-03-02")
    assert [(item["task"], item["at"]) for item in run.output["action_items"]] == [
        ("Send the new plan", "0:01:01")
    ]


def test_the_default_model_gives_no_times_and_is_not_asked_for_them(digests):
    with TranscriptionDouble(HEARD) as service:
        run = digest(digests(service.settings), files={"GMT20270302-090000.opus": b"sound"})
        (cue,) = transcribe(b"sound", "a.mp3", service.settings)
    assert [request.body["model"] for request in service.requests] == [b"gpt-transcribe"] * 2
    assert cue.text == "Hello. I will send the new plan."
    assert [item["task"] for item in run.output["action_items"]] == ["Send the new plan"]


@pytest.mark.parametrize(
    ("settings", "reply", "error", "advice"),
    [
        ({"transcription_url": None}, None, ToolError, "Set transcription_url"),
        ({"transcription_key": None}, None, ToolError, "Check transcription_key"),
        ({}, Reply(429, {"error": {"code": "insufficient_quota"}}), ToolError, "no credit"),
        ({}, Reply(413, {}), ToolError, "Split the recording"),
        ({}, Reply(200, b"<html>"), ToolError, "Check that address"),
        ({}, Reply(200, {"text": ""}), ToolError, "No speech"),
        ({}, HANG_UP, RetryLater, "Check transcription_url"),
    ],
)
def test_a_failed_transcription_says_what_to_do(settings, reply, error, advice, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")  # which is for another service, and is not sent
    with TranscriptionDouble(HEARD) as service, pytest.raises(error, match=advice):
        service.fail(TRANSCRIBE, *filter(None, [reply]))
        transcribe(b"sound", "a.mp3", service.settings | settings)
