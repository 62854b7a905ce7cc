"""Forms from schemas, questions taken apart, and plots."""

from datetime import date

import pytest

from prao import InvalidInput
from prao.store.stats import AgentStats
from prao.surfaces.console.forms import fields_for
from prao.surfaces.console.plots import plots_of
from prao.surfaces.console.questions import Question, numbered_in, question_in

SCHEMA = {
    "$defs": {"Size": {"enum": ["S", "L"]}},
    "required": ["id"],
    "properties": {
        "id": {"type": ["string", "integer"]},
        "price": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "size": {"anyOf": [{"$ref": "#/$defs/Size"}, {"type": "null"}]},
        "gift": {"type": "boolean"},
        "tags": {"type": "array"},
        "to": {"type": "object", "properties": {"a.b": {"type": "string"}}},
    },
}


def test_what_is_typed_takes_the_schemas_types_and_blanks_are_left_out():
    typed = {"value.0": "007", "value.1": "1,25", "value.2": "1", "value.3": "1", "value.5.0": "x\r\ny"}
    expected = {"id": "007", "price": 1.25, "size": "L", "gift": False, "to": {"a.b": "x\ny"}}
    assert fields_for(SCHEMA, "Data").read(typed | {"value.4": ""}) == expected


def test_an_edit_keeps_types_and_what_was_left_alone_exactly():
    given = {"id": 7, "price": 2.0, "size": None, "tags": [1], "to": {"a.b": "c"}, "more": "a\r\nb\x00"}
    typed = {"value.0": "8", "value.1": "2.0", "value.2": "", "value.6": "a\r\nb\\x00"}
    read = fields_for(SCHEMA, "Arguments", given).read(typed)
    assert read == given | {"id": 8} and type(read["price"]) is float


@pytest.mark.parametrize(
    ("name", "typed", "label"),
    [("value.1", "NaN", "price"), ("value.2", "-1", "size"), ("value.4", "[" * 99_999, "tags")],
    ids=["number", "choice", "json"],
)
def test_what_cannot_be_read_names_its_field(name, typed, label):
    with pytest.raises(InvalidInput, match=f"^{label}: "):
        fields_for(SCHEMA, "Data").read({"value.0": "1", name: typed})


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        ("9,50", 9.5),
        ("9.50", 9.5),
        (" 100 ", 100),
        ("1,250.75", 1250.75),
        ("1.250,75", 1250.75),
        ("1 250", 1250),
        ("0.125", 0.125),
        ("1.1250", 1.125),
        ("-3", -3),
    ],
)
def test_a_number_is_read_as_people_write_it(typed, read):
    assert fields_for({"type": "number"}, "Amount").read({"value": typed}) == read


@pytest.mark.parametrize("typed", ["1,250", "1.250", "9,5,0", "$5", "5%", "5k", "1e999", "", "ten"])
def test_a_number_that_is_in_doubt_is_refused(typed):
    with pytest.raises(InvalidInput):
        fields_for({"type": "number"}, "Amount").read({"value": typed})


def test_a_schema_that_refers_to_itself_ends():
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/Node"}}}
    fields = fields_for({"$defs": {"Node": node}, **node}, "Data")
    assert fields.read({"value.0.0.0": "{}"}) == {"next": {"next": {"next": {}}}}


def test_a_question_loses_none_of_its_text():
    assert question_in('Pay 1.50? Say why.\n{"a": 1}') == Question("Pay 1.50?", "Say why.", {"a": 1})
    assert question_in('Which\n{"a": "cut sh…') == Question("Which", '{"a": "cut sh…', None)
    assert question_in("x" * 200).rest == "x" * 200


def test_items_are_told_apart_only_where_that_is_certain():
    assert [each.rest for each in numbered_in("Answer:\n1. Kind?\nA\n2. Kind?\nB", 2)] == ["A", "B"]
    assert numbered_in("Answer:\n1. Kind?\nA\n2. its own list\n2. Kind?\nB", 2) == []
    assert numbered_in("Which? Mind the rules.\n1. Kind?\n2. Kind?", 2) == []


def test_bars_stack_to_scale():
    days = {date(2027, 1, 1): {}, date(2027, 1, 2): {"succeeded": 12, "failed": 3, "usd": 6}}
    outcomes, cost, calls = plots_of({day: AgentStats.of("a", counts) for day, counts in days.items()})
    assert outcomes.top == "20"
    assert [(bar.series, bar.y, bar.height) for bar in outcomes.bars] == [
        ("succeeded", 40, 60),
        ("failed", 25, 15),
    ]
    assert [bar.title for bar in cost.bars] == ["02 Jan, cost: $0.5000"] and not calls.bars
