"""A case fails when it should, and says where and why."""

import json
import os
from textwrap import dedent

import pytest
from ruamel.yaml import YAML

from prao import InvalidInput
from prao.agent.loading import catalog
from prao.base.values import as_json
from prao.testing import Call, Finish
from prao.testing.cases import read_cases
from prao.testing.playing import attempt
from prao.testing.recording import record
from tests.support.agent_folders import catalog_of, write
from tests.support.agents import write_agent

TOOLS = '''
from pathlib import Path
from prao import ToolContext, tool

@tool(effect="irreversible", idempotent=True, targets=[], requires=["key"])
def pay(ctx: ToolContext, cents: int) -> dict:
    """Pay."""
    with ctx.locate("paid.log").open("a") as log:
        print(cents, file=log)
    return {"paid": cents}
'''
AGENT = """
settings: {cents: 1, key: {env: PAYER_KEY}}
limits: {usd: 1}
tools: [pay]
triggers: [{event: due}]
playbook:
  when: signal.text != 'think'
  steps:
    - {id: pay, tool: pay, args: {cents: "${settings.cents}"}}
    - {tool: wait, args: {timeout: 2d}}
    - {id: mood, tool: judge, args: {question: Happy, choices: [yes, no]}}
  output: {paid: "${steps.pay.result}", mood: "${steps.mood.result}"}
"""
STORY = """\
settings: {cents: 5, key: k}
triggers: true
tools: {pay: [{times: 1, retry_later: Busy.}, {args: {cents: 5}, result: [ok]}]}
model: [{finish: yes}]
then:
  - emit: {type: due}
  - crash_at: act.after_call
  - resolve: {action: approve}
  - expect: {status: waiting}
  - advance: 90d
"""


@pytest.fixture
def payer(tmp_path, monkeypatch):
    monkeypatch.setattr(catalog, "BUILT_IN", tmp_path / "none")
    monkeypatch.setenv("PAYER_KEY", "a-real-key")
    return write(write_agent(tmp_path / "agents", "payer", AGENT, TOOLS), {"paid.log": ""})


@pytest.fixture
def play(payer, redis_url):
    def play(text=None):
        if text:
            write(payer, {"evals/case.yaml": text})
        agents = catalog_of(payer.parent)
        (case,) = read_cases([agents.agents["payer"]], agents)
        made = attempt(case, redis_url=redis_url)
        return [line.removeprefix(f"{payer}/evals/") for line in made.broken]

    return play


def test_a_true_case_passes_however_far_it_moves_the_clock(play):
    expectations = """\
    expect:
      status: succeeded
      output: {paid: {contains: ok}, mood: yes}
      calls: [{tool: pay, args: {cents: 5}}, judge]
      never: [emit]
      escalations: [{reason: approval, resolution: {action: approve}}]
      prompt: {contains: Happy}
      max_usd: 0
      holds: [size(runs) == 1]
    """
    assert play(STORY + dedent(expectations)) == []


def test_each_broken_expectation_is_named_with_its_line_and_what_happened(play):
    expectations = """\
    expect:
      status: failed
      output: {paid: {lacks: ok}, other: 1}
      calls: [judge, pay]
      never: [wait]
      escalations: []
      prompt: {contains: Sad}
      files: {report.md: x}
      run: {replans: false}
      holds: [size(calls) == 0]
    """
    broken = play(STORY + dedent(expectations))
    assert broken[0] == 'case.yaml:12: expect.status: expected "failed", found "succeeded"'
    assert " ".join(line.split(": ")[1].removeprefix("expect.") for line in broken) == (
        "status output.paid output.other escalations prompt files.report.md run.replans "
        "calls[1] never[0] holds[0]"
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("input: {}\nmodel: [Unused.]", "case.yaml:3: model: it has 1 replies, and was asked 0 times"),
        ("input: {}\nthen: [{resolve: {action: approve}}]", "case.yaml:3: then[0]: the run has no open"),
        ("then: [{emit: {type: due}}]", "case.yaml:1: expect: no run has started"),
    ],
)
def test_a_story_that_goes_otherwise_fails_at_that_line(play, text, said):
    assert play(f"expect: {{status: waiting}}\n{text}")[0].startswith(said)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("inptu: {}", 'Did you mean "input"'),
        ("input: {example: gone}", 'no example "gone"'),
        ("input: {files: [gone.csv]}", "there is no file"),
        ("tools: {pya: {result: 1}}", 'Did you mean "pay"'),
        ("tools: {pay: {reslt: 1}}", 'Did you mean "result"'),
        ("model: [{cal: pay}]", "a reply is text"),
        ("then: [{advance: soon}]", "not a duration"),
        ("then: [{advance: 1d, crash_at: act.after_call}]", "exactly one"),
        ("then: [{resolve: {action: approve, not: x}}]", 'Did you mean "note"'),
        ("then: [{expect: {}}]", "expects nothing"),
        ("then: [{expect: {status: succeded}}]", 'Did you mean "succeeded"'),
        ("then: [{expect: {never: [pya]}}]", 'Did you mean "pay"'),
        ("then: [{expect: {never: [{tol: pay}]}}]", 'Did you mean "tool"'),
        ("then: [{expect: {holds: ['1 +']}}]", "holds"),
        ("agent: {limits: {replan: 1}}", 'Did you mean "replans"'),
        ("input: {text: [}", "not valid YAML"),
    ],
)
def test_a_malformed_case_names_its_file_and_line(play, text, said):
    with pytest.raises(InvalidInput, match=rf"evals/case\.yaml:2: .*{said}"):
        play(f"expect: {{status: waiting}}\n{text}")


def test_a_case_is_cut_off_from_secrets_and_from_other_agents_timers(play, payer):
    timed = "settings: {key: k}\ntools: [{name: pay, needs_approval: false}]\ntriggers: [{every: 1h}]"
    write_agent(payer.parent, "heir", f"extends: payer\n{timed}", None)
    assert not play("input: {}\nthen: [{advance: 2h}]\nexpect: {calls: [{tool: pay, status: drafted}]}")
    assert not (payer / "paid.log").read_text()
    assert os.environ["PAYER_KEY"] == "a-real-key"


@pytest.mark.parametrize(
    ("text", "script"),
    [
        ("", [Finish("no")]),
        (
            "think",
            [Call("pay", cents="x"), Call("pay", cents=7), Call("wait", event="paid", timeout="9d"), "Done."],
        ),
    ],
)
def test_a_recorded_run_plays_again_without_touching_the_world(play, payer, prao_harness, text, script):
    h = prao_harness(payer, model=script)
    run = h.wait(h.submit("payer", text, files={"a bill.txt": b"7"}).id)
    h.resolve(run.escalation_id, "approve", args={"cents": 3})
    h.advance("3d")
    h.emit("paid", data={"on": "2027-01-01", "code": "007"})
    run = h.wait(run.id)
    assert run.status == "succeeded"

    file = record(h, run, catalog_of(payer).agents["payer"], "case")
    assert play() == []
    assert (payer / "paid.log").read_text() == "3\n"
    assert (payer / "evals/case/a bill.txt").read_text() == "7"
    assert "a-real-key" not in file.read_text()
    write_agent(payer.parent, "payer", AGENT.replace("[pay]", "[{name: pay, deny_when: true}]"), TOOLS)
    assert play()


@pytest.mark.parametrize("from_0_1", [False, True])
@pytest.mark.parametrize(
    ("extra", "status"),
    [
        ({"call": "pay", "args": {"cents": 8}}, "failed"),
        ({"call": "pay", "args": {"cents": 7}}, "replayed"),
        ({"call": "pay", "args": {"cents": 900}}, "denied"),
        ({"call": "wire", "args": {"cents": 7}}, "failed"),
    ],
)
def test_a_recorded_case_fails_on_one_more_write(play, payer, prao_harness, extra, status, from_0_1):
    rules = "[{name: pay, needs_approval: false, deny_when: args.cents > 100}]"
    write_agent(payer.parent, "payer", AGENT.replace("[pay]", rules), TOOLS)
    h = prao_harness(payer, model=[Call("pay", cents=7), "Done."])
    run = h.wait(h.submit("payer", "think").id)
    case = YAML(typ="safe").load(record(h, run, catalog_of(payer).agents["payer"], "case"))
    if from_0_1:
        del case["expect"]["writes"]
    assert play(json.dumps(case)) == []
    case["model"].insert(1, extra)
    (fault, *_) = play(json.dumps(case))
    assert f"{extra['call']}({as_json(extra['args'])}) {status}" in fault


def test_writes_include_those_of_children_and_those_that_wait_for_a_person(play, payer):
    write_agent(
        payer.parent,
        "clerk",
        "tools: [pay]\nsettings: {key: k}\nplaybook: {steps: [{tool: pay, args: {cents: 2}}]}",
        TOOLS,
    )
    write_agent(
        payer.parent,
        "payer",
        "tools: [delegate]\nplaybook: {steps: [{tool: delegate, args: {agent: clerk}}]}",
        None,
    )
    assert play("input: {}\nexpect: {writes: [{tool: pay, status: asked}]}") == []
    assert "one more write was attempted: pay" in play("input: {}\nexpect: {writes: []}")[0]


def test_only_the_agents_that_were_asked_for_must_load(tmp_path, monkeypatch, prao_harness):
    files = {"bad/agent.yaml": "name: bad\nlimit: 1", "good/agent.yaml": "name: good"}
    monkeypatch.setattr(catalog, "BUILT_IN", write(tmp_path / "built-in", files))
    assert [each.name for each in prao_harness(tmp_path / "built-in/good").agents()] == ["good"]
    for asked in (tmp_path / "built-in/bad", write_agent(tmp_path, "heir", "extends: bad", None)):
        with pytest.raises(InvalidInput, match='Did you mean "limits"'):
            prao_harness(asked)


def test_prompts_is_a_list_and_also_the_clients_method(payer, prao_harness):
    h = prao_harness(payer, model=["One.", "Two."])
    _, second = (h.wait(h.submit("payer", "think", subject=subject).id) for subject in "ab")
    assert len(h.prompts) == 2
    assert h.prompts(second.id) == h.prompts[1:]
