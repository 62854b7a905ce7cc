import json
from datetime import UTC, datetime, timedelta

import pytest

from prao.base.errors import InvalidInput
from prao.memory.records.facts import MAX_BYTES, FactWrite, aged

NOW = datetime(2030, 6, 1, tzinfo=UTC)


def write(**changes):
    return FactWrite(
        **{"id": "1", "space": "s", "entity": "e", "predicate": "p", "value": 1, "at": NOW} | changes
    )


@pytest.mark.parametrize(
    "changes",
    [
        {"id": ""},
        {"entity": None},
        {"entity": "\ud800"},
        {"confidence": 1.1},
        {"confidence": float("nan")},
        {"at": "soon"},
        {"at": "0001-01-01T00:00:00+05:00"},
        {"value": object()},
        {"value": {1: 2}},
        {"value": [float("inf")]},
        {"value": {"a": "\ud800"}},
        {"value": 10**5000},
        {"value": json.loads("[" * 65 + "]" * 65)},
        {"value": json.loads("[" * 500 + "]" * 500)},
        {"value": "x" * MAX_BYTES},
    ],
)
def test_what_could_not_be_stored_is_refused_when_made(changes):
    with pytest.raises(InvalidInput):
        write(**changes)


@pytest.mark.parametrize("value", [2**70, 1.0, True, None, "a\x00", json.loads("[" * 64 + "]" * 64)])
def test_a_write_survives_json(value):
    assert repr(FactWrite.model_validate_json(write(value=value).model_dump_json())) == repr(
        write(value=value)
    )


@pytest.mark.parametrize("at", ["2030-06-01T02:00:00+02:00", "2030-06-01", NOW.timestamp()])
def test_times_are_kept_in_utc(at):
    assert write(at=at).at.isoformat() == NOW.isoformat()


@pytest.mark.parametrize(
    ("days", "confidence", "stale"), [(-1, 1, False), (0, 1, False), (180, 0.5, False), (360, 0.25, True)]
)
def test_confidence_halves_every_180_days(days, confidence, stale):
    fact = aged(write(), NOW + timedelta(days=days), {}, None)
    assert (fact.confidence, fact.stale) == (confidence, stale)


def test_a_half_life_must_be_positive():
    with pytest.raises(InvalidInput, match="half-life"):
        aged(write(), NOW, {"p": 0}, None)
