"""meeting-digest with its services connected. Its other cases are in agents/meeting-digest/evals."""

import json
import re
from datetime import UTC, datetime

import pytest
from tests.support.built_in.meeting_digest.transcription import transcribe

from prao import RetryLater, ToolError
from prao.connectors.calendar import Calendar
from prao.testing import Call, Finish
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

    h = digests({"part_size": 12_000}, model=model)
    run = digest(h, files=[shared_data("qmsum") / "meetings/Bmr014.json"])
    assert run.output["summary"] == "All of it."
    assert len(h.prompts) > 5 and max(len(prompt.user) for prompt in h.prompts) < 15_000


def test_a_meeting_that_fits_is_read_whole_in_one_call(digests):
    file = shared_data("qmsum") / "meetings/ES2004b.json"
    h = digests(model=[Finish({"summary": "All of it.", "decisions": [], "action_items": []})])
    assert digest(h, files=[file]).output["summary"] == "All of it."
    turns = [turn["content"] for turn in json.loads(file.read_text())["meeting_transcripts"]]
    longest = [max(stretch, key=len) for stretch in (turns[:20], turns[-20:])]
    assert all(max(turn.split("{"), key=len).split("}")[-1].strip() in h.prompts[0].user for turn in longest)


def test_a_later_part_finds_what_a_remark_points_to_and_can_change_an_item(digests):
    talk = "".join(f"Ann: Remark {n} is about the weather.\nBo: So it is.\n" for n in range(25))
    text = f"Bo: I will renew the Hansa lease.\n{talk}Cy: I will take the lease over from Bo."
    notes = {"summary": "", "decisions": []}

    def model(prompt):
        if "Sum up the whole" in prompt.user:
            return Finish("All.")
        if "part 1 of" in prompt.user:
            return Finish(notes | {"action_items": [{"task": "Renew", "quote": "I will renew the"}]})
        name = re.search(r"the (\w+) lease", prompt.user)
        if not name:
            return Call("search_transcript", words="lease")
        item = {"task": f"Renew {name[1]}", "owner": "Cy", "quote": "I will renew the"}
        ended = {"id": re.search(r'"id": ?"(\w+)"', prompt.user)[1], "quote": "take the lease over"}
        return Finish(notes | {"action_items": [item], "withdrawn": [ended]})

    run = digest(digests({"part_size": 1_000}, model=model), files={"talk.txt": text.encode()})
    assert [(item["task"], item["owner"]) for item in run.output["action_items"]] == [("Renew Hansa", "Cy")]
    assert "search_transcript" in [call.tool for call in run.calls]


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
