"""What can be asked of the process that holds the stores. Questions and answers travel as JSON."""

from datetime import datetime
from typing import Annotated, Any, Literal, Protocol, runtime_checkable

from pydantic import Field, JsonValue

from prao.base.records import Record
from prao.memory.records.episodes import Scalar

Lane = Literal["episodes", "facts"]
"""One of the two stores. Each has its own outbox and its own holders."""
LANES: tuple[Lane, ...] = ("episodes", "facts")

MOST_RESULTS = 10_000

Limit = Annotated[int, Field(ge=1, le=MOST_RESULTS)]


class Reading(Record):
    lane: Lane
    tenant: str | None
    spaces: list[str]
    subject: str | None
    """None reads across subjects."""
    after: str | None
    """The owner whose routine episodes must be stored first. A client has none."""
    now: datetime


class RecallEpisodes(Reading):
    kind: Literal["recall"] = "recall"
    lane: Lane = "episodes"
    query: str
    where: dict[str, JsonValue] | None = None
    since: datetime | None = None
    limit: Limit = 10
    without_actions_of: str | None = None
    """A run's id. Workers of release 0.1 ask so for their prompts."""


class RecallForPrompt(Reading):
    kind: Literal["prompt"] = "prompt"
    lane: Lane = "episodes"
    query: str
    runs: list[str]
    """The runs whose calls and answers the transcript holds."""
    decided: str | None
    """The subject whose decisions the prompt lists."""
    until: datetime
    """Other runs' later actions are left out, so that the lines stay the same from call to call."""


class CountRates(Reading):
    kind: Literal["rates"] = "rates"
    lane: Lane = "episodes"
    by: str
    outcome: Scalar
    where: dict[str, JsonValue] | None = None
    last: Annotated[int, Field(ge=1)] | None = None


class FindFacts(Reading):
    kind: Literal["facts"] = "facts"
    lane: Lane = "facts"
    entity: str | None = None
    query: str | None = None
    hops: int = 1
    as_of: datetime | None = None
    half_lives: dict[str, float] | None = None
    limit: Limit = 100


class Flush(Record):
    """Store what waits in the outbox for these spaces."""

    kind: Literal["flush"] = "flush"
    lane: Lane
    tenant: str | None
    spaces: list[str]


class Reembed(Record):
    kind: Literal["reembed"] = "reembed"
    lane: Lane


class Export(Record):
    """One page of all that a store holds. The answer is its records, and the `after` of the next page."""

    kind: Literal["export"] = "export"
    lane: Lane
    after: str = ""


Question = Annotated[
    RecallEpisodes | RecallForPrompt | CountRates | FindFacts | Flush | Reembed | Export,
    Field(discriminator="kind"),
]


@runtime_checkable
class Stores(Protocol):
    """Episodes and facts, in this process or in another."""

    def answer(self, question: Question) -> list[Any]:
        """Records, or their JSON. Raises Unavailable or InvalidInput."""
