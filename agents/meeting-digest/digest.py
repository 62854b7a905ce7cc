"""From notes to a digest. Whatever has no quotation in the transcript is refused."""

from collections import defaultdict
from contextlib import suppress
from datetime import date
from typing import Any

from prao.connectors.markdown import report
from prao.connectors.quotations import why_not_found
from prao.kit import fingerprint, shortened

from .action_items import ActionItem
from .deadlines import deadline_in
from .notes import NotedAction, Notes
from .transcript import Said, Transcript

_LONGEST_TASK, _LONGEST_QUOTE = 250, 2_000
_Place = tuple[str, int, str | None]
"""A kind of item, its cue and its owner."""


class Digest:
    def __init__(self, transcript: Transcript, earlier: list[ActionItem]) -> None:
        self.transcript = transcript
        self.earlier = {item.id: item for item in earlier}
        self.decisions: list[dict[str, Any]] = []
        self.action_items: list[ActionItem] = []
        self.refused: list[dict[str, str]] = []
        self._quoted: defaultdict[_Place, list[tuple[int, str]]] = defaultdict(list)

    def add(self, part: int, notes: Notes) -> None:
        for noted in notes.decisions:
            said = self._found(noted.decision, noted.quote)
            if said and self._take(part, ("decision", said.cue, None), said):
                cue = self.transcript.cues[said.cue]
                self.decisions.append(
                    {"decision": noted.decision, "by": cue.speaker, "at": cue.at, "quote": said.quote}
                )
        for action in notes.action_items:
            said, owner = self._found(action.task, action.quote), self.transcript.person(action.owner or "")
            if said and (item_id := self._take(part, ("action", said.cue, owner), said)):
                self.action_items.append(self._item(item_id, action, owner, said))
        for end in notes.finished:
            if (item := self.earlier.get(end.id)) and (said := self._found(f"Done: {item.task}", end.quote)):
                self.close(item.id, f'"{said.quote}"')

    def close(self, item_id: str, why: str) -> None:
        self.earlier[item_id] = self.earlier[item_id].model_copy(update={"status": "done", "note": why})

    def follow_up(self) -> list[dict[str, Any]]:
        return [
            _shown(item, "id", "task", "owner", "due", "ticket")
            | {"status": self._status(item), "note": item.note}
            for item in self.earlier.values()
        ]

    def shown_items(self) -> list[dict[str, Any]]:
        return [_shown(item, "id", "task", "owner", "due", "at", "quote") for item in self.action_items]

    def message(self, heading: str, summary: str) -> str:
        lists = self._lists(quoting=False).items()
        sections = ("\n• ".join([name, *lines]) for name, lines in lists if lines)
        return "\n\n".join([heading, summary, *sections])

    def markdown(self, heading: str, summary: str, caveats: list[str]) -> str:
        refused = [f"{each['claim']} ({each['why']})" for each in self.refused]
        lists = self._lists(quoting=True) | {"Refused": refused, "Notes": caveats}
        return report(heading, summary.splitlines(), lists)

    def _lists(self, *, quoting: bool) -> dict[str, list[str]]:
        def line(text: str, quote: str, at: str | None) -> str:
            return f"{text} — “{quote}” {at or ''}" if quoting else text

        return {
            "Decisions": [line(each["decision"], each["quote"], each["at"]) for each in self.decisions],
            "Action items": [line(_worded(item), item.quote, item.at) for item in self.action_items],
            "From earlier meetings": [
                f"{self._status(item).capitalize()}: {_worded(item)}" for item in self.earlier.values()
            ],
        }

    def _status(self, item: ActionItem) -> str:
        late = item.status == "open" and item.due and item.due < self.transcript.day
        return "overdue" if late else item.status

    def _found(self, claim: str, quote: str) -> Said | None:
        if not (said := self.transcript.find(quote)):
            self.refused.append(
                {"claim": claim, "quote": quote, "why": why_not_found(quote, "the transcript")}
            )
        return said

    def _take(self, part: int, place: _Place, said: Said) -> str | None:
        """An id for the item, or None if another part has noted it already, since parts overlap."""
        quoted, words = self._quoted[place], said.quote.rstrip(".?!")
        if any(other != part and (words in taken or taken in words) for other, taken in quoted):
            return None
        quoted.append((part, words))
        # It owes nothing to a model's wording, so that a second digest of the meeting knows the item again.
        return fingerprint(self.transcript.id, place, len(quoted))[:8]

    def _item(self, item_id: str, action: NotedAction, owner: str | None, said: Said) -> ActionItem:
        day = self.transcript.day
        due = deadline_in(action.due or "", day)
        with suppress(ValueError):
            due = date.fromisoformat(action.due or "")
        return ActionItem(
            id=item_id,
            task=shortened(" ".join(action.task.split()) or said.quote, _LONGEST_TASK),
            owner=owner,
            due=due if due and due >= day else None,
            quote=shortened(said.quote, _LONGEST_QUOTE),
            at=self.transcript.cues[said.cue].at,
            meeting=self.transcript.id,
            raised=day,
        )


def _shown(item: ActionItem, *fields: str) -> dict[str, Any]:
    return {name: getattr(item, name) for name in fields}


def _worded(item: ActionItem) -> str:
    details = [item.owner or "no owner", f"due {item.due}" if item.due else None, item.ticket]
    return f"{item.task} ({', '.join(filter(None, details))})"
