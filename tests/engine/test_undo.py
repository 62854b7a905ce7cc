import pytest

from prao import Conflict
from tests.support.agents import SHOP_TOOLS
from tests.support.runs import answer, play

WRITES = """
    tools: [tag, {name: send, needs_approval: false}]
    playbook:
      steps:
        - {tool: tag, for_each: signal.data.labels, args: {label: "${item}"}}
        - {tool: send, args: {to: ann}}
"""


def test_undo_reverses_newest_first_once_and_lists_what_it_could_not(harness, effects):
    h = harness(WRITES)
    run = play(h, data={"labels": ["a", "b"]})
    report = h.undo(run.id).output
    assert [each["call"] for each in report["undone"]] == ["c2", "c1"]
    assert report["not_undone"] == [{"call": "c3", "tool": "send", "why": "it is irreversible"}]
    assert h.undo(run.id).output == report
    assert effects.values("untag", "label") == ["b", "a"]


def test_an_undo_that_fails_does_not_stop_the_others_and_can_be_tried_again(harness, effects):
    h = harness(WRITES)
    run = play(h, data={"labels": ["a", "stuck"]})
    assert "The label is stuck." in [each["why"] for each in h.undo(run.id).output["not_undone"]]
    effects.path.write_text(effects.path.read_text() + '{"kind": "unstuck"}\n')
    assert len(h.undo(run.id).output["undone"]) == 2
    assert effects.values("untag", "label") == ["a", "stuck"]


def test_a_crash_during_an_undo_repeats_nothing(harness, effects):
    h = harness(WRITES)
    run = play(h, data={"labels": ["a", "b"]})
    h.crash_at("act.after_call")
    assert answer(h, h.undo(run.id), "happened").status == "succeeded"
    assert effects.values("untag", "label") == ["b", "a"]


def test_a_live_run_cannot_be_undone(harness):
    h = harness(WRITES)
    with pytest.raises(Conflict, match="Cancel it first"):
        h.undo(h.submit("shop").id)


def test_a_reversal_in_doubt_is_neither_called_done_nor_made_again(harness, effects):
    h = harness(WRITES)
    run = play(h, data={"labels": ["a"]})
    h.crash_at("act.after_call")
    answer(h, h.undo(run.id), "abort")
    report = h.undo(run.id).output
    assert report["undone"] == [] and "not known" in report["not_undone"][-1]["why"]
    assert effects.values("untag", "label") == ["a"]


def test_an_irreversible_tool_s_own_undo_runs_once_a_person_approves(harness, effects):
    code = f"{SHOP_TOOLS}\n@send.undo\ndef _retract(to, body, hold, result):\n    _log('retract', to=to)\n"
    h = harness(WRITES, code=code)
    undoing = h.undo(play(h, data={"labels": []}).id)
    assert not effects.all("retract")
    assert answer(h, undoing, "approve").output["undone"] == [{"call": "c1", "tool": "send"}]
    assert effects.values("retract", "to") == ["ann"]
