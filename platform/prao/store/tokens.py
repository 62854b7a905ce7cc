"""Who is calling over HTTP, and what they may do."""

import hashlib
import secrets
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal, get_args

from prao.base.errors import Conflict, InvalidInput, NotFound, suggest
from prao.base.records import Record
from prao.base.values import encodable
from prao.run.signals import check_label
from prao.store.connection import Connection, unversioned, versioned

Role = Literal["submit", "read", "approve", "admin", "mcp"]
Right = Literal["follow", "read", "submit", "steer", "approve", "admin", "mcp"]
"""To `follow` is to read a run whose id one has, and to `steer` is to cancel or retry it.

`mcp` is the route /mcp. The role `mcp` has no other right, so its subject and agents cannot be dodged.
"""

RIGHTS: dict[str, tuple[Right, ...]] = {
    "submit": ("follow", "submit", "steer", "mcp"),
    "read": ("follow", "read"),
    "approve": ("follow", "read", "approve", "steer"),
    "admin": get_args(Right),
    "mcp": ("mcp",),
}


class Token(Record):
    """All about a token but its text, which is never stored."""

    name: str
    """The `by` of what it resolves."""
    role: str
    tenant: str | None = None
    created_at: datetime | None = None
    subject: str | None = None
    """For the role `mcp`: the subject of every job that it submits."""
    agents: list[str] = []
    """For the role `mcp`: the only agents that it may call. Empty allows all."""

    def may(self, right: Right) -> bool:
        return right in RIGHTS.get(self.role, ())

    def may_enter(self, tenant: str) -> bool:
        return tenant == self.tenant or (self.tenant is None and self.may("admin"))


ADMIN = Token(name="admin", role="admin")
"""Whoever holds PRAO_API_TOKEN."""


def roles_with(right: Right) -> list[str]:
    return [role for role, rights in RIGHTS.items() if right in rights]


def digest(text: str) -> str:
    return hashlib.sha256(encodable(text).encode()).hexdigest()


class Tokens:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._by_digest, self._digests = (connection.keys().fleet(name) for name in ("tokens", "token-names"))

    def create(
        self,
        name: str,
        role: Role,
        tenant: str | None = None,
        *,
        subject: str | None = None,
        agents: Sequence[str] = (),
    ) -> str:
        """Returns the token's text, which cannot be had again."""
        check_label(tenant, "The tenant")
        check_label(subject, "The subject")
        if (subject or agents) and role != "mcp":
            raise InvalidInput(
                "Only a token with the role mcp can be held to a subject or to agents. Use --role mcp."
            )
        if not (name.strip() and name.isprintable() and len(name) <= 100):
            raise InvalidInput("A token's name is one line of 1 to 100 characters, such as ann or billing.")
        text = f"prao_{secrets.token_hex(24)}"
        claim = [("HSETNX", self._digests, name, digest(text)), ("HGET", self._digests, name)]
        if name == ADMIN.name or self._connection.batch(claim)[1].decode() != digest(text):
            raise Conflict(f'There is a token named "{name}" already. Choose another name.')
        token = Token(
            name=name,
            role=role,
            tenant=tenant,
            created_at=datetime.now(UTC),
            subject=subject,
            agents=list(agents),
        )
        self._connection.call("HSET", self._by_digest, digest(text), versioned(token.model_dump_json()))
        return text

    def find(self, token_digest: str) -> Token | None:
        stored = self._connection.call("HGET", self._by_digest, token_digest)
        return _parse(stored) if stored else None

    def all(self) -> list[Token]:
        stored = self._connection.call("HVALS", self._by_digest)
        return sorted(map(_parse, stored), key=lambda token: token.name)

    def revoke(self, name: str) -> None:
        check_label(name, "A token's name")
        if name == ADMIN.name:
            raise InvalidInput("To replace the admin token, change PRAO_API_TOKEN and restart.")
        if not (found := self._connection.call("HGET", self._digests, name)):
            raise NotFound(f'There is no token "{name}". {suggest(name, (each.name for each in self.all()))}')
        self._connection.batch([("HDEL", self._by_digest, found), ("HDEL", self._digests, name)])


def _parse(stored: bytes) -> Token:
    return Token.model_validate_json(unversioned(stored, "A token"))
