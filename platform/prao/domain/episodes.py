"""Episodes: what happened, when, and how it turned out."""

import time
from datetime import UTC, datetime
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
from pydantic_core import from_json

from prao.domain.errors import InvalidInput
from prao.domain.records import Record

LARGEST_EPISODE = 10 * 2**20
MOST_FIELDS = 1_000

Scalar = bool | int | float | str | None


def in_utc(at: datetime) -> datetime:
    """The same moment in UTC. A time with no zone is taken to be in UTC already."""
    try:
        return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)
    except OverflowError:
        raise ValueError(f"{at} is outside the years 1 to 9999 in UTC") from None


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
    fields: Annotated[dict[str, JsonValue], Field(max_length=MOST_FIELDS)] = {}
    run_id: str | None = None
    untrusted: bool = False
    arrival: Annotated[int, Field(ge=0, lt=2**53, default_factory=_Arrivals())]
    """Orders episodes that share one `at`. Leave it out: it is set when the record is made."""

    @model_validator(mode="wrap")
    @classmethod
    def _refuse_what_cannot_be_stored(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            write = validate(given)
            stored = write.model_dump_json()
            # Half a surrogate pair cannot be written, and very deep nesting cannot be read back.
            from_json(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(ascii(part).strip("'") for part in fault["loc"][:2])
            raise InvalidInput(f"The episode's {place or 'record'} is not valid: {fault['msg']}.") from None
        except ValueError as error:
            raise InvalidInput(f"The episode cannot be stored as JSON: {error}.") from None
        if len(stored.encode()) > LARGEST_EPISODE:
            raise InvalidInput("The episode is over the limit of 10 MiB. Record it in parts.")
        return write


class Episode(Record):
    """A recalled episode, or a digest that stands for several old ones."""

    id: str
    text: str
    at: datetime
    outcome: Scalar = None
    fields: dict[str, JsonValue] = {}
    score: float = 0.0
    """Higher is better. Scores compare within one recall, not between two."""
    subject: str | None = None
    run_id: str | None = None
    untrusted: bool = False
    count: int = 1
    """How many episodes this stands for: more than one in a digest."""


class Rate(Record):
    """How often the episodes with one value of a field had the outcome that was asked about."""

    value: JsonValue
    count: int
    rate: float
