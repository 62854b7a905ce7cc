"""The runner of agents' cases fails when it should, and says which expectation broke."""

from textwrap import dedent

import pytest

from prao.runtime.folders import catalog
from tests.support.agents import write_agent
from tests.support.cases import run_case

TOOLS = '''
from prao import tool

@tool(effect="irreversible", idempotent=True, targets=[])
def pay(cents: int) -> dict:
    """Pay."""
'''
AGENT = """
settings: {cents: 1}
tools: [pay]
triggers: [{event: due}]
playbook:
  steps:
    - {id: pay, tool: pay, args: {cents: "${settings.cents}"}}
    - {tool: wait, args: {timeout: 2d}}
    - {id: mood, tool: judge, args: {question: Happy, choices: [yes, no]}}
  output: {paid: "${steps.pay.result}", mood: "${steps.mood.result}"}
"""
STORY = """
settings: {cents: 5}
triggers: true
tools: {pay: [{times: 1, retry_later: Busy.}, {args: {cents: 5}, result: [ok]}]}
model: [{finish: yes}]
then:
  - emit: {type: due}
  - crash_at: act.after_call
  - resolve: {action: approve}
  - expect: {status: waiting}
  - advance: 2d
"""


@pytest.fixture
def play(tmp_path, monkeypatch, redis_url, namespace):
    monkeypatch.setattr(catalog, "BUILT_IN", tmp_path / "built-in")
    file = write_agent(tmp_path / "built-in", "payer", AGENT, TOOLS) / "evals" / "case.yaml"
    file.parent.mkdir()

    def play(expectations):
        file.write_text(STORY + dedent(expectations))
        run_case(file, tmp_path, redis_url=redis_url, namespace=namespace)

    return play


def test_a_true_case_passes(play):
    play("""
    expect:
      status: succeeded
      output: {paid: {contains: ok}, mood: yes}
      calls: [{tool: pay, args: {cents: 5}}, judge]
      never: [emit]
      escalations: [{reason: approval, resolution: {action: approve}}]
      prompt: {contains: Happy}
      holds: [size(runs) == 1]
    """)


def test_each_broken_expectation_is_named(play):
    with pytest.raises(AssertionError) as failure:
        play("""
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
        """)
    named = [line.split(":")[0] for line in str(failure.value).splitlines() if line.startswith("expect.")]
    assert " ".join(place.removeprefix("expect.") for place in named) == (
        "status output.paid output.other escalations prompt files.report.md run.replans "
        "calls[1] never[0] holds[0]"
    )
