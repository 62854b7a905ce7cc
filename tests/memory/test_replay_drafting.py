"""Drawing a plan from solved runs."""

from datetime import UTC, datetime

import pytest

from prao.agent.config import AgentConfig
from prao.agent.definitions import Definition
from prao.agent.expressions import condition_holds, fill
from prao.memory.replay.drafting import draft
from prao.memory.replay.kinds import applies, kind_of
from prao.run.calls import Call
from prao.run.signals import Signal
from prao.run.views import Run, Usage

SHOP = Definition(agent=AgentConfig(name="shop"))
NUMBERS = [7, 31, 102, 1042, 58]


def solved(signal, *calls, output="Done"):
    made = [Call(tool=tool, args=args, result=result, status="done") for tool, args, result in calls]
    usage = Usage(model_calls=len(calls) + 1)
    ended = {"status": "succeeded", "output": output, "created_at": datetime.now(UTC)}
    return Run(id="r", agent="shop", signal=signal, calls=made, usage=usage, **ended)


def refund(n, status="paid", then="refund", **more):
    return solved(
        Signal(text=f"Please refund order #{n}.", data={"channel": "web"}),
        ("get_order", {"id": n}, {"status": status, "total in cents": n * 3}),
        (then, {"id": str(n), "cents": n * 3, "memo": "costs ${5}", **more}, {"ok": True}),
        output=f"Refunded {n * 3} cents for order {n}.",
    )


def test_arguments_and_output_become_expressions_over_the_signal_and_results():
    plan = draft([refund(n) for n in NUMBERS], [], SHOP)
    look_up, pay = plan.steps
    scope = {
        "signal": Signal(text="Please refund order #9.").for_expressions(),
        "steps": {look_up.id: {"result": {"total in cents": 250}}},
    }
    assert fill(look_up.args, scope) == {"id": 9}
    assert fill(pay.args, scope) == {"id": "9", "cents": 250, "memo": "costs ${5}"}
    assert fill(plan.output, scope) == "Refunded 250 cents for order 9."
    assert plan.on_divergence == "model"


def test_the_plan_checks_what_was_true_in_every_sample():
    plan = draft([refund(n) for n in NUMBERS], [], SHOP)
    results = [
        {"status": status, "total in cents": cents}
        for status, cents in [("paid", 1), ("sent", 1), ("paid", 0)]
    ]
    assert [condition_holds(plan.steps[0].expect, {"result": result}) for result in results] == [
        True,
        False,
        False,
    ]
    signals = [Signal(text="Please refund order #9.", data={"channel": one}) for one in ("web", "phone")]
    assert [applies(plan, signal) for signal in signals] == [True, False]


def test_an_argument_that_cannot_be_derived_is_judged_and_no_sample_of_it_is_kept():
    notes = ["Sorry, Ann", "It broke", "Late again", "Goodwill", "Wrong size"]
    plan = draft([refund(n, note=note) for n, note in zip(NUMBERS, notes, strict=True)], [], SHOP)
    assert [step.tool for step in plan.steps] == ["get_order", "judge", "refund"]
    assert plan.steps[1].args["schema"]["required"] == ["note"]
    assert not any(note in plan.model_dump_json() for note in notes)


@pytest.mark.parametrize(("status", "proposed"), [("sent", True), ("paid", False)])
def test_no_plan_is_drawn_if_it_would_have_overridden_another_choice(status, proposed):
    rival = refund(900, status, then="decline")
    assert bool(draft([refund(n) for n in NUMBERS], [rival], SHOP)) == proposed


def test_signals_are_of_one_kind_only_if_they_differ_in_particulars():
    def kind(text, name):
        return kind_of(Signal(text=text, data={"name": name}), SHOP)

    usual = kind("Refund order 17 for Ann", "Ann")
    assert kind("refund order A-902 for Bob", "Bob") == usual
    assert kind("Never refund order 17 for Ann", "Ann") != usual
    assert kind("Cancel order 17 for Ann", "Ann") != usual
