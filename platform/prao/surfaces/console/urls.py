"""The console's own addresses."""

from contextvars import ContextVar
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode


class Scope(NamedTuple):
    """What the links on a page carry for an admin of all tenants. Each tab so keeps its own."""

    tenant: str | None = None
    """The one that the admin has chosen to look at."""
    of: str | None = None
    """With none chosen, the tenant of the run or the escalation on this page."""


_NO_SCOPE = Scope()
scope: ContextVar[Scope] = ContextVar("scope", default=_NO_SCOPE)


def url(*parts: str, **query: Any) -> str:
    tenant, of = scope.get()
    query = {"tenant": tenant, "of": of if len(parts) > 1 else None} | query
    given = {name: value for name, value in query.items() if value}
    return "/" + "/".join(quote(part, safe="") for part in parts) + (f"?{urlencode(given)}" if given else "")
