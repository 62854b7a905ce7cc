"""What a newcomer does: new, check, eval, pytest and up --reload, in real processes."""

import json
import subprocess
import sys
from xml.etree import ElementTree

from prao import Client
from prao.base.settings import Settings
from tests.support.command_line import prao  # noqa: F401
from tests.support.model_server import ModelServer, call, say
from tests.support.waiting import until

# ruff: noqa: F811

IMPORTED = """
from library import words
from prao import Agent

agent = Agent("imported", memory=False)

@agent.playbook
async def handle(run):
    return words.WORD
"""


def test_a_new_agent_passes_at_once_and_a_wrong_case_fails(prao):
    prao("new", "counter")
    prao("check", "agents/counter")
    assert prao.json("eval")["passed"] == 2

    prao.write("agents/counter/evals/wrong.yaml", 'input: {text: "a \\e b"}\nexpect: {output: {words: 9}}')
    said = prao("eval", "counter", "--case", "wr*", "--junit", "out/junit.xml", status=1).out()
    assert "wrong.yaml:2: expect.output.words: expected 9, found 3" in said
    assert "count_words(text=" in said
    report = ElementTree.parse(prao.folder / "out/junit.xml")
    assert "expected 9, found 3" in report.find(".//testcase[@name='wrong']/failure").get("message")

    prao.write("agents/counter/evals/wrong.yaml", "input: {}\nexpcet: {}")
    assert 'wrong.yaml:2: expcet: unknown key "expcet"' in prao("eval", status=2).err()


def test_a_real_model_gets_pass_rates_and_a_cost(prao):
    prao("new", "counter", "--yaml")
    prao.write("agents/counter/evals/odd.yaml", "only: scripted\nmodel: []\nexpect: {status: failed}")
    good = [call("count_words", text="One two three."), say("Three.")]
    with ModelServer() as model:
        model.script(*good, call("escalate", summary="I give up."), *good)
        prices = json.dumps({"openai:mine": {"input": 1000, "output": 0}})  # ten cents a call
        prao.env |= {"PRAO_MODEL": "openai:mine", "PRAO_MODEL_URL": model.url, "PRAO_PRICES": prices}
        report = prao.json("eval", "--real", "--case", "[mo]*", "--runs", 3, "--min-pass-rate", 0.6)
    assert [report[key] for key in ("ok", "runs", "passed", "usd", "usd_per_resolved")] == [
        True,
        3,
        2,
        0.5,
        0.25,
    ]
    assert [bool(case["skipped"]) for case in report["cases"]] == [False, True]


def test_the_fixture_costs_nothing_until_used_and_then_shares_one_redis(prao):
    prao.write(
        "test_mine.py",
        """\
import sys

URLS = set()

def test_nothing_heavy_is_loaded():
    assert "prao.pytest_plugin" in sys.modules
    assert not {"pydantic", "redis", "celery", "prao.testing"} & set(sys.modules)

def test_two_harnesses_keep_apart(prao_harness):
    one, other = prao_harness(), prao_harness("agents/shop")
    assert one.wait(one.submit("shop", data={"cents": 1}).id).status == "succeeded"
    assert not list(other.runs())
    URLS.update(each._settings.redis_url for each in (one, other))

def test_the_next_test_has_the_same_redis(prao_harness):
    assert URLS == {prao_harness()._settings.redis_url}
""",
    )
    command = [sys.executable, "-m", "pytest", "-q", "--basetemp", "scratch"]
    done = subprocess.run(command, cwd=prao.folder, env=prao.env, capture_output=True, text=True)
    assert "3 passed" in done.stdout, done.stdout + done.stderr


def test_up_picks_up_edits_and_outlasts_a_broken_one_and_a_run_becomes_a_case(prao):
    config = "name: echo\nmemory: false\ntools: [word]\nplaybook:\n  steps: [{id: w, tool: word}]\n"
    config += "  output: ${steps.w.result}\n"
    code = 'from prao import tool\n@tool(effect="read")\ndef word() -> str:\n    "A word."\n    return "%s"\n'
    prao.write("library/__init__.py", "")
    prao.write("library/words.py", "WORD = 'six'")
    prao.write("library/agents.py", IMPORTED)
    prao.env["PRAO_IMPORTS"] = "library.agents"
    up = prao.start("up", "--reload", "--port", 0, "--flower-port", 0)
    until(lambda: "ready" in up.out() or up.poll() is not None, timeout=120)
    assert up.poll() is None, up.err()
    with Client(settings=Settings(home=prao.home, redis_url=None)) as client:

        def run(agent="echo"):
            return client.wait(client.submit(agent).id, timeout=60)

        assert run("imported").output == "six"
        prao.write("library/words.py", "WORD = 'ten'")
        until(lambda: run("imported").output == "ten")

        prao.write("agents/echo/tools.py", code % "one")
        prao.write("agents/echo/agent.yaml", config)
        until(lambda: "echo" in [agent.name for agent in client.agents()])
        assert run().output == "one"
        prao.write("agents/echo/tools.py", code % "two")
        until(lambda: run().output == "two")
        prao.write("agents/echo/agent.yaml", config + "limit: 1")
        until(lambda: "agent.yaml:7: limit" in up.out() + up.err())
        assert (last := run()).output == "two"

    prao.write("agents/echo/agent.yaml", config)
    assert prao.json("eval", "--from", last.id, "--case", "kept")["passed"] == 1
    assert "output: two" in (prao.folder / "agents/echo/evals/kept.yaml").read_text()
