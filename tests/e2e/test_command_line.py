"""The commands, as a user with nothing running meets them."""

import shlex

from tests.support.command_line import prao  # noqa: F401
from tests.support.model_server import ModelServer, prompt_text, say

# ruff: noqa: F811


def test_an_approval_outlasts_the_stack_that_asked_for_it(prao):
    asked = prao("run", "shop", "[bold]x\x1b[2J", "--data", '{"cents": 500}', status=3).out()
    (escalation,) = prao.json("inbox")
    approve = next(line for line in asked.splitlines() if line.endswith(" approve"))
    assert shlex.split(approve) == ["prao", "resolve", escalation["id"], "approve"]

    run = prao.json("resolve", escalation["id"], "approve", "--args", '{"cents": 400}', "--by", "ann")
    assert (run["status"], run["output"]["paid"]) == ("succeeded", 400)
    assert "by ann" in prao("resolve", escalation["id"], "reject", status=2).err()

    assert r"said: [bold]x\x1b[2J" in prao("show", run["id"]).out()
    prao("show", run["id"], "--save", "saved")
    assert (prao.folder / "saved/receipt.txt").read_text() == "400 cents"


def test_a_failed_run_is_retried(prao):
    closed = prao.write("closed")
    run = prao.json("run", "shop", "--data", '{"cents": 5}', status=1)
    closed.unlink()
    assert "paid: 5" in prao("retry", run["id"]).out()
    assert "pay" in prao("undo", run["id"], status=1).out()


def test_a_batch_is_checked_whole_and_kept_until_a_worker_comes(prao):
    prao.write("bad.csv", "text;cents\na;1\nb;many\n")
    assert "line 3" in prao("submit", "shop", "--batch", "bad.csv", status=2).err()

    prao.write("good.csv", "text;cents\na;1\nb;2\n")
    submitted = prao("submit", "shop", "--batch", "good.csv", "--tenant", "acme")
    assert "prao up" in submitted.err()
    _, second = submitted.out().split()
    assert prao.json("runs") == []
    assert [run["status"] for run in prao.json("runs", "--tenant", "acme")] == ["queued", "queued"]
    assert prao.json("show", second, "--follow", "--tenant", "acme")["output"] == {"paid": 2, "said": "b"}


def test_a_new_agent_runs_its_example_and_a_broken_one_says_why(prao):
    prao("new", "fresh")
    assert prao.json("run", "fresh", "--example")["status"] == "succeeded"

    prao.write("agents/fresh/agent.yaml", "name: fresh\ntols: []\n")
    assert "agent.yaml:2" in prao("run", "fresh", status=2).err()
    report = prao.json("check", "agents", status=2)
    assert (report["agents"], list(report["problems"])) == (["shop"], ["fresh"])


def test_show_prints_the_prompt_that_the_model_was_sent(prao):
    prao.write("agents/talker/agent.yaml", "name: talker\nmemory: false\ninstructions: Be brief.\n")
    with ModelServer() as model:
        model.script(say("Hello, Ann."))
        prao.env |= {"PRAO_MODEL": "openai:scripted", "PRAO_MODEL_URL": model.url}
        run = prao.json("run", "talker", "I am Ann")
    (prompt,) = prao.json("show", run["id"], "--prompt")
    assert f"{prompt['system']}\n{prompt['user']}" == prompt_text(model.requests[0])


def test_bad_input_is_named(prao):
    refusals = {
        'Did you mean "shop"': ["run", "shp"],
        "--data is not valid JSON": ["run", "shop", "--data", "{cents: 1}"],
        "'cents' is a required property": ["submit", "shop"],
        "Cannot read gone.pdf": ["submit", "shop", "--file", "gone.pdf"],
        "There is no run": ["show", "nothing"],
    }
    started = {message: prao.start(*words, "--json") for message, words in refusals.items()}
    for message, process in started.items():
        assert (process.wait(120), process.out()) == (2, "")
        assert message in process.err()
