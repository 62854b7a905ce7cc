"""Backtests of runs that a Harness has made. The shop's own log shows that no tool is called again."""

import asyncio

import pydantic_ai
import pytest
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from prao import Agent, AsyncClient, InvalidInput, NotFound, UnknownAgent
from prao.agent.loading import load_catalog
from prao.testing import Call, Finish, Harness, backtest
from prao.testing.cases import read_case
from prao.testing.playing import attempt
from prao.testing.recording import record
from tests.support.agents import SHOP_TOOLS, write_agent
from tests.support.http_api import api_for, problem
from tests.support.model_server import ModelServer, call, http_error, say
from tests.support.runs import answer, play

REFUNDS = """
tools: [get_order, echo, {name: refund, needs_approval: args.cents > 100}]
playbook:
  on_divergence: fail
  steps:
    - {id: order, tool: get_order, args: {order_id: "${signal.data.order}"}}
    - {id: paid, tool: refund, args: {order_id: "${signal.data.order}", cents: "${signal.data.cents}"}}
  output: ${steps.paid.result}
"""
TOOLS = f'''{SHOP_TOOLS}
import io
from decimal import Decimal
from PIL import Image
from prao import NothingFound

@tool(effect="read", vouches=["order_id"], cache="1h")
def check_order(ctx: ToolContext, order_id: str) -> dict:
    """Check that an order is this customer's."""
    _log("check")
    if order_id != "7":
        raise NothingFound("There is none.")
    label = io.BytesIO()
    Image.new("RGB", (9, 9)).save(label, "PNG")
    ctx.attach("label.png", label.getvalue())
    return {{"total": Decimal("18.50")}}
'''
PLANNED = "tools: [check_order, get_order, {name: refund, needs_approval: false}]\ninstructions: Be kind.\n"
PRICES = {"openai:m": {"input": 1_000, "output": 0}, "openai:dear": {"input": 10_000, "output": 0}}
"""Each of the server's replies counts 100 tokens, and so costs 10 cents or a dollar."""


@pytest.fixture
def retest(tmp_path, effects):
    """Deploys nothing: it backtests `config` as the agent's new folder, and returns the report."""

    def run(h, config, code=TOOLS, **options):
        write_agent(tmp_path / "agents", "shop", config, code)
        logged, runs = effects.all(), list(h.runs())
        report = backtest(h, "shop", agents=tmp_path / "agents", **options)
        assert (effects.all(), list(h.runs())) == (logged, runs)
        return report

    return run


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def as_a_case(tmp_path, redis_url):
    def record_and_play(h, run):
        catalog = load_catalog(h._settings, [tmp_path / "agents"])
        agent = catalog.agents["shop"]
        case = read_case(record(h, h.get(run.id), agent, "recorded"), agent, catalog)
        return attempt(case, redis_url=redis_url)

    return record_and_play


def verdicts(report):
    return [(each.verdict, *each.differences) for each in report.runs]


def refunds(harness):
    """Small, middling, approved with an edit, rejected, failed, and still in the inbox."""
    h = harness(REFUNDS)
    jobs = [("1", 10), ("2", 80), ("3", 500), ("4", 600), ("missing", 5), ("6", 700)]
    runs = [play(h, data={"order": order, "cents": cents}, subject=f"s{order}") for order, cents in jobs]
    answer(h, runs[2], "approve", args={"cents": 300})
    answer(h, runs[3], "reject", note="No.")
    return h, runs


def test_a_changed_rule_or_playbook_shows_where_each_run_first_departs(harness, retest):
    h, runs = refunds(harness)
    assert verdicts(retest(h, REFUNDS)) == [("same",)] * 6

    tighter = retest(h, REFUNDS.replace("> 100", "> 50"))
    assert (tighter.same, tighter.different, tighter.runs[1].differences) == (5, 1, ["approvals"])
    departure = tighter.runs[1].departure
    assert (departure.run_id, departure.call) == (runs[1].id, "c2")
    assert departure.now == f"asked for approval of {departure.was}"

    looser = retest(h, REFUNDS.replace("> 100", "> 1000"))
    assert [each.verdict for each in looser.runs] == [
        "same",
        "same",
        "different",
        "different",
        "same",
        "different",
    ]
    assert {"writes", "approvals"} <= set(looser.runs[5].differences)
    assert "would make the write refund(order_id='6', cents=700" in looser.runs[5].stopped

    denied = retest(
        h, REFUNDS.replace("needs_approval", "deny_when: args.cents == 10, needs_approval"), limit=6
    )
    assert verdicts(denied)[0] == ("different", "writes", "status", "calls", "output")
    assert (denied.runs[0].status_was, denied.runs[0].status_now) == ("succeeded", "failed")

    reworded = retest(h, REFUNDS.replace("paid.result", "order.result.cents"), status="succeeded", limit=2)
    assert verdicts(reworded) == [("different", "output")] * 2
    assert (reworded.runs[0].departure.was, reworded.runs[0].departure.now) == (
        'answered {"refunded":80}',
        "answered 2500",
    )

    curious = retest(
        h, REFUNDS.replace("    - {id: paid", "    - {tool: echo}\n    - {id: paid"), subject="s1"
    )
    assert verdicts(curious) == [("unjudged", "calls")]
    assert "echo(value=None), which the real run did not read" in curious.runs[0].stopped


def test_approvals_by_several_people_and_an_edit_that_is_now_forbidden(harness, retest, as_a_case):
    def needing(count):
        return REFUNDS.replace("needs_approval", f"approvers: {count}, needs_approval")

    h = harness(needing(2))
    done, half_done = (play(h, data={"order": order, "cents": 500}) for order in "12")
    for run in (done, half_done):
        answer(h, run, "approve", args={"cents": 300})
    assert answer(h, done, "approve", by="bob").status == "succeeded"
    assert verdicts(retest(h, needing(2))) == [("same",)] * 2
    assert as_a_case(h, done).broken == []
    assert verdicts(retest(h, needing(3))) == [("different", "approvals")] * 2
    assert verdicts(retest(h, needing(1)))[0] == ("different", "approvals")
    forbidding = retest(h, needing("2, deny_when: args.cents == 300"))
    assert verdicts(forbidding)[0] == ("different", "approvals")
    assert "would be refused" in forbidding.runs[0].stopped


def test_the_fix_of_a_bad_deploy_goes_on_where_the_real_runs_failed(harness, retest):
    h = harness(REFUNDS.replace("data.cents", "data.cnets"))
    play(h, data={"order": "1", "cents": 10})
    (run,) = retest(h, REFUNDS).runs
    assert run.verdict == "different"
    assert run.departure.was.startswith("failed: ")
    assert run.departure.now.startswith("refund(order_id='1', cents=10")


def test_a_quota_counts_across_runs_and_one_that_older_runs_used_is_not_guessed_at(harness, retest):
    def with_quota(most):
        return REFUNDS.replace("needs_approval", f"quota: {{max: {most}, per: 1d}}, needs_approval")

    h = harness(with_quota(2))
    for order in "123":
        play(h, data={"order": order, "cents": 10})
    h.advance("25h")
    play(h, data={"order": "4", "cents": 10})
    assert [each.verdict for each in retest(h, with_quota(2)).runs] == ["same"] * 4
    assert [each.verdict for each in retest(h, with_quota(1)).runs] == ["same", "different", "same", "same"]
    assert [each.verdict for each in retest(h, with_quota(2), limit=2).runs] == ["unjudged", "same"]


WAITS = """
tools: [echo, {name: send, needs_approval: false}]
playbook:
  steps:
    - {tool: echo, args: {value: "${string(now)}"}}
    - {id: reply, tool: wait, args: {event: reply, timeout: 48h}}
    - {tool: send, when: steps.reply.result.timed_out, args: {to: ann}}
"""


def test_events_and_timeouts_come_when_they_really_did(harness, retest):
    h = harness(WAITS)
    play(h)
    h.advance("30h")
    play(h)
    h.advance("20h")
    play(h)
    h.advance("10h")
    h.emit("reply")  # too late for the first, 30 hours into the second, and 10 into the third
    h.work()
    assert verdicts(retest(h, WAITS)) == [("same",)] * 3
    sooner = retest(h, WAITS.replace("48h", "24h"))
    assert ["writes" in each.differences for each in sooner.runs] == [False, True, False]
    assert retest(h, WAITS.replace("48h", "72h")).runs[0].verdict == "unjudged"


def test_no_notice_is_sent_no_trigger_fires_and_a_missing_key_makes_no_draft(
    harness, retest, monkeypatch, tmp_path
):
    code = TOOLS.replace('targets=["to"]', 'targets=["to"], requires=["key"]')
    config = """
settings: {key: {env: MAIL_KEY}}
tools: [emit, send]
playbook: {steps: [{tool: send, args: {to: ann}}, {tool: emit, args: {type: sent}}]}
"""
    monkeypatch.setenv("MAIL_KEY", "the-key")
    h = harness(config, code=code)
    assert answer(h, play(h), "approve").status == "succeeded"
    monkeypatch.delenv("MAIL_KEY")
    with ModelServer() as slack:
        config = config.replace(
            "settings: {", f"settings: {{slack_token: xoxb-1, slack_url: '{slack.url}/', "
        )
        loud = "escalation: {notify: [{slack: '#ops'}]}\ntriggers: [{event: sent}, {every: 1s}]"
        assert verdicts(retest(h, config + loud, code)) == [("same",)]
        assert slack.requests == []


def test_a_changed_child_shows_in_its_parent_s_runs(harness, retest, tmp_path):
    parent = """
tools: [delegate]
playbook:
  steps: [{tool: delegate, for_each: [10, 80], args: {agent: clerk, data: {order: "1", cents: "${item}"}}}]
"""
    write_agent(tmp_path / "agents", "clerk", REFUNDS)
    h = harness(parent)
    run = play(h)
    assert verdicts(retest(h, parent)) == [("same",)]
    write_agent(tmp_path / "agents", "clerk", REFUNDS.replace("> 100", "> 50"))
    (compared,) = retest(h, parent).runs
    assert (compared.verdict, compared.differences) == ("different", ["approvals"])
    assert (compared.departure.agent, compared.departure.run_id) == ("clerk", run.children[1])


PYTHON = f"""{TOOLS}
import uuid
from prao import Flow

async def handle(run: Flow, data):
    reference = await run.once(uuid.uuid4)
    await run.decisions()
    order = await run.call(check_order, "7")
    await run.call(refund, "7", int(Decimal(order["total"]) * 100))
    kind = await run.solve("Find the order.", tools=[get_order], output=str)
    return [str(reference), kind]
"""


def test_a_python_playbook_gets_its_recorded_values_and_replies(harness, retest, as_a_case):
    config = f'{PLANNED}playbook: {{function: "tools:handle"}}'
    h = harness(config, code=PYTHON, model=[Call("get_order", order_id="7"), Finish("paid")])
    done = play(h)
    assert verdicts(retest(h, config, PYTHON)) == [("same",)]
    assert (done.status, as_a_case(h, done).broken) == ("succeeded", [])
    (run,) = retest(h, config, PYTHON.replace("* 100", "* 50")).runs
    assert (run.verdict, run.departure.now) == ("different", "refund(order_id='7', cents=925, hold=False)")


def test_a_celery_task_is_answered_from_the_record_too(harness, retest):
    config = """
tools:
  - {name: ship, task: shop.ship, queue: depot, effect: reversible, description: Ship.,
     parameters: {type: object}}
playbook: {steps: [{tool: ship, args: {parcel: "1"}}]}
"""
    shipped = []
    h = harness(config, code=TOOLS, tools={"ship": lambda parcel: shipped.append(parcel)})
    assert play(h).status == "succeeded"
    assert (verdicts(retest(h, config)), shipped) == ([("same",)], ["1"])


def test_a_recorded_result_keeps_its_decimals_and_its_files(harness, retest):
    config = """
tools: [check_order]
playbook:
  steps:
    - {tool: check_order, args: {order_id: "7"}, expect: result.total > 10}
    - tool: judge
      args: {question: "Whose?", input: "${{'a': 1, 'b': 2, 'c': 3, 'd': 'label.png'}}", choices: [Ann, Bob]}
"""
    h, prompts = harness(config, code=TOOLS, model=["Ann"]), []
    assert play(h).status == "succeeded"
    assert verdicts(retest(h, config)) == [("same",)]
    (run,) = retest(h, config, model=lambda prompt: prompts.append(prompt) or "Bob").runs
    assert prompts[0].messages[0].media[0].data == h.files(run.run_id)["label.png"]
    assert (run.departure.was[-8:], run.departure.now[-8:]) == ("gave Ann", "gave Bob")


def planned(harness, server, config=PLANNED, runs=1, **options):
    h = harness(config, code=TOOLS, model="openai:m", model_url=server.url, prices=PRICES, **options)
    for _ in range(runs):
        server.script(call("check_order", order_id="8"), call("check_order", order_id="7"))
        server.script(call("refund", order_id="7"), say("Refunded."))
        assert play(h, "Refund order 7 or 8.").status == "succeeded"
    server.requests.clear()
    return h


def test_the_model_is_asked_only_from_where_its_prompt_differs(harness, retest, server):
    h = planned(harness, server)
    same = retest(h, PLANNED)
    assert (verdicts(same), same.usd_spent, server.requests) == ([("same",)], 0, [])
    assert same.usd_was == same.usd_now == pytest.approx(0.4)

    server.script(say("Sorry, I may not."))
    denied = retest(h, PLANNED.replace("needs_approval: false", "deny_when: true"))
    assert verdicts(denied) == [("different", "writes", "calls", "output")]
    assert (len(server.requests), denied.usd_spent) == (1, pytest.approx(0.1))

    server.script(http_error(429, retry_after=0), call("check_order", order_id="7"))
    server.script(call("refund", order_id="7"), say("Refunded."))
    brisk = retest(h, PLANNED.replace("kind", "brisk"))
    assert verdicts(brisk) == [("different", "calls", "cost")]
    assert "Be brisk." in str(server.requests[-1])

    server.script(http_error(401))
    (run,) = retest(h, f"{PLANNED}model: {{settings: {{temperature: 1}}}}").runs
    assert (run.verdict, run.departure) == ("unjudged", None)
    assert "401" in run.stopped


def test_another_model_is_asked_until_the_cap_is_reached(harness, retest, server):
    h, seen = planned(harness, server, runs=3), []
    server.answer_with(lambda _: say("No."))
    report = retest(h, PLANNED, model="openai:dear", max_usd=1.5, progress=lambda *told: seen.append(told))
    assert [each.verdict for each in report.runs] == ["different", "different", "unjudged"]
    assert [each["model"] for each in server.requests] == ["dear", "dear"]
    assert (report.usd_spent, report.capped) == (2, True)
    assert seen == [(each, number, 3) for number, each in enumerate(report.runs, 1)]
    with pytest.raises(InvalidInput, match="PRAO_PRICES"):
        retest(h, PLANNED, model="openai:unknown")
    assert retest(h, PLANNED.replace("kind", "brisk"), max_usd=0).unjudged == 3
    assert retest(h, f"{PLANNED}model: {{loop: 'openai:unknown'}}").unjudged == 3
    assert len(server.requests) == 2


def test_a_pydantic_ai_agent_s_own_model_is_held_to_the_cap_and_its_tools_are_not_called(
    redis_url, namespace
):
    asked, paid = [], []

    def reply(messages, _):
        asked.append(messages)
        return ModelResponse(parts=[TextPart("Paid.") if len(messages) > 1 else ToolCallPart("pay", {})])

    clerk = pydantic_ai.Agent(FunctionModel(reply, model_name="clerk"))
    clerk.tool_plain(name="pay")(lambda: paid.append(1))
    shop = Agent.from_pydantic_ai("shop", clerk, reversible=["pay"])
    prices = PRICES | {"function:clerk": {"input": 1, "output": 1}}
    with Harness(shop, redis_url=redis_url, namespace=namespace, prices=prices) as h:
        assert play(h, "Pay.").output == "Paid."
        assert backtest(h, "shop", agents=shop, max_usd=0).capped
        assert "keeps its own model" in backtest(h, "shop", agents=shop, model="openai:m").runs[0].stopped
        assert len(asked) == 2
        report = backtest(h, "shop", agents=shop)
    assert (verdicts(report), len(asked), paid) == ([("same",)], 4, [1])
    assert report.usd_spent > 0


def talk(harness, **settings):
    """The look-up in the first turn is what lets the second refund with no person."""
    h = harness(
        f"{PLANNED}conversation: true\nlimits: {{replans: 0}}",
        code=TOOLS,
        model=[
            *(Call("check_order", order_id="8"), Call("check_order", order_id="7"), "Shall I?"),
            *(Call("refund", order_id="7"), "Done."),
        ],
        **settings,
    )
    return h, [play(h, text, subject="ann") for text in ("Refund order 7.", "Yes.")]


def test_a_turn_is_replayed_after_those_before_it_and_becomes_a_case_with_them(harness, retest, as_a_case):
    h, turns = talk(harness)
    config = f"{PLANNED}conversation: true\nlimits: {{replans: 0}}"
    assert verdicts(retest(h, config)) == [("same",)] * 2
    assert verdicts(retest(h, config, limit=1)) == [("same",)]
    lost = retest(h, config, model=[Call("get_order", order_id="7")])
    assert [each.verdict for each in lost.runs] == ["unjudged"] * 2
    assert turns[0].id in lost.runs[1].stopped
    reworded = retest(
        h, config, model=[Call("check_order", order_id="7"), "Now?", Call("refund", order_id="7"), "Done."]
    )
    assert [(each.verdict, bool(each.notes)) for each in reworded.runs] == [
        ("different", False),
        ("same", True),
    ]

    assert as_a_case(h, turns[1]).broken == []


def test_a_playbook_s_answer_in_an_earlier_turn_reads_alike_in_any_order_of_keys(
    harness, retest, monkeypatch
):
    monkeypatch.setenv("PRAO_MIN_REPLICAS", "1")  # which a private Redis must ignore
    config = """
conversation: true
playbook: {when: "signal.text == 'Hi'", steps: [], output: "${{'a': 1, 'b': 2, 'c': 3, 'd': 4, 'e': 5}}"}
"""
    h = harness(config, code=TOOLS, model=["Bye."])
    assert [play(h, text, subject="ann").status for text in ("Hi", "Bye")] == ["succeeded"] * 2
    assert verdicts(retest(h, config)) == [("same",)] * 2


def test_runs_that_only_the_archive_has_are_replayed_too(harness, retest, tmp_path):
    h, turns = talk(harness, archive_url=f"sqlite:///{tmp_path}/archive.db", retention="1h")
    h.advance("2h")
    assert not h._store.runs.existing(h._keys, [turn.id for turn in turns])
    assert verdicts(retest(h, f"{PLANNED}conversation: true\nlimits: {{replans: 0}}")) == [("same",)] * 2


def test_messages_come_at_the_point_where_they_really_did(harness, retest):
    def model(prompt):
        if "A later message" not in prompt.user:
            h.submit("shop", "Make it order 2.", subject="ann")
            return "Which order?"
        return "Fine." if "Never mind" in prompt.user else Call("send", to="bob")

    config = "conversation: true\ntools: [send]"
    h = harness(config, code=TOOLS, model=model)
    assert play(h, "Hello", subject="ann").status == "escalated"
    h.advance("1h")
    assert play(h, "Never mind.", subject="ann").output == "Fine."
    assert verdicts(retest(h, config)) == [("same",)]


def test_a_replay_sees_what_was_recalled_then_and_touches_no_memory(harness, retest):
    config, prompts = f"{PLANNED}memory: {{}}", []
    h = harness(config, code=TOOLS, model=[Call("get_order", order_id="7"), "Paid."])
    memory = h.memory("shop")
    memory.record("Ann likes green parcels.")
    play(h, "What does Ann like?")
    h.drain()
    memory.record("Ann likes red parcels.")
    stored = [each.id for each in memory.recall("Ann get_order", limit=50)]
    retest(
        h,
        config,
        model=lambda prompt: (
            prompts.append(prompt) or [Call("get_order", order_id="7"), "Paid."][len(prompts) - 1]
        ),
    )
    assert "green parcels" in prompts[0]
    assert "red parcels" not in prompts[0]
    h.drain()
    assert [each.id for each in memory.recall("Ann get_order", limit=50)] == stored
    assert verdicts(retest(h, config)) == [("same",)]


def test_a_report_is_kept_within_its_tenant_until_its_subject_is_erased(harness, retest):
    h, _ = refunds(harness)

    def interrupt(comparison, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        retest(h, REFUNDS, progress=interrupt)
    report = retest(h, REFUNDS.replace("> 100", "> 50"))
    assert [(each.total, each.same, each.runs) for each in h.backtests(agent="shop")] == [
        (6, 5, []),
        (6, 2, []),
    ]
    assert h.backtests(agent="other") == []
    assert asyncio.run(AsyncClient(settings=h._settings).backtest_report(report.id)) == report
    with api_for(h) as api:
        assert api.get("/v1/backtests").json()["items"][0]["id"] == report.id
        assert api.get(f"/v1/backtests/{report.id}").json() == report.model_dump(mode="json")
        problem(api.get(f"/v1/backtests/{report.id}", headers=api.token("admin", "acme")), 404)
    h.erase(subject="s2")
    assert [each.subject for each in h.backtest_report(report.id).runs] == [
        "s1",
        "s3",
        "s4",
        "smissing",
        "s6",
    ]


def test_bad_input_says_what_to_do(harness, retest, tmp_path):
    h = harness(REFUNDS)
    with pytest.raises(NotFound, match="Go further back"):
        retest(h, REFUNDS)
    with pytest.raises(InvalidInput, match="shop does not load"):
        retest(h, "tools: [refnd]")
    for wrong in ({"max_usd": float("nan")}, {"limit": 0}, {"since": "lately"}, {"model": "gpt"}):
        with pytest.raises(InvalidInput):
            retest(h, REFUNDS, **wrong)
    with pytest.raises(UnknownAgent, match="shop"):
        backtest(h, "shpo", agents=tmp_path / "agents")
