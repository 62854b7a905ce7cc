from datetime import UTC, datetime
from functools import reduce

import pytest

from prao.base.errors import InvalidInput
from prao.memory.records.episodes import LARGEST_EPISODE, EpisodeWrite
from tests.support.episodes import write

UNSTORABLE = {
    "empty id": {"id": ""},
    "no text": {"text": None},
    "half a surrogate pair": {"text": "\ud800"},
    "half a pair in a name": {"fields": {"\ud800": 1}},
    "too large": {"text": "x" * LARGEST_EPISODE},
    "not a time": {"at": "yesterday"},
    "before the year 1": {"at": "0001-01-01T00:00:00+05:00"},
    "outcome not a scalar": {"outcome": {"won": True}},
    "not a number": {"fields": {"a": [float("nan")]}},
    "not JSON": {"fields": {"a": object()}},
    "thousands of digits": {"fields": {"a": 10**5_000}},
    "too deep": {"fields": reduce(lambda inner, _: {"a": inner}, range(150), {})},
    "too many fields": {"fields": {str(n): n for n in range(1_001)}},
}


@pytest.mark.parametrize("fault", UNSTORABLE)
def test_what_a_store_could_refuse_is_refused_at_once(fault):
    with pytest.raises(InvalidInput, match="episode"):
        write(**{"id": "a", **UNSTORABLE[fault]})


@pytest.mark.parametrize("at", ["2025-01-01T12:00:00", "2025-01-01T14:00:00+02:00", 1_735_732_800])
def test_times_are_in_utc(at):
    assert write("a", at=at).at.isoformat() == datetime(2025, 1, 1, 12, tzinfo=UTC).isoformat()


def test_order_of_arrival_survives_json():
    made = [write(str(n), outcome=True, fields={"n": n}) for n in range(100)]
    read = [EpisodeWrite.model_validate_json(one.model_dump_json()) for one in made]
    assert read == made
    assert [one.arrival for one in read] == sorted({one.arrival for one in made})
