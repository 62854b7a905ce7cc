"""Whole runs with tools from MCP servers, installed packages, Django and subprocesses."""

import json
import sys

import psutil
import pytest

from prao.agent.loading import examples, scaffold
from prao.testing import Harness
from tests.support.agent_folders import loaded, write
from tests.support.django_shop import run_in_project
from tests.support.needs import ROOT
from tests.support.process_ids import is_gone


@pytest.mark.parametrize("yaml", [False, True])
def test_a_new_agent_runs_its_example_with_no_model(tmp_path, yaml):
    folder = scaffold("a", tmp_path, yaml=yaml)
    with Harness(folder) as h:
        run = h.wait(h.submit("a", examples(loaded(folder))[0].text).id)
    assert (run.status, run.output) == ("succeeded", {"words": 5})


@pytest.fixture
def mcp_agent(tmp_path):
    server = {
        "command": [sys.executable, str(ROOT / "tests/support/mcp_shop.py")],
        "env": {"SHOP_LEDGER": "ledger"},
    }
    refund = {"id": "refund", "tool": "refund", "args": {"order_id": "${signal.data.order}"}}
    playbook = {"steps": [refund], "output": "${steps.refund.result}"}
    config = {"name": "a", "memory": False, "tools": [{"mcp": server}], "playbook": playbook}
    return write(tmp_path, {"agent.yaml": json.dumps(config)})


def test_an_mcp_write_needs_approval_and_is_not_repeated_after_its_server_dies(mcp_agent):
    with Harness(mcp_agent) as h:

        def approved(order):
            run = h.wait(h.submit("a", data={"order": order}).id)
            approval = h.escalation(run.escalation_id)
            assert (approval.reason, approval.call.args) == ("approval", {"order_id": order, "cents": 100})
            h.resolve(approval.id, "approve", by="ann")
            return h.wait(run.id)

        assert h.escalation(approved("crash").escalation_id).reason == "uncertain"
        assert approved("1").output == {"refunded": 100}
    assert (mcp_agent / "ledger").read_text().splitlines() == ["refund crash 100", "refund 1 100"]
    children = psutil.Process().children(recursive=True)
    assert not [child for child in children if not is_gone(child.pid) and child.cwd() == str(mcp_agent)]


def test_an_installed_tool_uses_memory_and_files_from_a_subprocess(tmp_path, monkeypatch):
    package = {
        "inbox_tools.py": """
            from prao import tool

            @tool(effect="read", subprocess=True)
            def unseen(ctx):
                seen = ctx.memory.seen("lines")
                new = seen.new(line for line in ctx.read_file("mail.txt").decode().split())
                seen.add(new)
                return new
        """,
        "inbox-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: inbox\nVersion: 1",
        "inbox-1.dist-info/entry_points.txt": "[prao.tools]\nunseen = inbox_tools:unseen",
    }
    monkeypatch.syspath_prepend(write(tmp_path / "site", package))
    config = (
        "name: a\ntools: [unseen]\nplaybook: {steps: [{id: s, tool: unseen}], output: '${steps.s.result}'}"
    )
    with Harness(write(tmp_path / "a", {"agent.yaml": config + "\nmemory: false"})) as h:
        runs = [h.wait(h.submit("a", files={"mail.txt": mail}).id) for mail in (b"x y", b"y z")]
    assert [run.output for run in runs] == [["x", "y"], ["z"]]


def test_each_tenant_gets_its_own_settings_from_django_and_no_connection_stays_open(tmp_path):
    code = """
        import json
        from prao.testing import Harness

        for tenant in ("acme", "zeta"):
            with Harness("agents/a", tenant=tenant) as h:
                print(json.dumps(h.wait(h.submit("a").id).output))
        print(open_connections())
    """
    *outputs, connections = map(json.loads, run_in_project(tmp_path, code))
    assert outputs == [[{"key": "[secret]", "owner": tenant}] * 2 for tenant in ("acme", "zeta")]
    assert connections == 0


def test_a_run_whose_tenant_settings_fail_says_why(tmp_path):
    folder = scaffold("a", tmp_path, yaml=True)
    with (folder / "agent.yaml").open("a") as file:
        file.write("tenant_settings: json:loads\n")
    with Harness(folder, tenant="acme") as h:
        run = h.submit("a", "one two")
        h.work()
        assert 'for the tenant "acme" raised JSONDecodeError' in h.get(run.id).failure.message
