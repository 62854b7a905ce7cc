"""MCP tools against a real server, over stdio and over HTTP."""

import json
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from prao import InvalidInput, RetryLater, ToolError
from prao.runtime.tools.mcp_sessions import close_sessions
from tests.support.agent_folders import loaded, problems, write
from tests.support.needs import ROOT
from tests.support.process_ids import is_gone
from tests.support.waiting import free_port, until

SERVER = [sys.executable, str(ROOT / "tests/support/mcp_shop.py")]
KEY = "key-of-the-shop"


def agent_with(folder, server, *others, **rules):
    config = {"name": "a", "tools": [{"mcp": server, **rules}, *others]}
    return write(folder, {"agent.yaml": json.dumps(config, indent=1)})


class Shop:
    def __init__(self, folder, transport):
        self.folder, self.ledger, self.port, self.process = folder, folder / "ledger", None, None
        self.ledger.touch()
        secret = {"env": "TEST_SHOP_KEY"}
        self.server = {"command": SERVER, "env": {"SHOP_KEY": secret, "SHOP_LEDGER": "ledger"}}
        if transport == "http":
            self.port = free_port()
            self.server = {"url": f"http://127.0.0.1:{self.port}/mcp", "headers": {"X-Key": secret}}
        self.revive()
        self.server |= {"read": ["orders.get", "whoami"], "targets": {"refund": ["order_id"]}}
        own_rule = {"name": "ship", "needs_approval": False}
        self.agent = loaded(agent_with(folder, self.server, own_rule, needs_approval="args.cents > 5"))

    def revive(self):
        """A server over stdio is prao's to start."""
        if self.port:
            self.stop()
            environment = {"SHOP_LEDGER": str(self.ledger)}
            self.process = subprocess.Popen([*SERVER, str(self.port)], env=environment)
            until(self._listens, 90)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def call(self, name, **args):
        tool = self.agent.tools[name]
        return tool(**tool.bind(args).values)

    def booked(self, entry):
        return self.ledger.read_text().count(entry)


@pytest.fixture(scope="module", params=["stdio", "http"])
def shop(request, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TEST_SHOP_KEY", KEY)
        patch.setenv("OTHER_KEY", "not for the shop")
        shop = Shop(tmp_path_factory.mktemp("shop"), request.param)
        yield shop
        close_sessions()
        shop.stop()


def test_a_servers_tools_are_irreversible_whatever_it_hints_and_carry_the_entrys_rules(shop):
    definition = shop.agent.definition
    effects = {name: spec.effect for name, spec in definition.tools.items()}
    assert effects == {
        "orders_get": "read",
        "refund": "irreversible",
        "ship": "irreversible",
        "whoami": "read",
    }
    assert definition.tools["refund"].targets == ["order_id"]
    assert definition.tools["orders_get"].description == "Look an order up."
    assert (definition.rule("refund").needs_approval, definition.rule("ship").needs_approval) == (
        "args.cents > 5",
        False,
    )
    assert KEY not in definition.model_dump_json()


def test_arguments_are_checked_by_the_servers_schema_and_gain_its_defaults(shop):
    refund = shop.agent.tools["refund"]
    assert refund.bind({"order_id": "1"}).shown == {"order_id": "1", "cents": 100}
    for args in ({}, {"order_id": 1}, {"order_id": "1", "cent": 5}):
        with pytest.raises(InvalidInput):
            refund.bind(args)
    assert shop.call("refund", order_id="1") == {"refunded": 100}


def test_many_threads_share_one_session(shop):
    with ThreadPoolExecutor(8) as pool:
        orders = list(pool.map(lambda n: shop.call("orders_get", order_id=str(n)), range(16)))
    assert [order["id"] for order in orders] == [str(n) for n in range(16)]
    assert len({order["pid"] for order in orders}) == 1


def test_a_server_gets_its_own_secrets_only_and_cannot_echo_them(shop):
    assert shop.call("whoami") == {"key": "[secret]", "length": len(KEY), "other": None}


def test_an_error_says_that_nothing_happened_only_if_that_is_certain(shop):
    with pytest.raises(ToolError, match="no such order"):
        shop.call("orders_get", order_id="missing")
    with pytest.raises(ToolError, match="no such postcode"):
        shop.call("ship", address={"postcode": "nowhere"})
    with pytest.raises(RuntimeError, match="the bank hung up"):
        shop.call("refund", order_id="declined")


def test_a_break_during_a_call_is_uncertain_and_the_session_is_remade(shop):
    with pytest.raises(RuntimeError, match="failed during refund"):
        shop.call("refund", order_id="crash")
    shop.revive()
    assert shop.call("refund", order_id="2", cents=7) == {"refunded": 7}
    assert shop.booked("refund crash") == 1


def test_a_break_while_idle_costs_no_write(shop):
    server = shop.call("orders_get", order_id="1")["pid"]
    os.kill(server, 9)
    until(lambda: is_gone(server))
    if shop.port:
        with pytest.raises(RetryLater, match="cannot be reached"):
            shop.call("refund", order_id="3")
    shop.revive()
    shop.call("refund", order_id="3")
    assert shop.booked("refund 3") == 1


def test_a_busy_server_dies_with_its_worker(tmp_path):
    agent_with(tmp_path, {"command": SERVER, "env": {"SHOP_LEDGER": "ledger"}})
    code = f"""if True:
        from tests.support.agent_folders import loaded
        loaded({str(tmp_path)!r}).tools["refund"](order_id="hang")"""
    with subprocess.Popen([sys.executable, "-c", code], cwd=ROOT) as worker:
        try:
            until(Path(tmp_path / "ledger").exists, 90)
            children = psutil.Process(worker.pid).children(recursive=True)
        finally:
            worker.kill()
    assert children
    until(lambda: all(is_gone(child.pid) for child in children))


@pytest.mark.parametrize(
    ("server", "said"),
    [
        ({"command": ["no-such-program"]}, "not found"),
        ({"command": ["sh", "-c", "echo licence $((6 * 7)) expired >&2"]}, "licence 42 expired"),
        ({"command": SERVER, "env": {"KEY": {"env": "NEVER_SET"}}}, "needs NEVER_SET"),
        ({"command": SERVER, "env": {"SHOP_LEDGER": "x"}, "read": ["refnd"]}, 'Did you mean "refund"?'),
    ],
)
def test_a_broken_server_is_a_problem_that_names_the_cause(tmp_path, server, said):
    found = problems(agent_with(tmp_path, server))
    assert found.startswith("agent.yaml:5: tools[0].mcp: ") and said in found


@pytest.mark.parametrize("shop", ["http"], indirect=True)
def test_a_wrong_url_is_a_problem_that_gives_the_status_and_no_key(tmp_path, shop):
    found = problems(agent_with(tmp_path, {"url": f"http://127.0.0.1:{shop.port}/wrong?key=hush"}))
    assert "HTTP 404" in found and "hush" not in found
