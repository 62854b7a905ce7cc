"""`prao memory`."""
# ruff: noqa: F811

import json

import pytest
from typer.testing import CliRunner

from prao.surfaces.cli.memory import app
from tests.support.command_line import prao  # noqa: F401
from tests.support.memory_rig import embeddings  # noqa: F401
from tests.support.memory_shop import write_shop

PLAYBOOK = """\
playbook:
  steps:
    - {tool: learn_procedure, args: {name: Kettles, triggers: [kettle], steps: [Ask for a photograph]}}
    - {tool: decide, args: {key: tone, ruling: formal}, expect: "true", confidence: 0.5}
"""


@pytest.fixture
def memory(fleet, embeddings, monkeypatch):
    """Runs a command beside a live worker, both for people and with --json, and returns the JSON."""
    write_shop(fleet.folder, more=PLAYBOOK)
    fleet.start(embedded=True, PRAO_EMBEDDING_MODEL="words-64", PRAO_EMBEDDING_URL=embeddings.url)
    monkeypatch.chdir(fleet.folder)

    def command(*words):
        for more in ([], ["--json"]):
            result = CliRunner().invoke(app, [*words, *more], env=fleet.env, catch_exceptions=False)
            assert result.exit_code == 0 and result.stdout, result.output
        return json.loads(result.stdout)

    return command


def test_what_is_loaded_can_be_searched_replaced_counted_and_scored(fleet, memory):
    files = {
        "help/returns.md": "# Returns\n\n" + "Returns take thirty days. " * 100,
        "help/shipping.md": "# Shipping\n\nParcels go by ferry.",
        "calls.csv": "text,outcome,approach\nrang,won,call\nrang,lost,call\n",
        "facts.csv": "entity;predicate;value;exclusive\nAcme;plan;starter;true\n",
        "asked.csv": "question,expected\ndo parcels go by ferry,help/shipping.md\nreturns,help/none.md\n",
    }
    (fleet.folder / "help").mkdir()
    for name, text in files.items():
        (fleet.folder / name).write_text(text)
    assert memory("load", "shop", "help", "calls.csv")["episodes"] > 5
    (fleet.folder / "help/returns.md").write_text("Returns take ten days.")
    memory("load", "shop", "help")
    found = memory("search", "shop", "returns", "--where", '{"source": "help/returns.md"}')
    assert [episode["text"] for episode in found] == ["Returns take ten days."]
    assert memory("rates", "shop", "approach", "won") == [{"value": "call", "count": 2, "rate": 0.5}]
    memory("load-facts", "shop", "facts.csv")
    assert [fact["value"] for fact in memory("facts", "shop", "acme")] == ["starter"]
    scored = memory("score", "shop", "asked.csv", "--limit", "1")
    assert (scored["recall"], scored["misses"][0]["missed"]) == (0.5, ["help/none.md"])


def test_what_a_run_taught_can_be_reviewed_forgotten_and_erased(fleet, memory):
    run = fleet.client.wait(fleet.client.submit("shop", "Learn", subject="ann").id, timeout=60)
    [procedure] = memory("procedures", "shop")
    assert memory("retire", "shop", procedure["id"])["status"] == "retired"
    memory("accept", "shop", procedure["id"], "--all-subjects")
    assert memory("procedures", "shop", procedure["id"])["subject"] is None
    assert memory("decisions", "shop", "ann")[0]["ruling"] == "formal"
    assert memory("calibration", "shop")[0]["measured"] == 1
    assert memory("learned", "shop", "spam", "--add", "acme.com")[0]["value"] == "acme.com"
    memory("forget", run.id)
    assert memory("procedures", "shop") + memory("decisions", "shop", "ann") + memory("search", "shop") == []
    fleet.client.memory("shop").record("Ann phoned", subject="ann")
    fleet.client.memory("shop").assert_fact("Ann", "lives in", "Oslo", subject="ann")
    memory("erase", "ann")
    assert memory("search", "shop") + memory("facts", "shop") == []


def test_with_no_stack_up_a_new_embedding_model_is_refused_until_memory_is_embedded_again(prao, embeddings):
    write_shop(prao.folder)
    prao.env |= {"PRAO_EMBEDDING_MODEL": "words-64", "PRAO_EMBEDDING_URL": embeddings.url}
    prao("memory", "load", "shop", prao.write("shipping.md", "Parcels go by ferry."))
    prao.env["PRAO_EMBEDDING_MODEL"] = "words-32"
    assert "prao memory reembed" in prao("memory", "search", "shop", "ferry", status=1).err()
    assert prao.json("memory", "reembed") == {"episodes": 1, "facts": 0, "model": "words-32"}
    assert "Parcels" in prao("memory", "search", "shop", "ferry").out()
