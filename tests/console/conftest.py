"""The console on a real server, with a real worker that holds the memory stores."""

import socket
import uuid
from contextlib import ExitStack

import httpx2
import pytest
from lxml import html
from playwright.sync_api import expect, sync_playwright

from prao.surfaces.http.app import create_app
from prao.surfaces.http.server import serving
from tests.support.agents import SHOP_TOOLS, Effects, write_agent
from tests.support.fleet import Fleet
from tests.support.model_server import ModelServer, say
from tests.support.needs import program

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
    "payer": """
        tools: [transfer]
        playbook:
          steps:
            - tool: transfer
              args: {order: "${signal.data.order}", amount: 25.5, fee: "1.00", to: ann@example.com}
        """,
    "treasury": """
        tools: [{name: refund, approvers: {count: 2, from: [ann, bob]}, deny_when: args.cents > 9000}]
        playbook: {steps: [{tool: refund, args: {order_id: "${signal.text}", cents: 2500}}]}
        """,
    "receipts": """
        tools: [echo, {name: send, needs_approval: false}]
        playbook:
          steps: [{id: mail, tool: send, args: {to: ann@example.com}}]
          output: "${steps.mail.result.message_id}"
        """,
    "booker": """
        input_schema:
          type: object
          required: [guest, day, nights]
          properties:
            guest: {type: string, format: email, title: Guest's address}
            day: {type: string, format: date, title: First night}
            nights: {type: integer, minimum: 1, default: 2, title: Nights}
            price: {type: number, title: Price}
        playbook: {steps: [{tool: ask_human, args: {question: "Is Dr. Lee in? Ask at the desk."}}]}
        """,
    "reporter": """
        tools: [budget]
        playbook:
          steps: [{id: made, tool: budget, args: {memo: "${signal.text}"}}]
          output: "${steps.made.result}"
        """,
    "stickers": """
        tools: [tag, refund]
        playbook:
          steps:
            - {tool: tag, for_each: signal.data.labels, args: {label: "${item}"}}
            - {tool: refund, args: {order_id: "1"}}
        """,
    "slow": "tools: [linger]\nlimits: {concurrency: 1}\nplaybook: {steps: [{tool: linger}]}",
    "nightly": "queue: night\ntools: [echo]\nplaybook: {steps: [{tool: echo}]}",
    "boss": "playbook: {steps: [{tool: delegate, args: {agent: planned, text: Hello}}]}",
    "strict": "model: openai:scripted\ntools: [get_order, refund]\ndone_when: output.startsWith('OK')",
    "unplanned": "",
    "planned": "model: openai:scripted\nmemory: {}",
}
CUT_OFF = SHOP_TOOLS.replace('return {"sent": True}', "raise ConnectionResetError")
MORE_TOOLS = '''
from decimal import Decimal


@tool(effect="irreversible")
def transfer(order: str, amount: float, fee: Decimal, to: str) -> None:
    """Send money."""
    _log("transfer", order=order, amount=amount, fee=str(fee), to=to)


@tool(effect="read")
def linger(ctx: ToolContext) -> None:
    """Return once a file that is named after the tenant is there."""
    _log("linger", run=ctx.run_id)
    while not Path(os.environ["SHOP_LOG"]).with_name(ctx.tenant).exists():
        time.sleep(0.02)


@tool(effect="read")
def budget(ctx: ToolContext, memo: str) -> dict:
    """A report with 800 lines."""
    ctx.attach("report.md", "# Budget\\n\\nAll is **well**.")
    lines = [{"line": f"Line {n}", "spent": n * 1.25, "over": n % 2 == 0} for n in range(1, 801)]
    return {"summary": memo, "lines": lines}
'''


PRICES = '{"openai:scripted": {"input": 1000, "output": 0}}'
QUEUES = ["console"]
WINDOW = {"width": 1000, "height": 700}

expect.set_options(timeout=60_000)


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
    def __init__(self, url, backend, effects, fleet, model):
        self.url, self.backend, self.effects = url, backend, effects
        self.fleet, self.model = fleet, model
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
            write_agent(fleet.agents, name, config, CUT_OFF + MORE_TOOLS)
        model = stack.enter_context(ModelServer()).answer_with(lambda request: say("Done"))
        fleet.start(
            embedded=True,
            queues=QUEUES,
            SHOP_LOG=str(effects.path),
            PRAO_MODEL_URL=model.url,
            PRAO_PRICES=PRICES,
        )
        app = create_app(fleet.settings.model_copy(update={"flower_url": "http://127.0.0.1:5555"}))
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        made = Console(stack.enter_context(serving(app, listener)), app.state.backend, effects, fleet, model)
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


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running, which other tests cannot have."""
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic"]
        with playwright.chromium.launch(executable_path=program("chromium"), args=flags) as chromium:
            yield chromium


@pytest.fixture
def page_for(browser):
    """Logs in with a token. It fails a test in which a script throws, or the security policy is broken."""
    faults = []
    with ExitStack() as stack:

        def log_in(token, url):
            context = browser.new_context(base_url=url, reduced_motion="reduce", viewport=WINDOW)
            stack.enter_context(context).set_default_timeout(60_000)
            page = context.new_page()
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Security Policy" in said.text and faults.append(said.text))
            page.on("dialog", lambda dialog: dialog.accept())
            page.goto("/")
            page.get_by_label("Token", exact=True).fill(token)
            page.keyboard.press("Enter")
            page.wait_for_url("/")
            return page

        yield log_in
    assert not faults


@pytest.fixture
def page(page_for, console, client):
    """An admin of the test's tenant, who is named after it."""
    return page_for(console.token("admin", client.tenant, client.tenant), console.url)
