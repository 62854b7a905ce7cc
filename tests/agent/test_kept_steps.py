"""An agent that extends one with a Python playbook gets the YAML one of 0.1, if it relies on its ids."""

import json
import tarfile
from pathlib import Path

import pytest

from prao.agent.loading import load_catalog
from prao.agent.loading.built_in import BUILT_IN
from prao.base.settings import Settings
from tests.support.agent_folders import write

PARENT = {
    "shop/agent.yaml": "name: shop\ntools: [look]\nplaybook: {function: 'playbook:handle'}\ndone_when: 1 < 2",
    "shop/playbook.py": "async def handle(run): ...",
    "shop/tools.py": "from prao import tool\n@tool(effect='read')\ndef look(steps: int = 0): ...",
    "shop/steps.yaml": "playbook: {steps: [{id: old, tool: look}], output: 7}\ndone_when: steps.old.ok",
    "middle/agent.yaml": "name: middle\nextends: shop\ndone_when: '!steps.old.skipped'",
}
PYTHON, KEPT = ("playbook:handle", [], None), (None, ["old"], 7)
REWRITTEN = [
    name
    for name in (BUILT_IN / "built-in.txt").read_text().split()
    if "playbook:handle" in (BUILT_IN / name / "agent.yaml").read_text()
]


def agents_in(*folders):
    catalog = load_catalog(Settings(_env_file=None), folders)
    assert not catalog.problems
    return {name: agent.definition.agent for name, agent in catalog.agents.items()}


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("extends: shop", PYTHON),
        ("extends: shop\nplaybook: {on_divergence: retry}", PYTHON),
        ("extends: shop\ntools: [{name: look, deny_when: args.steps > 1}]", PYTHON),
        ("extends: shop\ndone_when: output == 'steps.old'", PYTHON),
        ("extends: shop\ndone_when: steps['old'].ok", KEPT),
        ("extends: shop\ntools: [{name: look, needs_approval: steps.old.ok}]", KEPT),
        ("extends: shop\ntools: [{name: look, quota: {max: 1, by: steps.old.result}}]", KEPT),
        ("extends: shop\nplaybook: {output: 8}", (None, ["old"], 8)),
        ("extends: shop\nplaybook: {steps: [{id: new, tool: look}]}", (None, ["new"], None)),
        (
            "extends: shop\nplaybook: {steps: [{id: old, tool: look}, {id: b, tool: look}]}",
            (None, ["old", "b"], 7),
        ),
        ("extends: middle", KEPT),
        ("extends: middle\ndone_when: true", PYTHON),
    ],
)
def test_which_playbook_an_extender_gets(tmp_path, written, expected):
    agents = agents_in(write(tmp_path, PARENT | {"mine/agent.yaml": f"name: mine\n{written}"}))
    playbook = agents["mine"].playbook
    assert (playbook.function, [step.id for step in playbook.steps], playbook.output) == expected
    assert agents["shop"].playbook.function and agents["shop"].done_when == "1 < 2"
    if "done_when" not in written and "middle" not in written:
        assert agents["mine"].done_when == ("steps.old.ok" if "old" in expected[1] else "1 < 2")


def test_an_extenders_own_playbook_module_does_not_hide_the_inherited_function(tmp_path):
    files = {"mine/agent.yaml": "name: mine\nextends: shop", "mine/playbook.py": "RULES = []"}
    assert agents_in(write(tmp_path, PARENT | files))["mine"].playbook.function == "playbook:handle"


@pytest.mark.parametrize("name", REWRITTEN)
def test_a_rewritten_built_in_agent_keeps_its_playbook_of_0_1(tmp_path, name):
    with tarfile.open(Path(__file__).parents[1] / "formats/agents-0.1.tar.xz") as archive:
        released = archive.extractfile(f"agents/{name}/agent.yaml").read()
    old = agents_in(write(tmp_path / "old", {f"{name}/agent.yaml": released}))[name].playbook
    first = next(step.id for step in old.steps if step.id)
    extender = {"name": name, "extends": name, "playbook": {"output": f"${{steps.{first}.ok}}"}}
    kept = agents_in(write(tmp_path / "new", {f"{name}/agent.yaml": json.dumps(extender)}))[name].playbook
    assert {step.id for step in kept.steps} >= {step.id for step in old.steps}
    assert (kept.when, kept.on_divergence) == (old.when, old.on_divergence)
