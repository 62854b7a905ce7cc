"""Logins to the console. A browser holds a random id, and never the token that it logged in with."""

import secrets

from prao.base.records import Record
from prao.store.connection import Connection, unversioned, versioned
from prao.store.tokens import digest

LIFETIME = 7 * 86_400


class Session(Record):
    token_digest: str
    """Looked up at each request, so that revoking a token ends its sessions."""
    tenant: str | None = None


class Sessions:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def open(self, token_text: str, tenant: str | None) -> str:
        """Returns the id, of which only a hash is kept."""
        session_id, session = secrets.token_hex(32), Session(token_digest=digest(token_text), tenant=tenant)
        stored = versioned(session.model_dump_json())
        self._connection.batch_over_limit([("SET", self._key(session_id), stored, "EX", LIFETIME)])
        return session_id

    def find(self, session_id: str) -> Session | None:
        stored = self._connection.call("GET", self._key(session_id))
        return Session.model_validate_json(unversioned(stored, "A session")) if stored else None

    def close(self, session_id: str) -> None:
        self._connection.call("DEL", self._key(session_id))

    def _key(self, session_id: str) -> str:
        return self._connection.keys().fleet("session", digest(session_id))
