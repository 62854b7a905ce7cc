"""Episodes: what happened, when, and how it turned out."""

import json
import time
from datetime import datetime
from threading import Lock
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)

from prao.base.durations import in_utc
from prao.base.errors import InvalidInput
from prao.base.records import Record

LARGEST_EPISODE = 10 * 2**20
MOST_FIELDS = 1_000
DEEPEST_FIELD = 100

Scalar = bool | int | float | str | None


def _check_depth(value: JsonValue, depth: int = 0) -> None:
    if depth > DEEPEST_FIELD:
        raise ValueError(f"its fields are nested more than {DEEPEST_FIELD} deep")
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _check_depth(inner, depth + 1)


class _Arrivals:
    """Microseconds since 1970, never the same twice in one process, however coarse the clock."""

    def __init__(self) -> None:
        self._last = 0
        self._lock = Lock()

    def __call__(self) -> int:
        with self._lock:
            self._last = max(self._last + 1, time.time_ns() // 1_000)
            return self._last


class EpisodeWrite(Record):
    """An episode to store. Making one raises InvalidInput for anything that a store could refuse later.

    A second write with the same space, subject and id replaces the first.
    """

    model_config = ConfigDict(allow_inf_nan=False)

    id: Annotated[str, Field(min_length=1, max_length=1_000, coerce_numbers_to_str=True)]
    space: Annotated[str, Field(min_length=1)]
    text: str
    at: Annotated[datetime, AfterValidator(in_utc)]
    subject: str | None = None
    outcome: Scalar = None
    fields: dict[str, JsonValue] = Field(max_length=MOST_FIELDS, default_factory=dict)
    run_id: str | None = None
    untrusted: bool = False
    arrival: int = Field(ge=0, lt=2**53, default_factory=_Arrivals())
    """Orders episodes that share one `at`. Leave it out: it is set when the record is made."""

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_what_cannot_be_stored(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            write = validate(given)
            _check_depth(write.fields)
            # Half a surrogate pair cannot be encoded, and a number of thousands of digits cannot be read.
            stored = json.dumps(write.model_dump(), ensure_ascii=False, default=str).encode()
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(ascii(part).strip("'") for part in fault["loc"][:2])
            raise InvalidInput(f"The episode's {place or 'record'} is not valid: {fault['msg']}.") from None
        except ValueError as error:
            raise InvalidInput(f"The episode cannot be stored as JSON: {error}.") from None
        if len(stored) > LARGEST_EPISODE:
            raise InvalidInput("The episode is over the limit of 10 MiB. Record it in parts.")
        return write


class Episode(Record):
    """Something that happened, as memory recalls it. A digest stands for several old episodes.

    `id`, `text`, `at`, `outcome`, `fields` and `subject` are as `Memory.record` was given them. `run_id` is
    the run that recorded it, and `untrusted` says that it may rest on untrusted text.
    """

    id: str
    text: str
    at: datetime
    outcome: Scalar = None
    fields: dict[str, JsonValue] = Field(default_factory=dict)
    score: float = 0.0
    """Higher is better. Scores compare within one recall, not between two."""
    subject: str | None = None
    run_id: str | None = None
    untrusted: bool = False
    count: int = 1
    """How many episodes this stands for: more than one in a digest."""


class Rate(Record):
    """How often the episodes with one `value` of a field had the outcome that was asked about.

    `count` is how many episodes have that value, and `rate` is the share of them with the outcome, from 0 to
    1.
    """

    value: JsonValue
    count: int
    rate: float
