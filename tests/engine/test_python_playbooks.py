"""Playbooks that are `async def`, through the Harness."""

import asyncio
import uuid
from datetime import timedelta
from decimal import Decimal

import pytest
from pydantic import BaseModel, field_validator

from prao import Agent, CallDenied, CallFailed, Flow, NothingFound, ToolContext, ToolError, tool


class Invoice(BaseModel):
    order_number: str
    total: Decimal

    @field_validator("order_number")
    @classmethod
    def _known(cls, number):
        if number == "void":
            raise ValueError("that order is void")
        return number


class Order(BaseModel):
    iban: str
    total: Decimal


class Receipt(BaseModel):
    paid: bool
    reference: str | None = None


class Reason(BaseModel):
    text: str


@pytest.fixture
def made():
    return []


@pytest.fixture
def tools(made):
    @tool(effect="read", trusted=True)
    def find_order(number: str) -> Order:
        """Find an order."""
        made.append(("find", number))
        if number == "none":
            raise NothingFound("No such order.")
        return Order(iban="DE1", total=Decimal("20.00"))

    @tool(effect="irreversible", targets=["iban"])
    def pay(iban: str, amount: Decimal, ctx: ToolContext) -> str:
        """Pay."""
        if iban == "closed":
            raise ToolError("That account is closed.")
        made.append(("pay", iban, amount))
        return f"P{len(made)}"

    return find_order, pay


@pytest.fixture
def agent(tools):
    def define(playbook, rule=False, **keys):
        listed = [tools[0], {"name": tools[1], "needs_approval": rule}]
        return Agent("payables", **{"memory": False, "tools": listed, "playbook": playbook} | keys)

    return define


def go(h, **job):
    return h.wait(h.submit("payables", **job).id)


def paid(made):
    return [each[1:] for each in made if each[0] == "pay"]


def test_a_typed_playbook_gets_typed_input_and_results(harness_for, agent, tools, made):
    find_order, pay = tools

    async def handle(run: Flow, invoice: Invoice) -> Receipt:
        order = await run.call(find_order, invoice.order_number)
        assert order == Order(iban="DE1", total=invoice.total)
        return Receipt(paid=True, reference=await run.call(pay, order.iban, invoice.total))

    payables = agent(handle, input=Invoice, output=Receipt)
    h = harness_for(payables)
    run = h.wait(h.submit(payables, data=Invoice(order_number="7", total=20)).id)
    assert run.output == Receipt(paid=True, reference="P2")
    assert h.get(str(run.id)).output == {"paid": True, "reference": "P2"}
    assert [(call.tool, call.status) for call in run.calls] == [("find_order", "done"), ("pay", "done")]
    assert all(call.code for call in run.calls)
    refused = go(h, data={"order_number": "void", "total": 1})
    assert (refused.failure.reason, "that order is void" in refused.failure.message) == (
        "invalid_input",
        True,
    )


def test_failures_and_rejections_are_raised_at_their_await(harness_for, agent, tools, made):
    find_order, pay = tools

    async def handle(run):
        seen = []
        for call in (run.call(find_order, "none"), run.call(pay, "closed", 1), run.call(pay, "DE1", 500)):
            try:
                await call
            except CallFailed as error:
                seen.append([isinstance(error, NothingFound), isinstance(error, CallDenied), str(error)])
        return seen

    h = harness_for(agent(handle, rule=lambda amount: amount > 100))
    run = go(h)
    h.resolve(run.escalation_id, "reject", by="ann")
    assert h.wait(run.id).output == [
        [True, False, "No such order."],
        [False, False, "That account is closed."],
        [False, True, "Rejected by ann."],
    ]
    assert paid(made) == []


def test_a_failure_that_is_not_caught_diverges_and_a_retry_makes_only_that_call_again(harness_for, made):
    closed = {"b"}

    @tool(effect="irreversible", targets=["to"])
    def send(to: str) -> str:
        if to in closed:
            raise ToolError("Closed.")
        made.append(to)
        return to

    async def handle(run):
        return await run.gather(*(run.call(send, to) for to in "abc"))

    listed = [{"name": send, "needs_approval": False}]
    h = harness_for(
        Agent("payables", memory=False, tools=listed, playbook={"function": handle, "on_divergence": "fail"})
    )
    run = go(h)
    assert run.failure.reason == "diverged"
    assert f"Closed. (called at {__file__}:{handle.__code__.co_firstlineno + 1})" in run.failure.message
    closed.clear()
    assert h.wait(h.retry(run.id).id).output == ["a", "b", "c"]
    assert made == ["a", "c", "b"]


def test_reads_in_a_gather_share_a_step_and_helpers_go_side_by_side(harness_for, agent, tools):
    async def later(run, number):
        await run.sleep("3d")
        return (await run.call(tools[0], number)).iban + number

    async def handle(run):
        began = run.now
        found = await run.gather(*(later(run, number) for number in "123"))
        return [found, (run.now - began).days]

    h = harness_for(agent(handle))
    run = go(h)
    h.advance("4d")
    assert h.get(run.id).output == [["DE11", "DE12", "DE13"], 3]
    assert ["c4", "c5", "c6"] in [entry.data.get("calls") for entry in h.trace(run.id)]


def test_waits_questions_events_and_children(harness_for, agent):
    double = Agent("double", output=Receipt, memory=False)

    @double.playbook
    async def twice(run, data):
        return Receipt(paid=True, reference=data["word"] * 2)

    async def handle(run):
        event = await run.wait("go", timeout=timedelta(days=1))
        sure = await run.ask(f"Go {event.data['where']}?", bool)
        one, two = await run.gather(*(run.delegate(double, data={"word": word}) for word in "ab"))
        await run.emit("gone")
        await run.decide("way", "left")
        return [sure, one.reference, two.reference, await run.wait("never", timeout=0)]

    h = harness_for([agent(handle), double])
    run = go(h)
    h.emit("go", data={"where": "left"})
    (question,) = h.escalations(run_id=h.wait(run.id).id)
    assert question.question == "Go left?"
    h.resolve(question.id, "answer", value=True)
    run = h.wait(run.id)
    assert run.output == [True, "aa", "bb", None]
    assert [decision.ruling for decision in run.decisions] == ["left"]


def test_once_keeps_its_value_on_a_worker_that_starts_from_the_top(harness_for, agent, tools, made):
    async def handle(run):
        token = await run.once(uuid.uuid4)
        await run.call(tools[1], str(token), 1)
        await run.sleep("1h")
        return [isinstance(token, uuid.UUID), str(token)]

    h = harness_for(agent(handle))
    run = go(h)
    h.deploy(agent(handle))
    h.advance("2h")
    assert h.get(run.id).output == [True, paid(made)[0][0]]
    assert len(paid(made)) == 1


def test_changed_code_makes_no_call_and_a_retry_repeats_no_write(harness_for, agent, tools, made):
    find_order, pay = tools

    async def before(run):
        await run.call(pay, "DE1", Decimal("20.00"))
        await run.sleep("1h")

    async def after(run):
        await run.call(find_order, "7")
        first = await run.call(pay, "DE1", 20)
        await run.sleep("1h")
        return [first, await run.call(pay, "DE2", 5)]

    h = harness_for(agent(before))
    run = go(h)
    h.deploy(agent(after))
    h.advance("2h")
    (changed,) = h.escalations()
    assert changed.reason == "changed"
    assert f"{__file__}:{after.__code__.co_firstlineno + 1}" in changed.summary
    assert "find_order(number='7'), where it asked for pay(iban='DE1'" in changed.summary
    assert len(made) == 1
    h.resolve(changed.id, "retry")
    assert h.wait(run.id).output == ["P1", "P3"]
    assert paid(made) == [("DE1", 20), ("DE2", 5)]


def test_another_spelling_or_a_persons_edit_is_no_change(harness_for, agent, tools, made):
    def paying(amount):
        async def handle(run):
            await run.call(tools[1], "DE1", amount)
            await run.sleep("1h")
            return "done"

        return agent(handle, rule=True)

    h = harness_for(paying(Decimal("80.00")))
    run = go(h)
    h.resolve(run.escalation_id, "approve", args={"amount": 35})
    h.wait(run.id)
    h.deploy(paying(80))
    h.advance("2h")
    assert (h.get(run.id).output, paid(made)) == ("done", [("DE1", 35)])


def test_a_write_that_differs_from_an_unmatched_one_needs_approval(harness_for, agent, tools, made):
    async def handle(run):
        await run.call(tools[1], uuid.uuid4().hex, 1)  # not deterministic
        await run.sleep("1h")

    h = harness_for(agent(handle))
    run = go(h)
    h.deploy(agent(handle))
    h.advance("2h")
    h.resolve(h.get(run.id).escalation_id, "retry")
    asked = h.escalation(h.wait(run.id).escalation_id)
    assert (asked.reason, "may repeat that" in asked.summary) == ("approval", True)
    assert len(paid(made)) == 1


def test_a_message_is_read_before_the_next_write(harness_for, agent, tools, made):
    async def handle(run):
        await run.call(tools[1], "first", 1)
        latest = [run.signal, *run.signal.messages][-1]
        await run.call(tools[1], latest.data["iban"], 200)
        await run.sleep("1h")
        return len(run.signal.messages)

    payables = agent(handle, rule="args.amount > 100", conversation=True)
    h = harness_for(payables)
    run = go(h, subject="s", data={"iban": "old"})
    h.submit("payables", subject="s", data={"iban": "new"})
    h.resolve(h.wait(run.id).escalation_id, "approve")
    h.wait(run.id)
    h.deploy(payables)
    h.advance("2h")
    assert (h.get(run.id).output, paid(made)) == (1, [("first", 1), ("new", 200)])


def test_a_draft_is_told_from_a_call_that_was_made(harness_for):
    @tool(effect="irreversible", requires=["smtp"])
    def send(to: str) -> dict:
        raise AssertionError

    async def handle(run):
        sent = await run.call(send, "a@example.com")
        return "sent" if sent else sent.args

    assert go(harness_for(Agent("payables", tools=[send], playbook=handle, memory=False))).output == {
        "to": "a@example.com"
    }


def test_a_function_that_is_dropped_makes_no_call_from_its_finally(harness_for, agent, tools, made, recwarn):
    async def helper(run):
        try:
            await run.sleep("1h")
        finally:
            await run.call(tools[0], "inner")

    async def handle(run):
        try:
            await run.gather(helper(run), helper(run))
        finally:
            await run.call(tools[1], "DE1", 1)

    h = harness_for(agent(handle))
    run = go(h)
    h.deploy(agent(handle))
    assert made == []
    h.advance("2h")
    assert (h.get(run.id).status, len(made)) == ("succeeded", 3)


@tool(effect="read")
def unlisted() -> object:
    return object()


async def sleeps_with_asyncio(run):
    await asyncio.sleep(1)


async def yields_to_asyncio(run):
    await asyncio.sleep(0)


async def gathers_with_asyncio(run):
    await asyncio.wait_for(run.sleep(1), 1)


async def calls_an_unlisted_tool(run):
    await run.call(unlisted)


async def calls_a_tool_directly(run):
    unlisted()


async def forgets_to_await(run):
    run.sleep(1)


async def passes_what_cannot_be_stored(run):
    await run.judge("Well?", object())


async def keeps_what_cannot_be_stored(run):
    await run.once(lambda: 1 / 0)


async def divides_by_zero(run):
    return 1 / 0


@pytest.mark.parametrize(
    ("playbook", "told"),
    [
        (sleeps_with_asyncio, "Use `run.sleep`"),
        (yields_to_asyncio, "Use `run.sleep`"),
        (gathers_with_asyncio, "`run.gather`"),
        (calls_an_unlisted_tool, 'does not list the tool "unlisted"'),
        (calls_a_tool_directly, "await run.call(unlisted"),
        (forgets_to_await, "never awaited"),
        (passes_what_cannot_be_stored, "cannot be written as JSON"),
        (keeps_what_cannot_be_stored, "ZeroDivisionError"),
        (divides_by_zero, "ZeroDivisionError"),
    ],
)
def test_misuse_is_told_with_its_file_and_line(harness_for, agent, playbook, told):
    failure = go(harness_for(agent(playbook))).failure
    assert failure.message.startswith(f"{__file__}:{playbook.__code__.co_firstlineno + 1}: ")
    assert told in failure.message


def test_an_output_that_cannot_be_stored_names_the_playbook(harness_for, agent):
    async def handle(run):
        return object()

    message = go(harness_for(agent(handle))).failure.message
    assert message.startswith(
        f"{__file__}:{handle.__code__.co_firstlineno}: What the playbook returned cannot"
    )


def test_a_breakpoint_stops_in_the_playbook_on_the_tests_own_thread(harness_for, agent, tools, monkeypatch):
    import sys
    import threading

    stops = []
    monkeypatch.setattr(
        sys,
        "breakpointhook",
        lambda: stops.append((threading.current_thread(), dict(sys._getframe(1).f_locals))),
    )

    async def handle(run):
        order = await run.call(tools[0], "7")
        breakpoint()
        return order.iban

    assert go(harness_for(agent(handle))).output == "DE1"
    assert [(thread, seen["order"].iban) for thread, seen in stops] == [(threading.current_thread(), "DE1")]


def test_it_reads_the_decisions_of_its_subject_and_gets_the_same_after_a_wait(agent, harness_for):
    async def handle(run):
        await run.decide(run.signal.text, "yes")
        keys = sorted(each["key"] for each in await run.decisions())
        await run.sleep("1h")
        return keys

    h = harness_for(agent(handle))
    runs = [h.wait(h.submit("payables", key, subject="acme").id) for key in "ab"]
    h.advance("2h")
    assert [h.get(run.id).output for run in runs] == [["a"], ["a", "b"]]


@pytest.mark.parametrize("numbers", [[1], [1, 2, 3]])
def test_with_no_model_a_gather_of_one_question_is_asked_once(agent, harness_for, numbers):
    async def handle(run):
        return await run.gather(*(run.judge("Is it odd?", number, output=bool) for number in numbers))

    h = harness_for(agent(handle))
    run = h.wait(h.submit("payables").id)
    odd = [number % 2 == 1 for number in numbers]
    h.resolve(run.escalation_id, "answer", value=odd, by="ann")
    assert h.wait(run.id).output == odd
