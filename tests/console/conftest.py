"""The console on a real server, with a real worker that holds the memory stores."""

import socket
import uuid
from contextlib import ExitStack

import httpx2
import pytest
from lxml import html

from prao.surfaces.http.app import create_app
from prao.surfaces.http.server import serving
from tests.support.agents import SHOP_TOOLS, Effects, write_agent
from tests.support.fleet import Fleet
from tests.support.model_server import ModelServer, say

AGENTS = {
    "refunds": """
        input_schema: {type: object, properties: {order_id: {type: string}, cents: {type: integer}}}
        tools: [echo, refund]
        playbook:
          on_divergence: fail
          steps:
            - {id: said, tool: echo, args: {value: "${signal.text}"}}
            - id: paid
              tool: refund
              args: {order_id: "${signal.data.order_id}", cents: "${signal.data.cents}"}
          output: {said: "${steps.said.result}", paid: "${steps.paid.result}"}
        """,
    "sorter": """
        playbook:
          steps:
            - id: kinds
              tool: judge
              for_each: signal.data.items
              args: {question: "Which kind?", input: "${item}", choices: [bug, wish]}
            - {id: sure, tool: ask_human, args: {question: "File them?", choices: [true, false]}}
          output: {kinds: "${steps.kinds.result}", sure: "${steps.sure.result}"}
        """,
    "labels": "tools: [tag]\nplaybook: {steps: [{tool: tag, args: {label: vip}}]}",
    "mailer": """
        tools: [{name: send, needs_approval: false}]
        playbook: {steps: [{tool: send, args: {to: ann@example.com}}]}
        """,
    "unplanned": "",
    "planned": "model: openai:scripted\nmemory: {}",
}
CUT_OFF = SHOP_TOOLS.replace('return {"sent": True}', "raise ConnectionResetError")


class Browserless(httpx2.Client):
    """A person's cookies, and the proof that the console's forms carry."""

    def log_in(self, token, **more):
        reply = self.post("/login", data={"token": token, "csrf": self._proof("/login"), **more})
        if reply.status_code == 303:
            self.csrf = self._proof("/agents")
        return reply

    def press(self, path, **fields):
        return self.post(path, data={"csrf": self.csrf, **fields})

    def _proof(self, path):
        return html.fromstring(self.get(path).text).xpath("//input[@name='csrf']/@value")[0]


class Console:
    def __init__(self, url, backend, effects):
        self.url, self.backend, self.effects = url, backend, effects
        self.opened = ExitStack()

    def token(self, role, tenant=None, name=None):
        return self.backend.root.tokens.create(name or uuid.uuid4().hex, role, tenant)

    def stranger(self):
        return self.opened.enter_context(Browserless(base_url=self.url, timeout=60))

    def person(self, role, tenant=None, name=None):
        person = self.stranger()
        assert person.log_in(self.token(role, tenant, name)).status_code == 303
        return person


@pytest.fixture(scope="session")
def console(tmp_path_factory, redis_url):
    folder = tmp_path_factory.mktemp("console")
    with ExitStack() as stack:
        fleet, effects = Fleet(folder, redis_url, "console"), Effects(folder / "shop.log")
        stack.callback(fleet.close)
        for name, config in AGENTS.items():
            write_agent(fleet.agents, name, config, CUT_OFF)
        model = stack.enter_context(ModelServer()).answer_with(lambda request: say("Done"))
        fleet.start(embedded=True, SHOP_LOG=str(effects.path), PRAO_MODEL_URL=model.url)
        app = create_app(fleet.settings.model_copy(update={"flower_url": "http://127.0.0.1:5555"}))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        made = Console(stack.enter_context(serving(app, listener)), app.state.backend, effects)
        with made.opened:
            yield made


@pytest.fixture
def client(console, namespace):
    """Each test has a tenant of its own."""
    return console.backend.client(namespace)


@pytest.fixture
def settled(client):
    return lambda *job, **more: client.wait(client.submit(*job, **more).id, 60)


@pytest.fixture
def asking(settled):
    """Makes a run that waits for approval of a refund."""
    return lambda text="", order_id="1042", **more: settled(
        "refunds", text, data={"order_id": order_id, "cents": 2500}, **more
    )
