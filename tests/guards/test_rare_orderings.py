"""Things that happen in an unlucky order."""

import threading

from prao import ToolError
from prao.base import fault_points
from prao.testing import Call, Finish
from tests.support.agents import write_agent
from tests.support.waiting import until

REFUNDS = "tools: [{name: refund, needs_approval: false}]"


def take_steps(h, at_most=200):
    """Returns whether the work ran out."""
    return any(not h.step() for _ in range(at_most))


def test_an_error_on_the_second_try_does_not_say_that_the_first_failed(harness):
    keys = []

    def refund(ctx, order_id, cents, hold):
        keys.append(ctx.idempotency_key)
        if len(keys) == 2:
            raise ToolError("The shop cannot be reached.")
        return {"refunded": cents}

    twice = [Call("refund", order_id="1"), Call("refund", order_id="1"), Finish()]
    h = harness(REFUNDS, model=twice, tools={"refund": refund})
    h.crash_at("act.after_call")
    run = h.wait(h.submit("shop").id)

    assert len(set(keys)) == 1
    assert h.escalation(run.escalation_id).reason == "uncertain"


def test_nor_does_an_error_that_comes_late(harness):
    code = """
        from prao import ToolContext, tool

        @tool(effect="irreversible", idempotent=True, retries=1, timeout=0.05)
        def refund(ctx: ToolContext): ...
    """
    release, threads = threading.Event(), []

    def refund():
        threads.append(None)
        if len(threads) == 1:
            raise ConnectionResetError
        release.wait(60)
        raise ToolError("The shop cannot be reached.")

    h = harness(REFUNDS, code=code, model=[Call("refund"), Finish()], tools={"refund": refund})
    toolbox, futures = h._engine.services.toolbox, []
    start = toolbox.start
    toolbox.start = lambda *given: futures.append(start(*given)) or futures[-1]
    run = h.wait(h.submit("shop").id)
    heard = threading.Event()
    futures[-1].add_done_callback(lambda _: heard.set())
    release.set()
    until(heard.is_set)

    assert [call.status for call in h.wait(run.id).calls] == ["uncertain"]


def test_a_second_try_that_finds_the_quota_taken_goes_to_a_person(harness):
    made = []

    def refund(order_id, cents, hold):
        made.append(order_id)
        return {"refunded": cents}

    config = """
        tools: [{name: refund, needs_approval: false, quota: {max: 1, per: 5s}}]
        playbook: {steps: [{tool: refund, args: {order_id: "${signal.data.order}"}}]}
    """
    h = harness(config, tools={"refund": refund})
    h.crash_at("act.after_call")
    first = h.submit("shop", data={"order": "1"})
    h.work()
    h._store.connection.clock_offset += 60  # no worker is up to take the step over
    h.submit("shop", data={"order": "2"})
    h.work()
    h._store.sweeper.sweep()

    assert take_steps(h)
    assert h.escalation(h.get(first.id).escalation_id).reason == "uncertain"
    assert made == ["1", "2"]


def test_each_answer_goes_to_the_child_that_it_was_asked_about(harness, tmp_path):
    write_agent(tmp_path / "agents", "helper", 'playbook: {steps: [], output: "${signal.data.n}"}')
    config = """
        tools: [{name: delegate, needs_approval: args.data.n > 1}]
        escalation: {expires: 1h, on_expire: reject}
        playbook:
          steps:
            - {tool: delegate, for_each: [1, 2, 3, 4], args: {agent: helper, data: {n: "${item}"}},
               on_error: continue}
    """
    h = harness(config)
    run = h.wait(h.submit("shop").id)
    h.resolve(run.escalation_id, "approve", args={"data": {"n": 20}})
    h.resolve(h.wait(run.id).escalation_id, "reject")
    h.advance("2h")

    run = h.wait(run.id)
    assert [call.status for call in run.calls] == ["done", "done", "denied", "denied"]
    assert [h.get(child).output for child in run.children] == [1, 20]


def test_a_parent_waits_for_a_child_that_is_retried_before_it_has_heard_back(harness, tmp_path):
    write_agent(tmp_path / "agents", "helper", "playbook: {steps: [{tool: ask_human, args: {question: Ok}}]}")
    h = harness("playbook: {steps: [{tool: delegate, args: {agent: helper}}]}")
    parent = h.wait(h.submit("shop").id)
    (child,) = parent.children
    h.resolve(h.get(child).escalation_id, "abort")
    h.step()
    h.retry(child)

    assert take_steps(h)
    assert h.get(parent.id).status == "waiting"
    h.resolve(h.get(child).escalation_id, "answer", value="yes")
    assert h.wait(parent.id).calls[0].result["status"] == "succeeded"


NOISY = """
    conversation: true
    triggers: [{event: mail.received}]
    perceive: {threshold: 0.4}
"""


def test_a_job_is_not_ignored_with_the_event_whose_conversation_it_joined(harness):
    h = harness(NOISY, model=[Finish("On it")])
    h.emit("mail.received", "Out of office", subject="ann", urgency=0, impact=0)
    run = h.wait(h.submit("shop", "Where is my order?", subject="ann").id)

    assert run.status == "succeeded"
    assert "Where is my order?" in h.prompts[0]


def test_nor_when_it_joins_while_the_event_is_being_weighed(harness, monkeypatch):
    h = harness(NOISY, model=[Finish("On it")])
    (run_id,) = h.emit("mail.received", "Out of office", subject="ann", urgency=0, impact=0).run_ids
    with monkeypatch.context() as patch:
        patch.setitem(
            fault_points.armed, "perceive.before_commit", lambda: h.submit("shop", "Hi", subject="ann")
        )
        h.step()

    assert h.wait(run_id).status == "succeeded"


def test_a_write_that_a_crash_cut_short_counts_toward_the_limit(harness, effects):
    refunds = [Call("refund", order_id=order) for order in "12"]
    h = harness(f"{REFUNDS}\nlimits: {{tool_calls: 1}}", model=[*refunds, Finish()])
    h.crash_at("act.after_result")
    run = h.wait(h.submit("shop").id)

    assert effects.values("refund", "order_id") == ["1"]
    assert (run.usage.tool_calls, run.failure.reason) == (1, "limit")
