"""Where a URL may lead: to public addresses only, unless others are allowed.

A name may resolve differently next time, so connect to what was checked, and follow no redirect unchecked:

    pin = pins(url, allowed)[0]
    httpx2.Client(trust_env=False).post(pin.url, headers=pin.headers, extensions=pin.extensions)
"""

import socket
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from prao.base.errors import InvalidInput, RetryLater, ToolError
from prao.base.values import shortened

if TYPE_CHECKING:
    import httpx2

__all__ = ["BadAddress", "Pin", "PrivateAddress", "Resolver", "pins", "system_resolver", "web_url"]

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Sequence[str]]
"""A function that looks up the IP addresses of a host name."""
Allowed = bool | Sequence[str]
"""The private places that may be reached: all, none, or these host names, addresses and networks."""

_NAT64 = ip_network("64:ff9b::/96")
_IETF = ip_network("192.0.0.0/24")
"""Not public, though Python before 3.11.10 says that most of it is."""


class BadAddress(ToolError, InvalidInput):
    """A URL was refused, and nothing was sent. Both a tool and a command may let it pass."""


class PrivateAddress(BadAddress):
    """The caller knows which setting would allow it, and adds that to the message."""


@dataclass(frozen=True)
class Pin:
    """Arguments for httpx2 that reach one checked address, under the host's own name and certificate.

    `url` has the IP address in place of the host. `headers` and `extensions` carry the host's name.
    """

    url: str
    headers: dict[str, str]
    extensions: dict[str, str]


def system_resolver(host: str) -> list[str]:
    """Look up the IP addresses of `host`."""
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def web_url(url: str) -> "httpx2.URL":
    """Parse `url`, and raise BadAddress unless it is http or https with no password. Nothing is looked up."""
    import httpx2

    try:
        parsed = httpx2.URL(url.strip())
        well_formed = parsed.scheme in ("http", "https") and parsed.host and (parsed.port or 0) < 2**16
    except (httpx2.InvalidURL, ValueError):
        well_formed = False
    if not well_formed:
        raise BadAddress(f'"{shortened(url, 100)}" is not a web address. Write it as https://host/path.')
    if parsed.userinfo:
        raise BadAddress(f"The address of {parsed.host} holds a user name or password. Take that out.")
    return parsed.copy_with(fragment=None)


def pins(url: str, allowed: Allowed = False, resolve: Resolver = system_resolver) -> list[Pin]:
    """Look up the host of `url`, check its addresses, and return a Pin for each, to try in order.

    `allowed` lists the private hosts, addresses and networks that may be reached, or is True for all of them.
    `resolve` does the look-up. Raises BadAddress, or RetryLater if DNS is down.
    """
    parsed = web_url(url)
    host = parsed.raw_host.decode()
    addresses = _addresses_of(host, resolve)
    if not all(is_public(one) or _is_allowed(host, one, allowed) for one in addresses):
        raise PrivateAddress(f"{parsed.host} is at a private address, so it was not contacted.")
    named = {"Host": parsed.netloc.decode()}
    return [Pin(str(parsed.copy_with(host=str(one))), named, {"sni_hostname": host}) for one in addresses]


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) % 2**32) if address in _NAT64 else None
        if carried := address.ipv4_mapped or address.sixtofour or translated:
            return is_public(carried)
        if address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved or address in _IETF)


def _addresses_of(host: str, resolve: Resolver) -> list[Address]:
    with suppress(ValueError):
        return [ip_address(host)]
    try:
        found = resolve(host)
    except (OSError, UnicodeError) as error:
        if isinstance(error, OSError) and error.errno == socket.EAI_AGAIN:
            raise RetryLater(f"{host} could not be looked up. Check the network and its DNS.") from error
        found = []
    if not found:
        raise BadAddress(f"There is no host named {host}. Check its spelling.")
    return [ip_address(one) for one in dict.fromkeys(found)]


def _is_allowed(host: str, address: Address, allowed: Allowed) -> bool:
    if isinstance(allowed, bool):
        return allowed
    for place in [allowed] if isinstance(allowed, str) else allowed:
        with suppress(ValueError):
            if address in ip_network(place, strict=False):
                return True
        if place.lower().rstrip(".") == host.rstrip("."):
            return True
    return False
