"""Facts: what is asserted, what is read back, and how belief in one fades."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)

from prao.base.durations import in_utc
from prao.base.errors import InvalidInput
from prao.base.records import Record

HALF_LIFE = 180 * 86_400.0
STALE_BELOW = 0.5
MAX_BYTES = 10 * 2**20
MAX_DEPTH = 64


def _depth(value: JsonValue) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    return 1 + max(map(_depth, value), default=0) if isinstance(value, list) else 0


class FactWrite(Record):
    """One assertion. Whatever can be made can be stored: anything else raises InvalidInput here."""

    id: str = Field(min_length=1)
    """Of several writes with one id in one space, the first is kept."""
    space: str
    subject: str | None = None
    entity: str
    predicate: str
    value: JsonValue
    confidence: float = Field(default=1.0, ge=0, le=1)
    at: Annotated[datetime, AfterValidator(in_utc)]
    exclusive: bool = False
    """Whether it supersedes the older values of this entity's predicate, in its own space and subject."""
    run_id: str | None = None
    source: str = ""
    untrusted: bool = False

    @model_validator(mode="wrap")
    @classmethod
    def _storable(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            write = validate(given)
        except ValidationError as error:
            fault = error.errors()[0]
            field = fault["loc"][0] if fault["loc"] else "form"
            raise InvalidInput(f"A fact's {field} is not valid: {fault['msg']}.") from None
        if _depth(write.value) > MAX_DEPTH:
            raise InvalidInput(f"A fact's value may be nested {MAX_DEPTH} deep. Flatten it.")
        try:
            size = len(json.dumps(dict(write), default=str, allow_nan=False, ensure_ascii=False).encode())
        except ValueError as error:
            raise InvalidInput(f"A fact must be valid JSON in UTF-8, and this one is not: {error}.") from None
        if size > MAX_BYTES:
            raise InvalidInput(f"A fact may take {MAX_BYTES // 2**20} MiB. Store a summary instead.")
        return write

    @property
    def sentence(self) -> str:
        """The words by which it is found by similarity."""
        value = self.value if isinstance(self.value, str) else json.dumps(self.value, ensure_ascii=False)
        return f"{self.entity[:200]} {self.predicate[:200].replace('_', ' ')} {value[:800]}"


class Fact(Record):
    """Something that holds, in the words of its latest assertion, which `id` names.

    `entity`, `predicate`, `value`, `at`, `exclusive`, `subject` and `source` are as `Memory.assert_fact` was
    given them. It is `stale` once its confidence is below 0.5. `run_id` is the run that asserted it, and
    `untrusted` says that it may rest on untrusted text.
    """

    id: str
    entity: str
    predicate: str
    value: JsonValue
    confidence: float
    """As stated, less the decay since `at`."""
    stale: bool
    at: datetime
    exclusive: bool = False
    subject: str | None = None
    run_id: str | None = None
    source: str = ""
    untrusted: bool = False
    score: float | None = None
    """How well it answers the query, if there was one. Higher is better."""


def predicate_key(predicate: str) -> str:
    """Return the form by which memory compares `predicate`: `works at` and `Works-At` give `works_at`."""
    return re.sub(r"[\s_-]+", "_", predicate.strip().casefold())


def aged(write: FactWrite, when: datetime, half_lives: Mapping[str, float], score: float | None) -> Fact:
    """The fact as it is believed at `when`."""
    by_key = {predicate_key(predicate): length for predicate, length in half_lives.items()}
    half_life = by_key.get(predicate_key(write.predicate), HALF_LIFE)
    if not half_life > 0:
        raise InvalidInput(f'The half-life of "{write.predicate}" is {half_life}. Make it above zero.')
    age = max(0.0, (when - write.at).total_seconds())
    # Rounded, or a fact stated at exactly the threshold would be stale by the time it is read back.
    confidence = round(write.confidence * 0.5 ** (age / half_life), 6)
    belief = {"confidence": confidence, "stale": confidence < STALE_BELOW, "score": score}
    return Fact.model_validate(dict(write) | belief)
