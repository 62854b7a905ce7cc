"""Which tenants have runs."""

from collections.abc import Iterator
from urllib.parse import unquote

from prao.store.connection import Connection
from prao.store.keys import Keys

LOOK_AGAIN = 86_400
"""Release 0.1 keeps no list of tenants or of closed escalations. Its workers may still be up, so the keys are
searched for what they have left, this often."""


def keys_like(connection: Connection, pattern: str) -> Iterator[str]:
    cursor = None
    while cursor != 0:
        cursor, found = connection.call("SCAN", cursor or 0, "MATCH", pattern, "COUNT", 1_000)
        yield from (key.decode() for key in found)


def keys_of(namespace: str, key: str) -> Keys:
    """The keys of the tenant that this key belongs to."""
    quoted = key.removeprefix(f"{namespace}:@").partition(":")[0]
    return Keys(namespace, unquote(quoted, errors="surrogatepass") or None)


def every_tenant(connection: Connection) -> list[Keys]:
    """Runs with no tenant count as one."""
    fleet = connection.keys().fleet
    if not connection.call("EXISTS", fleet("indexed", "tenants")):
        homes = {key.removesuffix("runs") for key in keys_like(connection, f"{connection.namespace}:@*:runs")}
        listed = [("SADD", fleet("tenants"), home) for home in homes if home.count(":") == 2]
        connection.batch_over_limit([*listed, ("SET", fleet("indexed", "tenants"), 1, "EX", LOOK_AGAIN)])
    homes = {home.decode() for home in connection.call("SMEMBERS", fleet("tenants"))}
    return [keys_of(connection.namespace, home) for home in sorted(homes)]
