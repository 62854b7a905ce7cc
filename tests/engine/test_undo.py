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


@pytest.mark.parametrize(
    ("labels", "status", "told"),
    [
        (["a"], "succeeded", None),
        (["stuck"], "failed", "Nothing was undone. send: it is irreversible. tag: The label is stuck."),
        (["a", "stuck"], "failed", "Only 1 of 3 changes could be undone."),
        ([], "failed", "Nothing was undone. send: it is irreversible."),
    ],
)
def test_an_undo_fails_unless_it_did_its_work_and_is_linked_both_ways(harness, labels, status, told):
    h = harness(WRITES)
    run = play(h, data={"labels": labels})
    undoing = h.undo(run.id)
    assert (undoing.status, undoing.undo_of, h.get(run.id).undone_by) == (status, run.id, undoing.id)
    assert not told or undoing.failure.message.startswith(told)
    for again in (h.undo, h.retry):
        with pytest.raises(Conflict, match=f"undo run {run.id} again"):
            again(undoing.id)


@pytest.mark.parametrize(("labels", "may_retry"), [([], True), (["stuck"], True), (["a"], False)])
def test_only_an_undo_that_reversed_something_stops_a_retry(harness, labels, may_retry):
    h = harness(WRITES.replace("{name: send, needs_approval: false}", "send"))
    run = answer(h, play(h, data={"labels": labels}), "abort")
    h.undo(run.id)
    if may_retry:
        assert h.wait(h.retry(run.id).id).status == "escalated"
    else:
        with pytest.raises(Conflict, match="has been undone"):
            h.retry(run.id)
