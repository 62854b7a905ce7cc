"""Who is calling over HTTP, and what they may do."""

from datetime import datetime
from typing import Literal, get_args

from prao.domain.records import Record

Role = Literal["submit", "read", "approve", "admin"]
Right = Literal["follow", "read", "submit", "steer", "approve", "admin"]
"""To `follow` is to read a run whose id one has, and to `steer` is to cancel or retry it."""

RIGHTS: dict[str, tuple[Right, ...]] = {
    "submit": ("follow", "submit", "steer"),
    "read": ("follow", "read"),
    "approve": ("follow", "read", "approve", "steer"),
    "admin": get_args(Right),
}


class Token(Record):
    """All about a token but its text, which is never stored."""

    name: str
    """The `by` of what it resolves."""
    role: str
    tenant: str | None = None
    created_at: datetime | None = None

    def may(self, right: Right) -> bool:
        return right in RIGHTS.get(self.role, ())

    def may_enter(self, tenant: str) -> bool:
        return tenant == self.tenant or (self.tenant is None and self.may("admin"))


ADMIN = Token(name="admin", role="admin")
"""Whoever holds PRAO_API_TOKEN."""


def roles_with(right: Right) -> list[str]:
    return [role for role, rights in RIGHTS.items() if right in rights]
