"""Loading agents that are written in Python."""

import sys

import pytest

from prao.agent.loading import load_catalog
from prao.base.settings import Settings
from tests.support.agent_folders import write

AGENT = """\
from decimal import Decimal
from pydantic import BaseModel
from prao import Agent, tool

class Invoice(BaseModel):
    total: Decimal

agent = Agent("payables", input=Invoice, memory=False%s)

@agent.tool(effect="irreversible", needs_approval=lambda %s: True)
def pay(amount: Decimal) -> None:
    "Pay."

@agent.playbook
%s handle(run, invoice):
    pass
"""
GOOD = AGENT % ("", "amount", "async def")


def catalog_of(folder, files, **settings):
    return load_catalog(Settings(agents=str(write(folder, files)), **settings))


@pytest.mark.parametrize(
    ("parts", "told"),
    [
        (
            (", limts={}", "amount", "async def"),
            'agent.py:8: limts: unknown key "limts". Did you mean "limits"',
        ),
        (("", "amont", "async def"), 'agent.py:10: tools[0]: its rule takes "amont"'),
        (("", "amount", "def"), "agent.py:14: playbook.function: a playbook is an `async def`"),
        ((", tools=[print]", "amount", "async def"), "agent.py:8: print is not a tool"),
        (
            (", done_when=lambda: True", "amount", "async def"),
            "agent.py:8: `done_when` cannot be written as JSON",
        ),
    ],
)
def test_a_mistake_is_told_with_its_file_and_line(tmp_path, parts, told):
    problems = catalog_of(tmp_path, {"payables/agent.py": AGENT % parts}).problems
    assert told in problems["payables"][0]


def test_two_agents_of_one_name_are_both_named(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(
        write(tmp_path / "project", {"twin_one.py": GOOD, "twin_two.py": "# A twin.\n" + GOOD})
    )
    (problem,) = catalog_of(
        tmp_path / "agents", {"other/agent.yaml": "name: other"}, imports="twin_one, twin_two"
    ).problems["payables"]
    assert all(part in problem for part in ("twin_one.py:8", 'twin_two.py:9 is also called "payables"'))
    del sys.modules["twin_one"], sys.modules["twin_two"]


def test_it_is_the_definition_that_yaml_gives_and_yaml_can_extend_it(tmp_path):
    code = (
        GOOD.replace("agent = Agent", "whole = Agent").replace("@agent.", "@whole.")
        + "\ndef is_large(amount):\n    return amount > 9"
    )
    files = {
        "payables/agent.py": GOOD,
        "stricter/agent.yaml": "name: stricter\nextends: payables\nlimits: {tool_calls: 3}",
        "mixed/tools.py": code,
        "mixed/agent.yaml": """
            name: mixed
            input_schema: tools:Invoice
            playbook: {function: "tools:handle"}
            tools: [{name: pay, needs_approval: {function: "tools:is_large"}}]
        """,
    }
    catalog = catalog_of(tmp_path, files)
    assert catalog.problems == {}
    python, stricter, mixed = (catalog.agents[name].definition for name in ("payables", "stricter", "mixed"))
    assert python.tools == stricter.tools == mixed.tools
    assert python.agent.input_schema == stricter.agent.input_schema == mixed.agent.input_schema
    assert (stricter.agent.playbook, stricter.rules, stricter.agent.limits.tool_calls) == (
        python.agent.playbook,
        python.rules,
        3,
    )
