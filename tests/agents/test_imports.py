"""Agents and connectors import only what a user's could. import-linter cannot check single names."""

import ast
from importlib import import_module
from pathlib import Path

import pytest

import prao.connectors
from prao.agent.loading.built_in import BUILT_IN
from tests.support.public_names import MODULES

FILES = [*BUILT_IN.glob("*/*.py"), *Path(prao.connectors.__file__).parent.rglob("*.py")]


def private_imports(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            wanted = [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            wanted = [("." * node.level + (node.module or ""), alias.name) for alias in node.names]
        else:
            continue
        yield from (f"{module} {name}" for module, name in wanted if not is_allowed(module, name))


def is_allowed(module, name):
    if module in MODULES:
        return name is None or name in import_module(module).__all__
    if f"{module}.".startswith("prao.connectors."):
        return not (name or "").startswith("_")
    return not f"{module}.".startswith(("prao.", "agents.", "tests.", "..")) or module == "."


def test_agents_and_connectors_import_only_public_names_and_no_other_agent():
    found = {str(file): list(private_imports(file.read_text())) for file in FILES}
    assert len(found) > 100 and not {file: names for file, names in found.items() if names}


@pytest.mark.parametrize(
    "line",
    [
        "from prao.base.values import shortened",
        "import prao.store",
        "from prao import runtime",
        "from prao.tables import numbers",
        "def f():\n from ..support import ledger",
        "from agents.qa import bench",
    ],
)
def test_the_check_sees_a_private_import(line):
    assert list(private_imports(line))
