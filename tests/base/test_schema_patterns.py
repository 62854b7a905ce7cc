"""A schema's patterns may be JavaScript's or Python's."""

import pytest

from prao.base.schemas import schema_fault, schema_mismatch

DRAFT7 = "http://json-schema.org/draft-07/schema#"
LETTERS = r"^\p{L}+$"


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"pattern": LETTERS}, "Zoë", "p{L}"),
        ({"pattern": r"^\p{Script=Greek}\u{1F600}$"}, "λ😀", "l😀"),
        ({"pattern": r"^(?<year>\d{4})\-\k<year>[^]$"}, "2020-2020\n", "2020-2021\n"),
        ({"pattern": r"(?i)^(?P<word>\w+)\Z"}, "José", "a b"),
        ({"pattern": LETTERS}, "a", "\ud800"),
        ({"propertyNames": {"pattern": LETTERS}}, {"é": 1}, {"1": 1}),
        ({"patternProperties": {LETTERS: {"type": "integer"}}}, {"é": 1, "1": ""}, {"é": ""}),
        ({"patternProperties": {LETTERS: {}}, "additionalProperties": False}, {"é": 1}, {"1": 1}),
        ({"patternProperties": {LETTERS: {}}, "unevaluatedProperties": False}, {"é": 1}, {"1": 1}),
        ({"$schema": DRAFT7, "pattern": LETTERS, "items": [{"$ref": "#"}]}, ["é"], ["1"]),
        ({"items": {"$schema": DRAFT7, "pattern": LETTERS}}, ["é"], ["1"]),
    ],
)
def test_a_pattern_is_understood_wherever_it_stands(schema, good, bad):
    assert schema_fault(schema) is None and schema_mismatch(good, schema, "data") is None
    assert schema_mismatch(bad, schema, "data").startswith("data")


@pytest.mark.parametrize("pattern", ["([", r"\p{NoSuchThing}"])
def test_a_pattern_that_neither_language_reads_is_a_fault(pattern):
    assert "is not a 'regex'" in schema_fault({"properties": {"a": {"pattern": pattern}}})
