import json
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any
from uuid import UUID

import pytest
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from prao import InvalidInput, tool
from prao.base.values import fingerprint
from prao.testing import Call
from tests.support.agents import SHOP_TOOLS
from tests.support.runs import answer, asked, calls, play

TOOLS = f'''{SHOP_TOOLS}
from decimal import Decimal
from typing import Annotated
from pydantic import Field

@tool(effect="irreversible", targets=["to"])
def wire(to: set[str], amount: Decimal, from_: Annotated[str, Field(alias="from")] = "us") -> str:
    """Pay."""
    _log("wire", amount=str(amount), source=from_)
    return "ok"
'''


class Line(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)
    day: date
    price: Decimal = Field(alias="unitPrice")


def taking(kind):
    def function(value): ...

    function.__annotations__ = {"value": kind}
    return tool(effect="irreversible")(function)


@pytest.mark.parametrize(
    ("kind", "one", "other", "equal"),
    [
        (Decimal, "20.00", 20, True),
        (Decimal, "2e1", 20.0, True),
        (Decimal, "-0.0", 0, True),
        (Decimal, "1" * 30 + "1", "1" * 30 + "2", False),
        (str, "020", "20", False),
        (str, "20.00", "20", False),
        (float, 20, 20.0, True),
        (Any, 20, 20.0, True),
        (Any, 1, True, False),
        (Any, "20", 20, False),
        (set[str], ["b", "a", "c"], ["c", "a", "b", "a"], True),
        (list[str], ["b", "a"], ["a", "b"], False),
        (dict[int, Decimal], {"1": "1.0", "2": 2}, {"2": "2.00", "1": 1}, True),
        (list[Decimal | None], [None, "1.50"], [None, 1.5], True),
        (datetime, "2026-01-01T12:00:00+02:00", "2026-01-01T10:00:00Z", True),
        (datetime, "2026-01-01T10:00:00", "2026-01-01T10:00:00Z", False),
        (UUID, "A" * 32, "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa", True),
        (
            set[Line],
            [{"day": "2026-01-01", "unitPrice": "5.0"}],
            [{"unitPrice": 5, "day": "2026-01-01"}],
            True,
        ),
    ],
)
def test_arguments_are_equal_by_their_declared_type(kind, one, other, equal):
    first, second = (taking(kind).bind({"value": value}) for value in (one, other))
    assert first.equals(second.shown) == second.equals({"value": one}) == equal


def test_an_alias_given_as_the_default_names_the_argument():
    @tool(effect="read")
    def search(from_: str = Field(alias="from")): ...

    assert list(search.spec.parameters["properties"]) == ["from"]
    assert search.bind({"from": "a"}).values == search.bind({"from_": "a"}).values == {"from_": "a"}


def test_whatever_a_validator_raises_is_an_invalid_argument():
    with pytest.raises(InvalidInput, match="TypeError"):
        taking(Annotated[Any, AfterValidator(lambda value: value + 1)]).bind({"value": "a"})


def wire(amount, to=("a", "b"), **more):
    return Call("wire", to=list(to), amount=amount, **more)


def test_a_write_in_another_spelling_is_replayed(harness, effects):
    script = [wire("20.00", **{"from": "x"}), wire(20, "ba", from_="x"), "Done."]
    run = play(harness("tools: [{name: wire, needs_approval: false}]", code=TOOLS, model=script))
    assert calls(run) == [("wire", "done"), ("wire", "replayed")]
    assert [(each["amount"], each["source"]) for each in effects.all()] == [("20.00", "x")]


def test_an_approver_who_edits_a_decimal_is_asked_once(harness, effects):
    h = harness("tools: [wire]", code=TOOLS, model=[wire("80.00"), "Done."])
    run = answer(h, play(h), "approve", args={"amount": 35.5, "to": ["b", "a"]})
    assert (run.status, effects.values("wire", "amount")) == ("succeeded", ["35.5"])


def test_a_write_that_release_0_1_marked_is_replayed_in_another_spelling(harness, effects):
    script = [wire("20.00"), Call("ask_human", question="Go on?"), wire(20), "Done."]
    h = harness("tools: [{name: wire, needs_approval: false}]", code=TOOLS, model=script)
    run = play(h)
    redis, key = h._store.connection.redis, h._keys.run(run.id)
    old = {"to": ["b", "a"], "amount": "20.00", "from_": "us"}
    state, call = json.loads(redis.hget(key, "state")), json.loads(redis.hget(f"{key}:calls", 1))
    del state["writes_marked"]
    redis.hset(key, "state", json.dumps(state))
    redis.hset(f"{key}:calls", 1, json.dumps(call | {"args": old}))
    redis.hdel(f"{key}:values", *(name for name in redis.hkeys(f"{key}:values") if name.startswith(b"did.")))
    redis.hset(f"{key}:values", f"did.{fingerprint('wire', old)}", "[1,0,1]")
    assert (
        calls(answer(h, run, "answer", value="yes"))[-1] == ("wire", "replayed") and len(effects.all()) == 1
    )


@pytest.mark.parametrize(("by", "old_owner"), [("args.to", '["b","a"]'), ("args.amount", "20.0")])
def test_a_quota_counts_every_spelling_and_what_release_0_1_counted(harness, effects, by, old_owner):
    config = f"tools: [{{name: wire, needs_approval: false, quota: {{max: 2, by: {by}, over: ask}}}}]"
    h = harness(config, code=TOOLS, model=[wire("20.00"), "Done.", wire(20, "ba")])
    bucket = h._keys.of("quota", fingerprint("shop", "wire", None, by, old_owner))
    h._store.connection.redis.zadd(bucket, {"1.0 old c1": 1})
    assert play(h).status == "succeeded"
    assert "2 is used" in asked(h, play(h)).summary and len(effects.all()) == 1
