"""`retry(latest=True)`: from the top on today's definition, with the ledger."""

import pytest

from prao import Conflict
from prao.testing import Call
from tests.support.agents import SHOP_TOOLS, write_agent
from tests.support.runs import answer, asked, calls, play

TOOLS = (
    "tools: [get_order, delegate, {name: send, needs_approval: false}, {name: refund, needs_approval: "
    "false%s}]"
)
SEND = "{tool: send, args: {to: ann}}"


def playbook(*steps, rule=""):
    return f"{TOOLS % rule}\nplaybook: {{on_divergence: fail, steps: [{', '.join(steps)}]}}"


@pytest.fixture
def deploy(tmp_path):
    def again(h, config, code=SHOP_TOOLS, name="shop"):
        write_agent(tmp_path / "agents", name, config, code)
        h.deploy(tmp_path / "agents")

    return again


def over(h, run):
    return h.wait(h.retry(run.id, latest=True).id)


def test_a_typo_in_a_playbook(harness, deploy, effects):
    steps = SEND, "{tool: wait, args: {timeout: 1d}}", SEND, "{tool: emit, args: {type: sent}}"
    h = harness(playbook(*steps, "{tool: refund, args: {order_id: '${signal.data.oder}'}}"))
    run = play(h, data={"order": "A1"})
    h.advance("2d")
    assert h.wait(h.retry(run.id).id).status == "failed"
    deploy(h, playbook(*steps, "{tool: refund, args: {order_id: '${signal.data.order}'}}"))
    mended = over(h, run)
    assert (mended.status, mended.agent_version != run.agent_version) == ("succeeded", True)
    assert calls(mended)[4:] == [
        ("send", "replayed"),
        ("wait", "replayed"),
        ("send", "replayed"),
        ("emit", "replayed"),
        ("refund", "done"),
    ]
    assert effects.values("send", "to") == ["ann", "ann"]


def test_a_tool_that_gained_a_required_argument_while_the_run_waited(harness, deploy, effects):
    wait = "{tool: wait, args: {timeout: 1d}}"
    h = harness(playbook(SEND, wait, "{tool: send, args: {to: bob}}"))
    run = play(h)
    steps = "{tool: send, args: {to: ann, via: mail}}", wait, "{tool: send, args: {to: bob, via: mail}}"
    deploy(h, playbook(*steps), SHOP_TOOLS.replace("def send(to: str,", "def send(to: str, via: str,"))
    h.advance("2d")
    assert h.get(run.id).status == "failed"
    run = over(h, run)
    assert (run.status, effects.values("send", "to")) == ("succeeded", ["ann", "bob"])
    assert len({call.code for call in run.calls if (call.tool, call.status) == ("send", "done")}) == 2


@pytest.mark.parametrize("planner", ["playbook", "model"])
def test_a_run_that_began_under_a_temporary_denial(harness, deploy, effects, planner):
    def config(rule):
        return (
            playbook(SEND, "{tool: refund, args: {order_id: A1}}", rule=rule)
            if planner == "playbook"
            else TOOLS % rule
        )

    def model(prompt):
        if "forbids" in prompt.user:
            return Call("escalate", summary="Refunds are off.")
        return (
            "Done."
            if "Result of refund" in prompt.user
            else [Call("send", to="ann"), Call("refund", order_id="A1")]
        )

    h = harness(config(", deny_when: true"), model=model)
    run = play(h, data={"to": "ann", "order": "A1"})
    assert run.status == ("failed" if planner == "playbook" else "escalated")
    deploy(h, config(""))
    assert over(h, run).status == "succeeded"
    assert (effects.values("send", "to"), effects.values("refund", "order_id"), list(h.escalations())) == (
        ["ann"],
        ["A1"],
        [],
    )
    assert planner == "playbook" or h.prompts(run.id) == h.prompts


def test_a_rule_against_a_second_write_does_not_refuse_the_first_one_again(harness, deploy):
    once = ", deny_when: \"calls.exists(c, c.tool == 'refund' && c.ok)\""
    refund = "{tool: refund, args: {order_id: A1}}"
    h = harness(playbook(refund, "{tool: get_order, args: {order_id: missing}}", rule=once))
    run = play(h)
    deploy(
        h, playbook(refund, rule=once) + "\ndone_when: size(calls.filter(c, c.tool == 'refund' && c.ok)) == 1"
    )
    assert over(h, run).status == "succeeded"


def test_a_write_in_doubt_is_settled_first(harness, deploy, effects):
    h = harness(playbook(SEND))
    h.crash_at("act.after_call")
    run = play(h)
    deploy(h, playbook("{tool: get_order, args: {order_id: A1}}", SEND))
    run = over(h, run)
    assert asked(h, run).reason == "uncertain"
    run = answer(h, run, "happened")
    assert calls(run) == [("send", "done"), ("get_order", "done"), ("send", "replayed")]
    assert effects.values("send", "to") == ["ann"]


def test_a_child_that_failed_starts_over_too_and_no_second_one_is_made(harness, deploy, effects):
    delegating = "{tool: delegate, args: {agent: helper}, expect: result.status == 'succeeded'}"
    h = harness(playbook(delegating))
    deploy(h, playbook(SEND, "{tool: get_order, args: {order_id: missing}}"), name="helper")
    run = play(h)
    deploy(h, playbook(SEND), name="helper")
    run = over(h, run)
    assert (run.status, len(run.children), effects.values("send", "to")) == ("succeeded", 1, ["ann"])
    with pytest.raises(Conflict, match="only a failed, escalated or parked run"):
        h.retry(run.id, latest=True)


def test_a_run_that_is_parked_for_a_tool_which_is_gone(harness, deploy):
    wait = "{tool: wait, args: {timeout: 1h}}"
    h = harness(playbook(wait, SEND))
    run = play(h)
    deploy(h, f"playbook: {{steps: [{wait}]}}")
    h.advance("1h")
    assert "has the tool send" in h.get(run.id).waiting_for
    assert over(h, run).status == "succeeded"


PYTHON_PARENT = """
async def handle(run):
    await run.delegate("helper")
"""


@pytest.mark.parametrize("language", ["yaml", "python"])
def test_a_plain_retry_of_a_parent_makes_no_second_child_either(harness, deploy, effects, tmp_path, language):
    config = playbook("{tool: delegate, args: {agent: helper}, expect: result.status == 'succeeded'}")
    h = harness(config)
    if language == "python":
        (tmp_path / "agents/shop/playbook.py").write_text(PYTHON_PARENT)
        deploy(h, 'tools: [delegate]\nplaybook: {on_divergence: fail, function: "playbook:handle"}')
    deploy(h, playbook(SEND, "{tool: get_order, args: {order_id: missing}}"), name="helper")
    run = play(h)
    assert run.status == "failed"
    deploy(h, playbook(SEND), name="helper")
    run = h.wait(h.retry(run.id).id)
    assert (run.status, len(run.children), effects.values("send", "to")) == ("succeeded", 1, ["ann"])
