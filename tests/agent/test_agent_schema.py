"""The JSON Schema of agent.yaml agrees with the loader, and a checkout tells its own agents from a user's."""

import json

import pytest
from jsonschema import Draft202012Validator

from prao.agent.loading import catalog, scaffold
from prao.agent.loading.catalog import BUILT_IN
from prao.agent.loading.documents import read_document
from prao.agent.loading.schema import agent_schema
from tests.support.agent_folders import catalog_of, write

VALIDATOR = Draft202012Validator(agent_schema())


@pytest.mark.parametrize("file", sorted(BUILT_IN.glob("*/agent.yaml")), ids=lambda file: file.parent.name)
def test_every_shipped_agent_fits(file):
    VALIDATOR.validate(read_document(file).data)


def test_a_new_agent_fits_the_schema_that_its_first_line_names(tmp_path):
    file = scaffold("a", tmp_path, yaml=True) / "agent.yaml"
    named = file.read_text().splitlines()[0].removeprefix("# yaml-language-server: $schema=")
    schema = json.loads((file.parent / named).read_text())
    Draft202012Validator.check_schema(schema)
    Draft202012Validator(schema).validate(read_document(file).data)


def test_short_forms_fit():
    short = {"model": "openai:a", "tools": ["a"], "memory": False, "cancel_on": "x", "limits": {"time": "5m"}}
    VALIDATOR.validate({"name": "a", **short, "perceive": {"goals": "one"}})
    VALIDATOR.validate({"name": "a", "model": {"fallback": "openai:b"}, "memory": True})
    VALIDATOR.validate({"name": "a", "extends": "b", "triggers": None, "playbook": {"on_divergence": "fail"}})


@pytest.mark.parametrize(
    "wrong",
    [{"name": None}, {"limit": {}}, {"tools": [{"nam": "a"}]}, {"memory": {"scope": "all"}}, {"model": 4}],
)
def test_mistakes_do_not(wrong):
    assert not VALIDATOR.is_valid({"name": "a"} | wrong)


def test_an_agent_made_among_the_built_in_ones_is_the_users_own(tmp_path, monkeypatch):
    timed = "triggers: [{every: 1h}]"
    files = {"built-in.txt": "ours\n"} | {f"{n}/agent.yaml": f"name: {n}\n{timed}" for n in ("ours", "mine")}
    monkeypatch.setattr(catalog, "BUILT_IN", write(tmp_path, files))
    agents = catalog_of(tmp_path).agents
    assert {name: len(each.definition.agent.triggers) for name, each in agents.items()} == {
        "mine": 1,
        "ours": 0,
    }
    assert list(catalog_of().agents) == ["ours"]
