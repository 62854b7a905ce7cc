"""From notes to a digest. Whatever has no quotation in the transcript is refused."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import date
from typing import Any

from prao.connectors.markdown import report
from prao.connectors.quotations import why_not_found
from prao.kit import fingerprint, shortened

from .action_items import ActionItem
from .deadlines import deadline_in
from .notes import CarriedNotes, NotedAction, NotedEnd, Notes
from .transcript import Said, Transcript

_LONGEST_TASK, _LONGEST_QUOTE = 250, 2_000
_Place = tuple[str, int, str | None]
"""A kind of item, its cue and its owner."""


class Digest:
    def __init__(self, transcript: Transcript, earlier: list[ActionItem]) -> None:
        self.transcript = transcript
        self.earlier = {item.id: item for item in earlier}
        self._decisions: dict[str, dict[str, Any]] = {}
        self._items: dict[str, ActionItem] = {}
        self._withdrawn: dict[str, str] = {}
        self.refused: list[dict[str, str]] = []
        self._quoted: defaultdict[_Place, list[tuple[int, str, str]]] = defaultdict(list)

    @property
    def decisions(self) -> list[dict[str, Any]]:
        return list(self._decisions.values())

    @property
    def action_items(self) -> list[ActionItem]:
        return list(self._items.values())

    @property
    def withdrawals(self) -> list[str]:
        return list(self._withdrawn.values())

    def standing(self) -> list[dict[str, Any]]:
        decisions = [{"id": id, "decision": each["decision"]} for id, each in self._decisions.items()]
        return decisions + [_shown(item, "id", "task", "owner", "due") for item in self.action_items]

    def add(self, part: int, notes: Notes) -> None:
        for end in notes.withdrawn if isinstance(notes, CarriedNotes) else []:
            self._withdraw(end)
        for noted in notes.decisions:
            said = self._found(noted.decision, noted.quote)
            if said and (id := self._take(part, ("decision", said.cue, None), said)):
                cue = self.transcript.cues[said.cue]
                self._decisions[id] = {
                    "decision": noted.decision,
                    "by": cue.speaker,
                    "at": cue.at,
                    "quote": said.quote,
                }
        for action in notes.action_items:
            said, owner = self._found(action.task, action.quote), self.transcript.person(action.owner or "")
            if said and (item_id := self._take(part, ("action", said.cue, owner), said)):
                self._keep(self._item(item_id, action, owner, said))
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

    def _withdraw(self, end: NotedEnd) -> None:
        if end.id in self._items:
            claim = _worded(self._items[end.id])
        elif end.id in self._decisions:
            claim = self._decisions[end.id]["decision"]
        else:
            self.refused.append(
                {"claim": f"Withdrawn: {end.id}", "quote": end.quote, "why": "No item has that id."}
            )
            return
        if said := self._found(f"Withdrawn: {claim}", end.quote):
            self._items.pop(end.id, None)
            self._decisions.pop(end.id, None)
            self._withdrawn[end.id] = f"Changed or dropped later in the meeting: {claim} — “{said.quote}”"

    def _keep(self, item: ActionItem) -> None:
        """A task that is said again, as in a closing recap, stays one item."""
        for known in self.action_items:
            dates_agree = known.due == item.due or None in (known.due, item.due)
            if known.owner == item.owner and dates_agree and _words(known.task) == _words(item.task):
                self._items[known.id] = known.model_copy(update={"due": known.due or item.due})
                return
        self._items[item.id] = item

    def _take(self, part: int, place: _Place, said: Said) -> str | None:
        """An id for the item, or None if another part has noted it already, since parts overlap."""
        quoted, words = self._quoted[place], said.quote.rstrip(".?!")
        elsewhere = (taken for other, taken, id in quoted if other != part and id not in self._withdrawn)
        if any(words in taken or taken in words for taken in elsewhere):
            return None
        # It owes nothing to a model's wording, so that a second digest of the meeting knows the item again.
        id = fingerprint(self.transcript.id, place, len(quoted) + 1)[:8]
        quoted.append((part, words, id))
        return id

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


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _worded(item: ActionItem) -> str:
    details = [item.owner or "no owner", f"due {item.due}" if item.due else None, item.ticket]
    return f"{item.task} ({', '.join(filter(None, details))})"
