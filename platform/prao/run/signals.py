"""What starts a run or wakes one: signals, messages and events."""

from datetime import datetime
from typing import Annotated, Any, Self

from pydantic import Field, ValidationError

from prao.base.errors import InvalidInput
from prao.base.records import Record
from prao.base.values import MIB, checked, leaves, validation_message

MAX_CHAIN = 8

Label = Annotated[str, Field(min_length=1, max_length=512)]
"""The type of a short name, such as a subject or a key: text of 1 to 512 characters."""


class Origin(Record):
    """How a signal came about, for the depth limit and the provenance guard."""

    depth: int = 0
    untrusted: bool = False
    """It came by webhook, or from a run that had read untrusted text."""
    by_model: bool = False
    """A model had a hand in its data."""
    vouched: list[str] = []
    """The values in an untrusted signal that can be trusted all the same."""


class Message(Record):
    """One message to a run, with its `text` and `data`. `at` is when it came, and `origin` how."""

    text: str = ""
    data: dict[str, Any] = {}
    at: datetime | None = None
    origin: Origin = Field(default_factory=Origin)

    @property
    def taints(self) -> bool:
        """Whether it holds anything untrusted: text, files, or data from a webhook or a model."""
        return bool(self.text or self.data.get("files") or self.origin.untrusted)

    def trusted_values(self) -> set[str]:
        """Return the values in it that a write may take as its target without asking a person."""
        # Whoever wrote a file has also named it.
        return set(self.origin.vouched if self.origin.untrusted else leaves(self.data | {"files": None}))


class Signal(Message):
    """What started a run: a job or an event, with its text and data.

    - `subject` is who or what it is about.
    - `type` is `job`, `tick` for a timer, or the event's type. `source` says where it came from.
    - `urgency` and `impact` are from 0 to 1, and decide which run goes first.
    """

    subject: Label | None = None
    type: Label = "job"
    source: str = "client"
    urgency: Annotated[float, Field(ge=0, le=1)] = 0.5
    impact: Annotated[float, Field(ge=0, le=1)] = 0.5
    messages: list[Message] = []
    """In a conversation, what arrived after this signal."""

    @classmethod
    def checked(cls, **fields: Any) -> Self:
        """Make a signal of `fields` that a caller gave, leaving out each None. Raises InvalidInput."""
        given = {name: value for name, value in fields.items() if value is not None}
        given["data"] = checked(given.get("data", {}), "The signal's data", MIB)
        checked([given.get("text"), given["data"]], "The signal (text and data)", MIB + 8, max_depth=99)
        try:
            return cls(**given)
        except ValidationError as error:
            raise InvalidInput(f"The signal was refused. {validation_message(error)}") from None

    def trusted_values(self) -> set[str]:
        values = super().trusted_values().union(*(message.trusted_values() for message in self.messages))
        return values if self.origin.untrusted else values | set(leaves(self.subject))

    @property
    def by_model(self) -> bool:
        """Whether a model had a hand in its data, or in that of a later message."""
        return any(message.origin.by_model for message in (self, *self.messages))

    def for_expressions(self) -> dict[str, Any]:
        """Return it as expressions read it under the name `signal`."""
        hidden = {"origin": True, "at": True, "messages": {"__all__": {"origin"}}}
        return self.model_dump(mode="json", exclude=hidden)  # type: ignore[arg-type]


class Event(Signal):
    id: str

    def for_waits(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"id", "type", "text", "data", "subject", "source", "at"})


class Emitted(Record):
    """What came of an event."""

    id: str
    duplicate: bool = False
    run_ids: list[str] = []
    """The runs that it started or, in a conversation, joined."""


def check_label(value: object, what: str) -> None:
    if value is not None and not (isinstance(value, str) and 0 < len(value) <= 512):
        raise InvalidInput(f"{what} must be text of 1 to 512 characters.")
    checked(value, what, MIB)
