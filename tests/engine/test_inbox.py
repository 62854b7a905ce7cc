from concurrent.futures import ThreadPoolExecutor

import pytest

from prao import Conflict, InvalidInput, NotFound
from prao.testing import Call
from tests.support.agents import SHOP_TOOLS, write_agent
from tests.support.runs import answer, asked, calls, entries, play

REFUND = """
    tools: [{name: refund, %s}]
    playbook:
      on_divergence: fail
      steps: [{tool: refund, args: {order_id: "7", cents: "${signal.data.cents}"}}]
"""
RULES = REFUND % "needs_approval: args.cents > 50, deny_when: args.cents > 1000"


def test_an_irreversible_call_waits_for_approval_of_its_whole_arguments(harness, effects):
    h = harness(REFUND % "deny_when: false")
    run = play(h, "Money back, please", data={"cents": 5})
    escalation = asked(h, run)
    assert (run.status, escalation.reason, effects.all()) == ("escalated", "approval", [])
    assert escalation.call.args == {"order_id": "7", "cents": 5, "hold": False}
    assert "Money back, please" in escalation.summary and "cents=5" in escalation.summary
    assert list(h.escalations()) == list(h.escalations(agent="shop", run_id=run.id)) == [escalation]
    run = answer(h, run, "approve")
    assert (run.status, effects.values("refund", "cents"), list(h.escalations())) == ("succeeded", [5], [])
    assert h.escalation(escalation.id).resolution.by == "ann"


def test_the_trace_says_who_made_each_write_and_on_what_authority(harness):
    h = harness(RULES)
    by_rule, by_person = play(h, data={"cents": 5}), answer(h, play(h, data={"cents": 60}), "approve")
    (first,), (second,) = entries(h, by_rule, "write"), entries(h, by_person, "write")
    assert (first["agent"], first["version"]) == ("shop", by_rule.agent_version)
    assert (first["authority"], first["args"]["cents"]) == (
        "`needs_approval: args.cents > 50` does not hold",
        5,
    )
    assert (second["authority"], second["args"]["cents"]) == ("approved by ann", 60)


def test_an_edit_is_what_runs(harness, effects):
    h = harness(RULES)
    run = answer(h, play(h, data={"cents": 600}), "approve", args={"cents": 300})
    assert (run.status, effects.values("refund", "cents")) == ("succeeded", [300])


def test_an_edit_cannot_pass_deny_when(harness, effects):
    h = harness(RULES)
    run = play(h, data={"cents": 600})
    with pytest.raises(InvalidInput, match="forbids this call"):
        answer(h, run, "approve", args={"cents": 5000})
    assert (asked(h, run).status, effects.all()) == ("open", [])


def test_a_rule_deployed_meanwhile_holds_on_resuming(harness, effects, tmp_path):
    h = harness(RULES)
    run = play(h, data={"cents": 600})
    h.deploy(write_agent(tmp_path / "agents", "shop", REFUND % "deny_when: args.cents > 100"))
    assert (calls(answer(h, run, "approve")), effects.all()) == ([("refund", "denied")], [])


def test_a_default_that_has_changed_since_the_approval_is_asked_about_again(harness, effects, tmp_path):
    config = 'tools: [refund]\nplaybook: {steps: [{tool: refund, args: {order_id: "7"}}]}'
    h = harness(config)
    run = play(h)
    h.deploy(write_agent(tmp_path / "agents", "shop", config, SHOP_TOOLS.replace("int = 100", "int = 99900")))
    run = answer(h, run, "approve")
    assert (asked(h, run).call.args["cents"], effects.all()) == (99900, [])


def test_an_approval_covers_one_call(harness, effects):
    h = harness("tools: [send]", model=[Call("send", to="a"), Call("send", to="b")])
    run = answer(h, play(h), "approve")
    assert (asked(h, run).call.args["to"], effects.values("send", "to")) == ("b", ["a"])


def test_a_rejection_is_a_replan_that_carries_the_note(harness, effects):
    h = harness("tools: [send]", model=[Call("send", to="a"), "Not sent."])
    run = answer(h, play(h), "reject", note="They asked for no mail")
    assert (run.replans, calls(run), effects.all()) == (1, [("send", "denied")], [])
    assert "They asked for no mail" in h.prompts[1]


@pytest.mark.parametrize("rule", ["signal.data.absent > 1", "args.cents"])
def test_a_rule_that_cannot_be_evaluated_fails_closed(harness, effects, rule):
    h = harness(REFUND % f"needs_approval: {rule}")
    assert "cannot be checked" in asked(h, play(h, data={"cents": 5})).summary
    h = harness(REFUND % f"needs_approval: false, deny_when: {rule}")
    assert calls(play(h, data={"cents": 5})) == [("refund", "denied")]
    assert effects.all() == []


@pytest.mark.parametrize(
    ("action", "details", "told"),
    [
        ("answer", {"value": 1}, "approve, reject, abort"),
        ("approve", {"args": {"cents": "many"}}, "cents"),
        ("approve", {"args": {"sense": 1}}, "sense"),
        ("reject", {"args": {"cents": 1}}, "args is for approve"),
    ],
)
def test_a_slip_leaves_the_escalation_open(harness, action, details, told):
    h = harness(RULES)
    run = play(h, data={"cents": 60})
    with pytest.raises(InvalidInput, match=told):
        h.resolve(run.escalation_id, action, **details)
    assert asked(h, run).status == "open"


def test_an_answer_must_fit_its_schema(harness):
    h = harness("""
        playbook:
          steps: [{id: n, tool: ask_human, args: {question: How many?, schema: {type: integer}}}]
          output: ${steps.n.result}
    """)
    run = play(h)
    assert (asked(h, run).question, asked(h, run).schema) == ("How many?", {"type": "integer"})
    with pytest.raises(InvalidInput):
        answer(h, run, "answer", value="some")
    assert answer(h, run, "answer", value=0).output == 0


def test_of_many_people_at_once_one_wins_and_the_others_are_told(harness, effects):
    h = harness(RULES)
    run = play(h, data={"cents": 60})
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(h.resolve, run.escalation_id, "approve", by=f"p{n}") for n in range(8)]
    (winner,) = [each.result().resolution.by for each in tries if not each.exception()]
    losers = [each.exception() for each in tries if each.exception()]
    assert all(isinstance(each, Conflict) and f"by {winner}" in str(each) for each in losers)
    assert (h.wait(run.id).status, len(effects.all("refund_call"))) == ("succeeded", 1)


def test_the_inbox_lists_the_most_pressing_first_and_pages_by_itself(harness):
    h = harness(RULES)
    ordinary = [play(h, data={"cents": 60}).id for _ in range(104)]
    urgent = play(h, data={"cents": 60}, urgency=1).id
    seen = []
    for escalation in h.escalations():
        seen.append(escalation.run_id)
        h.resolve(escalation.id, "abort")
    assert seen == [urgent, *ordinary]
    assert h.wait(urgent).failure.reason == "aborted"


def test_cancelling_withdraws_the_escalation(harness):
    h = harness(RULES)
    run = play(h, data={"cents": 60})
    assert (h.cancel(run.id).status, list(h.escalations())) == ("cancelled", [])
    with pytest.raises(Conflict, match="withdrawn"):
        h.resolve(run.escalation_id, "approve")
    with pytest.raises(NotFound):
        h.escalation("nothing")


@pytest.mark.parametrize(("on_expire", "reason"), [("fail", "expired"), ("reject", "diverged")])
def test_an_escalation_expires_at_its_deadline(harness, effects, on_expire, reason):
    h = harness(f"{RULES}    escalation: {{expires: 3d, on_expire: {on_expire}}}\n")
    run = play(h, data={"cents": 60})
    assert (asked(h, run).expires_at - asked(h, run).created_at).total_seconds() == pytest.approx(3 * 86_400)
    h.advance("71h")
    assert asked(h, run).status == "open"
    h.advance("2h")
    assert (asked(h, run).status, h.get(run.id).failure.reason, effects.all()) == ("expired", reason, [])
