"""Any agent can list any built-in tool, and a user can start from a built-in agent in several ways."""

import shutil
import subprocess
import sys
import tomllib

import pytest

from prao.agent.loading import load_catalog
from prao.agent.loading.built_in import BUILT_IN, tool_homes
from prao.agent.loading.own_tools import tool_names
from prao.base.settings import Settings
from prao.runtime.tools.mcp_sessions import close_sessions
from tests.support.agents import write_agent

AGENTS = (BUILT_IN / "built-in.txt").read_text().split()


def catalog_of(*folders):
    catalog = load_catalog(Settings(_env_file=None), folders)
    assert not catalog.problems
    return catalog.agents


def test_any_agent_can_list_every_built_in_tool_and_each_has_a_name_of_its_own(tmp_path):
    index = tomllib.loads((BUILT_IN / "built-in-tools.toml").read_text())
    names = tool_names() + [name for part in index.values() for listed in part.values() for name in listed]
    write_agent(tmp_path, "all", f"tools: {names}", tools=None)
    assert [tool.name for tool in catalog_of(tmp_path)["all"].tools.values()] == names
    assert len(names) >= 84


def test_the_index_has_every_tool_that_a_built_in_agent_lists():
    listed = {name for agent in catalog_of().values() for name in agent.tools}
    assert listed <= {*tool_homes(), *tool_names()}


def test_finding_a_tool_imports_no_other_agent_or_connector():
    code = (
        "import sys; from prao.agent.loading import listed_tools, modules\n"
        "listed_tools.built_in_tool('review_budget')\n"
        "print([folder.name for folder in modules.packages.values()], 'prao.connectors' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['budget-monitor'] False\n"


@pytest.mark.parametrize("agent", AGENTS)
def test_a_copy_of_a_folder_runs_its_own_code_and_has_the_same_tools(agent, tmp_path):
    copy = shutil.copytree(BUILT_IN / agent, tmp_path / agent)
    original, copied = catalog_of()[agent], catalog_of(tmp_path)[agent]
    assert copied.definition.tools == original.definition.tools
    own = [tool for name, tool in copied.tools.items() if tool_homes().get(name) == BUILT_IN / agent]
    assert own and all(sys.modules[tool.__module__].__file__.startswith(str(copy)) for tool in own)


def test_an_agent_that_extends_a_built_in_one_can_replace_one_of_its_tools(tmp_path):
    tools = "from prao import tool\n@tool(effect='read')\ndef search_help(query: str): return 'mine'"
    write_agent(tmp_path, "mine", "extends: support", tools=tools, memory=True)
    agents = catalog_of(tmp_path)
    assert agents["mine"].tools["search_help"]("x") == "mine"
    assert agents["mine"].tools["get_order"] is agents["support"].tools["get_order"]


def test_an_mcp_server_can_replace_a_tool_of_the_built_in_agent_that_is_extended(tmp_path):
    (server := tmp_path / "server.py").write_text(
        "from mcp.server.mcpserver import MCPServer\nserver = MCPServer('help')\n"
        "@server.tool(description='From the server.')\ndef search_help(query: str) -> str: return query\n"
        "server.run()"
    )
    tools = [{"mcp": {"command": [sys.executable, str(server)]}}, {"name": "search_help"}]
    write_agent(tmp_path, "mine", f"extends: support\nplaybook: null\ntools: {tools}", None, memory=True)
    try:
        assert catalog_of(tmp_path)["mine"].tools["search_help"].spec.description == "From the server."
    finally:
        close_sessions()
