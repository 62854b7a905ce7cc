"""A run's transcript: what a model has been told, and what it has replied."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

from prao.base.records import Record
from prao.base.values import as_json
from prao.run.chat import ChatMessage, Prompt

BYTES_PER_TOKEN = 3
"""On the safe side: prose has about four, and JSON with ids in it about three."""


def estimate_tokens(text: str) -> int:
    return -(-len(text.encode()) // BYTES_PER_TOKEN)


class Line(Record):
    """What is left of an entry after compaction."""

    run: str
    kind: Literal["request", "said", "call"]
    text: str


class Entry(Record):
    """One message. It is stored once, beside the run that added it, and never changes."""

    message: ChatMessage
    run: str
    """The run that it tells of. Once that has expired, it is no longer shown."""
    kind: Literal["exchange", "standing", "summary"] = "exchange"
    """`standing` has decisions, memory, notes and guidance, which a summary states afresh."""
    lines: list[Line] = []
    omitted: int = 0
    """For a summary: how many lines it has no room for."""

    @cached_property
    def text(self) -> str:
        """The entry as `Prompt.user` shows it."""
        message = self.message
        files = [f"[{each.media_type} {as_json(each.name)}]" for each in message.media]
        if message.role == "user":
            return "\n".join([message.text, *files])
        if message.role == "result":
            return "\n".join([f"## Result of {message.tool}", message.text, *files])
        calls = (
            f"You called {each.tool} {as_json(each.malformed or each.args)}" for each in message.requests
        )
        return "\n".join(["## Your reply", *([as_json(message.text)] if message.text else []), *calls])

    @cached_property
    def tokens(self) -> int:
        message = self.message
        thinking = as_json(message.native) if message.native else ""
        framing = 15 * (1 + len(message.requests))  # roles and ids
        return estimate_tokens(self.text + thinking) + framing + sum(each.tokens for each in message.media)


class Span(NamedTuple):
    """The entries from `start` up to `end` among those that one run has stored."""

    run: str
    start: int
    end: int


def joined(spans: Iterable[Span]) -> list[Span]:
    whole: list[Span] = []
    for span in spans:
        if whole and (whole[-1].run, whole[-1].end) == (span.run, span.start):
            whole[-1] = whole[-1]._replace(end=span.end)
        elif span.start < span.end:
            whole.append(span)
    return whole


class Transcript(Record):
    """Which entries the model now sees, and how much of the run they cover."""

    spans: list[Span] = []
    stored: int = 0
    """How many entries this run has added."""
    first: int = 0
    """How many of those belong to transcripts that are over, such as that of a `solve`."""
    calls: int = 0
    """The number of the last call that has been told."""
    messages: int = 0
    """How many have been told, the signal included."""
    unanswered: list[tuple[str, str]] = []
    """The id and the tool of each call in the last reply."""
    finished: bool = False
    """The last reply was a final answer, and passed its checks."""
    standing: list[str] = []
    """Fingerprints of the decisions, notes and guidance that are in view."""
    recalled: dict[str, int] = {}
    """The size of each line of memory that is in view, by its fingerprint."""
    forgets: int = 0
    """How often memory had been taken back when those lines were recalled."""
    scale: float = 1
    """How much larger than our estimate the provider found the last request."""
    ceiling: int | None = None
    """Set once a provider has refused a request as too long."""

    @property
    def begun(self) -> bool:
        return self.stored > self.first


def prompt_from(prefix: dict[str, Any], entries: Sequence[Entry]) -> Prompt:
    """`prefix` has the instructions and the tools."""
    user = "\n\n".join([entry.text for entry in entries])
    return Prompt(user=user, messages=[entry.message for entry in entries], **prefix)
