"""What is noted of a meeting, by a model or by rules, before any of it has been checked."""

from prao.connectors.quotations import Quotable
from prao.kit import Record


class NotedDecision(Record):
    decision: str
    quote: str


class NotedAction(Record):
    task: str
    quote: str
    owner: str | None = None
    due: str | None = None


class NotedEnd(Record):
    """An item of an earlier meeting is said to be done."""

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
