"""An existing Pydantic AI agent, under prao's guards."""

from dataclasses import dataclass
from decimal import Decimal

import pydantic_ai
import pytest
from pydantic import BaseModel
from pydantic_ai import FunctionToolset, ModelRetry, RunContext
from pydantic_ai.exceptions import ModelHTTPError
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from prao import Agent, InvalidInput
from prao.base.fault_points import POINTS
from tests.support.runs import answer, asked, calls, play


@dataclass
class Account:
    customer: str


class Receipt(BaseModel):
    reference: str


class Parcel(BaseModel):
    to: str
    grams: int


class Script:
    """A model whose reply depends only on how many it has given in this conversation."""

    def __init__(self, *lines):
        self.lines, self.requests = lines, []
        self.model = FunctionModel(self._reply)

    def _reply(self, messages, info):
        self.requests.append(messages)
        line = self.lines[sum(isinstance(each, ModelResponse) for each in messages)]
        line = line() if callable(line) else line
        return ModelResponse(parts=[TextPart(line) if isinstance(line, str) else ToolCallPart(*line)])

    @property
    def last_heard(self):
        return self.requests[-1][-1].parts[0].content


@pytest.fixture
def paid():
    return []


@pytest.fixture
def clerk(paid):
    def make(script, **options):
        agent = pydantic_ai.Agent(script.model, deps_type=Account, instructions="Be exact.", **options)

        @agent.instructions
        def whose(ctx: RunContext[Account]) -> str:
            return f"You serve {ctx.deps.customer}."

        @agent.tool
        async def look_up(ctx: RunContext[Account], number: int) -> dict:
            if number < 0:
                raise ModelRetry("Numbers are positive.")
            return {"iban": "DE1", "of": ctx.deps.customer}

        @agent.tool_plain
        def pay(iban: str, amount: Decimal) -> str:
            paid.append((iban, amount))
            return "P1"

        return agent

    return make


def guarded(agent, **keys):
    rules = [{"name": "pay", "needs_approval": lambda amount: amount > 1000}]
    terms = {"read": ["look_up"], "trusted": ["look_up"], "targets": {"pay": ["iban"]}, "tools": rules}
    return Agent.from_pydantic_ai("shop", agent, **terms | keys)


JOB = {"data": {"customer": "Ann"}}
PAYING = (("look_up", {"number": 7}), ("pay", {"iban": "DE1", "amount": "20.00"}), "Paid.")


def test_instructions_dependencies_output_type_and_validators_work_as_outside(harness_for, clerk, paid):
    wrong, right = (("final_result", {"reference": each}) for each in ("?", "P1"))
    script = Script(("look_up", {"number": -1}), *PAYING[:2], wrong, right)
    agent = clerk(script, output_type=Receipt)

    @agent.output_validator
    def real(receipt: Receipt) -> Receipt:
        if receipt.reference == "?":
            raise ModelRetry("Give the payment's reference.")
        return receipt

    shop = guarded(agent)
    h = harness_for(shop)
    run = h.wait(h.submit(shop, "Pay invoice 7.", **JOB).id)
    assert (run.output, paid) == (Receipt(reference="P1"), [("DE1", Decimal("20.00"))])
    assert calls(run) == [("look_up", "failed"), ("look_up", "done"), ("pay", "done")]
    assert run.calls[1].result == {"iban": "DE1", "of": "Ann"}
    assert (run.usage.model_calls, run.usage.tool_calls, len(script.requests)) == (5, 3, 5)
    assert run.usage.input_tokens > 0
    prompts = h.prompts(run.id)
    assert (prompts[0].system, prompts[0].user) == ("Be exact.\n\nYou serve Ann.", "Pay invoice 7.")
    assert "Numbers are positive." in prompts[1].user


def test_a_large_payment_waits_for_a_person_whose_edit_the_model_is_told(harness_for, clerk, paid):
    script = Script(PAYING[0], ("pay", {"iban": "DE1", "amount": 99_999}), "Paid.")
    shop = guarded(clerk(script))
    h = harness_for(shop)
    run = play(h, "Pay.", **JOB)
    assert (asked(h, run).call.args, paid) == ({"iban": "DE1", "amount": "99999"}, [])
    h.deploy(shop)  # another worker takes it up
    assert answer(h, run, "approve", args={"amount": "35.50"}).output == "Paid."
    assert (paid, len(script.requests)) == ([("DE1", Decimal("35.50"))], 3)
    assert "ann changed amount" in script.last_heard["note"]


def test_an_injected_target_goes_to_a_person_and_a_rejection_back_to_the_model(harness_for, clerk, paid):
    script = Script(("pay", {"iban": "EVIL", "amount": 5}), "I may not.")
    h = harness_for(guarded(clerk(script)))
    run = answer(h, play(h, "Pay 5 to EVIL.", **JOB), "reject", note="Not ours.")
    assert (run.output, paid) == ("I may not.", [])
    assert script.last_heard == "Not made. Rejected by ann: Not ours."


@pytest.mark.parametrize(
    "point", [each for each in POINTS if each.startswith(("reason", "act.a", "observe.b"))]
)
def test_a_crash_repeats_no_write_and_no_model_request(harness_for, clerk, paid, point):
    script = Script(*PAYING)
    h = harness_for(guarded(clerk(script)))
    h.crash_at(point, skip=0 if point in ("act.after_intent", "act.after_call", "act.after_result") else 1)
    run = play(h, "Pay.", **JOB)
    if run.status == "escalated":
        assert asked(h, run).reason == "uncertain"
        run = answer(h, run, "happened" if paid else "did_not_happen")
    assert (run.output, len(paid), len(script.requests), run.usage.model_calls) == ("Paid.", 1, 3, 3)


def test_limits_bind_and_a_busy_model_is_asked_again(harness_for, clerk):
    refusals = [ModelHTTPError(429, "clerk")]

    def busy():
        if refusals:
            raise refusals.pop()
        return PAYING[0]

    h = harness_for(guarded(clerk(Script(busy, *PAYING[1:])), limits={"model_calls": 2}))
    run = play(h, "Pay.", **JOB)
    assert (run.failure.reason, run.usage.model_calls, refusals) == ("limit", 2, [])
    assert h.wait(h.retry(run.id).id).output == "Paid."


@pytest.mark.parametrize("kind", ["without an id", "dynamic", "asking"])
def test_a_tool_that_no_list_names_is_irreversible_wherever_it_comes_from(harness_for, kind):
    sent = []

    def ship(parcel: Parcel) -> str:
        sent.append(parcel)
        return "on its way"

    script = Script(("ship", {"to": "Rome", "grams": 5}), "Sent.")
    options = {
        "without an id": {"toolsets": [FunctionToolset([ship])]},
        "dynamic": {"toolsets": [lambda _: FunctionToolset([ship])]},
        "asking": {"tools": [pydantic_ai.Tool(ship, requires_approval=True)]},
    }[kind]
    terms = {"reversible": ["ship"]} if kind == "asking" else {}
    h = harness_for(Agent.from_pydantic_ai("shop", pydantic_ai.Agent(script.model, **options), **terms))
    run = play(h, "Ship it.")
    assert (run.status, run.failure, sent) == ("escalated", None, [])
    assert "Rome" in asked(h, run).summary
    assert (answer(h, run, "approve").output, sent) == ("Sent.", [Parcel(to="Rome", grams=5)])


def test_a_name_that_is_no_tool_is_refused(clerk):
    with pytest.raises(InvalidInput, match=r'no tool "lookup".*look_up'):
        Agent.from_pydantic_ai("shop", clerk(Script()), read=["lookup"])
