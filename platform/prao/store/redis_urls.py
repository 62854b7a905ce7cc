"""Redis URLs. They are read here alone, so that one means the same to redis-py and to kombu."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, urlencode

import redis
from redis import asyncio as aioredis
from redis.connection import parse_url

from prao.base.errors import InvalidInput
from prao.base.secrets import hide_password

_SOCKETS = ("unix", "redis+socket")  # redis-py's spelling, and Celery's
_SENTINELS = ("sentinel", "sentinels")  # without TLS, and with it
SCHEMES = tuple(f"{scheme}://" for scheme in ("redis", "rediss", *_SOCKETS, *_SENTINELS))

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
_A_SENTINEL = r"([\w.-]+|\[[\w:.%]+\])(?::(\d+))?"
_ON_SENTINELS = re.compile(
    rf"(?:(?P<login>.*?)@)??(?P<hosts>{_A_SENTINEL}(?:,{_A_SENTINEL})*)(?P<rest>(?:/\d*/?)?{_QUERY})"
)
_ON_A_SOCKET = re.compile(rf"(?:(.*?)@)??(/[^?]+{_QUERY})")


@dataclass(frozen=True)
class Sentinels:
    """Those who are asked where the primary is."""

    addresses: list[tuple[str, int]]
    master: str
    login: dict[str, str] = field(repr=False)


@dataclass(frozen=True)
class RedisUrl:
    options: dict[str, Any] = field(repr=False)
    """As redis-py's connections take them."""
    sentinels: Sentinels | None = None

    @classmethod
    def parse(cls, url: str) -> "RedisUrl":
        """Raises InvalidInput, with no part of a password in it."""
        try:
            scheme, _, rest = url.strip().partition("://")
            if scheme.lower() in _SENTINELS:
                return cls(*_through_sentinels(scheme.lower(), rest))
            return cls(_options(scheme.lower(), rest))
        except ValueError as error:
            shown = hide_password(url) if "://" in url else re.sub(r".*@", "***@", url)
            raise InvalidInput(f"{shown} is not a Redis URL: {error}") from None

    def client(self, **defaults: Any) -> Any:
        """A redis-py client. The URL's own options outrank `defaults`."""
        return self._client(redis, defaults)

    def async_client(self, **defaults: Any) -> Any:
        return self._client(aioredis, defaults)

    @property
    def sentinel_options(self) -> dict[str, Any]:
        """For the connections to the Sentinels themselves. One that is slow is passed over for the next."""
        timeouts = {"socket_timeout": 2, "socket_connect_timeout": 2}
        tls = {"ssl": True} | self.tls if self.tls else {}
        return timeouts | tls | (self.sentinels.login if self.sentinels else {}) | {"protocol": 2}

    @property
    def tls(self) -> dict[str, Any]:
        """Celery's `broker_use_ssl`. Empty without TLS."""
        return {name: value for name, value in self.options.items() if name in _TLS}

    @property
    def transport_options(self) -> dict[str, Any]:
        """Celery's `broker_transport_options`."""
        options = {name: value for name, value in self.options.items() if name in _SHARED}
        if self.sentinels:
            options |= {"master_name": self.sentinels.master, "sentinel_kwargs": self.sentinel_options}
        return options

    @property
    def for_kombu(self) -> str:
        """Goes with `tls` and `transport_options`."""
        given = self.options
        user, password = (quote(given.get(name, ""), safe="") for name in ("username", "password"))
        login = f"{user}:{password}@" if user or password else ""
        if "path" in given:
            return f"redis+socket://{login}{quote(given['path'])}?{urlencode({'virtual_host': given['db']})}"
        if self.sentinels:
            addresses = (_address(*each) for each in self.sentinels.addresses)
            return ";".join(f"sentinel://{login}{address}/{given['db']}" for address in addresses)
        address = _address(given["host"], given["port"])
        return f"{'rediss' if self.tls else 'redis'}://{login}{address}/{given['db']}"

    def _client(self, library: Any, defaults: dict[str, Any]) -> Any:
        options = defaults | self.options | {"protocol": 2}
        if self.sentinels:
            asked = library.Sentinel(self.sentinels.addresses, sentinel_kwargs=self.sentinel_options)
            return asked.master_for(self.sentinels.master, ssl=bool(self.tls), **options)
        kind = library.SSLConnection if self.tls else library.Connection
        if "path" in self.options:
            kind = library.UnixDomainSocketConnection
        return library.Redis.from_pool(library.ConnectionPool(connection_class=kind, **options))


def _address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _through_sentinels(scheme: str, rest: str) -> tuple[dict[str, Any], Sentinels]:
    """The login and the options are the primary's, as in a URL that led straight to it."""
    found = _ON_SENTINELS.fullmatch(rest)
    path, _, query = (found["rest"] if found else "").partition("?")
    given = dict(parse_qsl(query))
    if not found or "master" not in given:
        raise ValueError(f"write it as {scheme}://USER:PASSWORD@HOST:PORT,HOST:PORT/NUMBER?master=NAME.")
    addresses = [
        (host.strip("[]"), int(port or 26379)) for host, port in re.findall(_A_SENTINEL, found["hosts"])
    ]
    if not all(0 < port < 65_536 for _, port in addresses):
        raise ValueError("a port is out of range.")
    if scheme == "sentinel" and given.keys() & set(_TLS):
        raise ValueError("its ssl_ options would do nothing. For TLS, start it with sentinels://.")
    master = given.pop("master")
    login = {
        name: given.pop(f"sentinel_{name}")
        for name in ("username", "password")
        if f"sentinel_{name}" in given
    }
    direct = f"{found['login'] or ''}@primary{path}?{urlencode(given)}"
    options = _options("redis" if scheme == "sentinel" else "rediss", direct)
    del options["host"], options["port"]
    return options, Sentinels(addresses, master, login)


def _options(scheme: str, rest: str) -> dict[str, Any]:
    if f"{scheme}://" not in SCHEMES:
        raise ValueError("it must start with redis://, rediss://, unix:// or sentinel://.")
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
