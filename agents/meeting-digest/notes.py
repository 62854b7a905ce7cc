"""What is noted of a meeting, by a model or by rules, before any of it has been checked."""

from pydantic import Field

from prao.connectors.quotations import Quotable
from prao.kit import Record


class NotedDecision(Record):
    decision: str
    quote: str


class NotedAction(Record):
    task: str
    quote: str
    owner: str | None = None
    due: str | None = Field(None, description="YYYY-MM-DD")


class NotedEnd(Record):
    """An earlier item's id, and the words that end it."""

    id: str
    quote: str


class Notes(Record):
    summary: str = ""
    decisions: list[NotedDecision] = []
    action_items: list[NotedAction] = []
    finished: list[NotedEnd] = []

    def within(self, text: str) -> "Notes":
        """The decisions and action items that are quoted from this text."""
        part = Quotable(text)
        return Notes(
            decisions=[each for each in self.decisions if part.find(each.quote)],
            action_items=[each for each in self.action_items if part.find(each.quote)],
        )


class CarriedNotes(Notes):
    """Notes on a part that was read with the earlier parts' notes in view."""

    withdrawn: list[NotedEnd] = []
