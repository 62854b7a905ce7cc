"""A message once it has been read, and what memory keeps of it."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

Judged = Literal["interested", "not_interested", "unsubscribe", "warm_up", "spam"]
Kind = Judged | Literal["bounce", "auto_reply", "complaint", "unclassified"]

INBOUND = {"mail": "inbound"}
"""Tells these episodes from those of other agents in a shared space."""


class Thread(BaseModel):
    """Where a message belongs: the data of its events."""

    campaign: str | None
    mailbox: str | None
    message_id: str | None
    in_reply_to: str | None


class Event(BaseModel):
    type: Literal["email.bounced", "email.unsubscribed"]
    subject: str


class Message(BaseModel):
    id: str
    place: int
    """Among the messages of this run, from 0."""
    file: str | None
    sender: str | None
    subject: str
    text: str
    at: datetime | None
    thread: Thread
    region: str | None
    kind: Kind
    recipient: str | None = None
    hard: bool | None = None
    events: list[Event] = []
    forged: bool = False
    """The receiving server found that it is not from the domain that it names."""
    needs_judgement: bool = False

    def shown(self) -> dict[str, Any]:
        source = {"file": self.file} if self.file else {"mailbox": self.thread.mailbox}
        return source | {
            name: getattr(self, name) for name in ("kind", "sender", "recipient", "hard", "text")
        }

    def episode(self, *, judged: bool = False) -> dict[str, Any]:
        """Under the person whom it concerns, so that erasing them takes it too."""
        where = {"mailbox": self.thread.mailbox, "campaign": self.thread.campaign, "region": self.region}
        return {
            "id": self.id,
            "subject": self.recipient or self.sender,
            "text": self.text[:1_000] or self.subject or self.kind,
            "at": self.at,
            "outcome": "hard_bounce" if self.hard else self.kind,
            "fields": INBOUND | {"judged": judged} | {name: value for name, value in where.items() if value},
        }
