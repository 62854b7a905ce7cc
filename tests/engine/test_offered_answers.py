"""An escalation offers only what can work, and an agent's figures add up to its runs."""

import pytest

from prao import InvalidInput
from tests.support.runs import answer, asked, play

MAIL = """
    tools: [echo, %s]
    playbook:
      steps:
        - {id: mail, tool: send, args: {to: ann}}
        - {tool: echo, args: {value: "${steps.mail.result.sent}"}}
        - {tool: echo, when: "false", args: {value: "${steps.mail.result.id}"}}
"""


def test_with_no_model_a_rejection_ends_the_run_and_no_guidance_is_asked_for(harness, effects):
    h = harness(MAIL % "send")
    run = play(h)
    assert (asked(h, run).rejection_ends_run, asked(h, run).reads_notes) == (True, False)
    run = answer(h, run, "reject", note="Wrong person")
    assert run.status == "failed" and "Rejected by ann: Wrong person" in run.failure.message
    assert not effects.all()


def test_it_happened_needs_the_parts_of_the_result_that_the_playbook_reads(harness):
    h = harness(MAIL % "{name: send, needs_approval: false}")
    h.crash_at("act.after_call")
    run = play(h)
    assert list(asked(h, run).schema["properties"]) == ["sent", "id"]
    for value in (None, {"id": 1}):
        with pytest.raises(InvalidInput, match="sent"):
            h.resolve(run.escalation_id, "happened", value=value)
    assert answer(h, run, "happened", value={"sent": True}).status == "succeeded"


def test_a_retried_run_counts_once_and_each_call_under_its_outcome(harness):
    h = harness(MAIL % "send")
    run = play(h)
    for _ in range(2):
        assert answer(h, run, "reject").status == "failed"
        run = h.wait(h.retry(run.id).id)
    answer(h, run, "approve")
    stats = next(each for each in h.stats() if each.agent == "shop")
    assert (stats.runs, stats.outcomes["succeeded"]) == (1, 1)
    assert (stats.tool_calls, stats.tool_outcomes) == (4, {"done": 2, "denied": 2})


def test_a_cancel_says_by_whom(harness):
    h = harness(MAIL % "send")
    run = h.cancel(play(h).id, by="bob")
    assert list(h.trace(run.id))[-1].data["message"] == "It was cancelled by bob."
