"""What a CRM holds, and what one can be asked."""

from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Literal, Protocol

from pydantic import BaseModel

from prao.toolkit.smtp import Address

Status = Literal["contacted", "interested", "meeting", "not_interested"]
Activity = Literal["note", "task"]


class Contact(BaseModel):
    email: Address
    name: str | None = None
    title: str | None = None
    company: str | None = None
    industry: str | None = None
    employees: int | None = None
    country: str | None = None
    timezone: str | None = None
    campaign: str | None = None
    status: Status | None = None
    opted_out: bool = False

    @property
    def domain(self) -> str:
        return self.email.rpartition("@")[2]

    def over(self, older: "Contact | None") -> "Contact":
        """With the older record filling the blanks. Nothing takes an opt-out back."""
        return older.model_copy(update=self.model_dump(exclude_defaults=True)) if older else self


@dataclass(slots=True, kw_only=True)
class Deal:
    name: str
    stage: str
    """For a lost deal, the last one that it was in, or "" if that is not known."""
    status: Literal["open", "won", "lost"]
    id: str
    company: str = ""
    owner: str = ""
    owner_email: str = ""
    amount: Decimal | None = None
    currency: str = ""
    probability: float | None = None
    close_date: date | None = None
    last_activity: date | None = None
    stage_entered: date | None = None
    contacts: tuple[str, ...] = ()
    contact_count: int | None = None
    competitors: tuple[str, ...] = ()
    strategy: str = ""


@dataclass
class Pipeline:
    deals: list[Deal]
    stages: list[str]
    """The open ones in their order, or none if that is not known."""
    notes: list[str] = field(default_factory=list)


class Crm(Protocol):
    """Every write may be made twice with the same effect."""

    name: str

    def contact(self, email: str) -> Contact | None: ...

    def leads(self, campaign: str) -> list[str]:
        """The addresses of a campaign's contacts."""

    def save(self, contact: Contact) -> None:
        """Set its campaign and status. Its other fields only fill blanks."""

    def log(self, email: str, kind: Activity, text: str, key: str) -> None: ...

    def activities(self, email: str, kind: Activity) -> list[str]: ...

    def pipeline(self) -> Pipeline: ...


def updated(known: Contact | None, contact: Contact) -> Contact:
    """What `save` makes of a contact. A name in a mail's header must not replace what a person typed."""
    progress = contact.model_dump(include={"campaign", "status"}, exclude_none=True)
    return known.over(contact).model_copy(update=progress) if known else contact
