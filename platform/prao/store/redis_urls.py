"""Redis URLs. They are read here alone, so that one means the same to redis-py and to kombu."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlencode

import redis
from redis import asyncio as aioredis
from redis.connection import parse_url

from prao.base.errors import InvalidInput
from prao.base.secrets import hide_password

_SOCKETS = ("unix", "redis+socket")  # redis-py's spelling, and Celery's
SCHEMES = tuple(f"{scheme}://" for scheme in ("redis", "rediss", *_SOCKETS))

_TLS_FILES = ("ssl_ca_certs", "ssl_ca_path", "ssl_certfile", "ssl_keyfile")
_TLS = (
    *_TLS_FILES,
    *("ssl_cert_reqs", "ssl_check_hostname", "ssl_ca_data", "ssl_password", "ssl_ciphers", "ssl_min_version"),
    *("ssl_include_verify_flags", "ssl_exclude_verify_flags"),
)
_SHARED = (
    *("socket_timeout", "socket_connect_timeout", "socket_keepalive", "retry_on_timeout"),
    *("health_check_interval", "client_name", "max_connections"),
)
_OPTIONS = ("db", "username", "password", "socket_read_size", "retry_on_error", *_SHARED, *_TLS)

# The libraries end the login at the first `/`, `?` or `#`, and so take part of a password for the host, which
# they then print. Here it ends at the first `@` that a whole address follows.
_QUERY = r"(?:\?(?:\w+=[^&]*&?)*)?"
_ON_A_HOST = re.compile(rf"(?:(.*?)@)??((?:[\w.%-]*|\[[\w:.%]+\])(?::\d+)?(?:/\d*/?)?{_QUERY})")
_ON_A_SOCKET = re.compile(rf"(?:(.*?)@)??(/[^?]+{_QUERY})")


@dataclass(frozen=True)
class RedisUrl:
    options: dict[str, Any] = field(repr=False)
    """As redis-py's connections take them."""

    @classmethod
    def parse(cls, url: str) -> "RedisUrl":
        """Raises InvalidInput, with no part of a password in it."""
        try:
            return cls(_options(url))
        except ValueError as error:
            shown = hide_password(url) if "://" in url else re.sub(r".*@", "***@", url)
            raise InvalidInput(f"{shown} is not a Redis URL: {error}") from None

    def client(self, **defaults: Any) -> Any:
        """A redis-py client. The URL's own options outrank `defaults`."""
        pool = redis.ConnectionPool(**self._for(redis, defaults))
        return redis.Redis.from_pool(pool)

    def async_client(self, **defaults: Any) -> Any:
        pool = aioredis.ConnectionPool(**self._for(aioredis, defaults))
        return aioredis.Redis.from_pool(pool)

    @property
    def tls(self) -> dict[str, Any]:
        """Celery's `broker_use_ssl`. Empty without TLS."""
        return {name: value for name, value in self.options.items() if name in _TLS}

    @property
    def transport_options(self) -> dict[str, Any]:
        """Celery's `broker_transport_options`."""
        return {name: value for name, value in self.options.items() if name in _SHARED}

    @property
    def for_kombu(self) -> str:
        """Goes with `tls` and `transport_options`."""
        given = self.options
        user, password = (quote(given.get(name, ""), safe="") for name in ("username", "password"))
        login = f"{user}:{password}@" if user or password else ""
        if "path" in given:
            return f"redis+socket://{login}{quote(given['path'])}?{urlencode({'virtual_host': given['db']})}"
        host = f"[{given['host']}]" if ":" in given["host"] else given["host"]
        return f"{'rediss' if self.tls else 'redis'}://{login}{host}:{given['port']}/{given['db']}"

    def _for(self, library: Any, defaults: dict[str, Any]) -> dict[str, Any]:
        kind = library.SSLConnection if self.tls else library.Connection
        if "path" in self.options:
            kind = library.UnixDomainSocketConnection
        return defaults | self.options | {"connection_class": kind, "protocol": 2}


def _options(url: str) -> dict[str, Any]:
    scheme, _, rest = url.strip().partition("://")
    scheme = scheme.lower()
    if f"{scheme}://" not in SCHEMES:
        raise ValueError("it must start with redis://, rediss:// or unix://.")
    on_socket = scheme in _SOCKETS
    found = (_ON_A_SOCKET if on_socket else _ON_A_HOST).fullmatch(rest)
    if not found:
        address = "/PATH?db=NUMBER" if on_socket else "HOST:PORT/NUMBER"
        raise ValueError(f"write it as {scheme}://USER:PASSWORD@{address}.")
    address = re.sub(r"(?<=[?&])virtual_host=", "db=", found[2])
    given = parse_url(f"{'unix' if on_socket else scheme}://{address}")  # type: ignore[no-untyped-call]
    for ours in ("connection_class", "protocol"):
        given.pop(ours, None)
    if given.keys() - {*_OPTIONS, *(["path"] if on_socket else ["host", "port"])}:
        raise ValueError(f"it has an unknown option. Choose from: {', '.join(sorted(_OPTIONS))}.")
    user, _, password = (found[1] or "").partition(":")
    login = {name: unquote(value) for name, value in (("username", user), ("password", password)) if value}
    options: dict[str, Any] = {"db": 0} | ({} if on_socket else {"host": "localhost", "port": 6379})
    options |= given | login
    if on_socket:
        options.pop("socket_keepalive", None)
    if scheme == "rediss":
        return options | _verification(options)
    if options.keys() & set(_TLS):
        raise ValueError("its ssl_ options would do nothing. For TLS, start it with rediss://.")
    return options


def _verification(options: dict[str, Any]) -> dict[str, Any]:
    """Spelt out, because kombu's default is to verify nothing."""
    required = options.get("ssl_cert_reqs", "required").lower().removeprefix("ssl.").removeprefix("cert_")
    required = {"0": "none", "1": "optional", "2": "required"}.get(required, required)
    if required not in ("none", "optional", "required"):
        raise ValueError("ssl_cert_reqs must be required, optional or none.")
    for name in _TLS_FILES:
        if name in options and not Path(options[name]).exists():
            raise ValueError(f"the file that {name} names does not exist.")
    check_hostname = required != "none" and options.get("ssl_check_hostname", True)
    return {"ssl_cert_reqs": required, "ssl_check_hostname": check_hostname}
