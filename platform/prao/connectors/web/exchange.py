"""One GET request to a checked address, within a size and a time."""

import asyncio
import ssl
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from prao import RetryLater, ToolError
from prao.addresses import Pin

if TYPE_CHECKING:
    import httpx2

_TO_CONNECT = 5


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: Mapping[str, str]
    body: bytes
    """Only of a success. Reading stops as soon as it is over the limit."""


def get(url: str, pins: Sequence[Pin], headers: Mapping[str, str], most: int, seconds: float) -> Reply:
    """Raises RetryLater if there was no whole answer, and ToolError if waiting will not help."""
    import httpx2

    try:
        # httpx2 times each read, so a page could trickle in for ever. A task can be stopped as a whole.
        return asyncio.run(asyncio.wait_for(_get(url, pins, headers, most), seconds))
    except TimeoutError:
        raise RetryLater(f"{url} took too long. Try it later, or raise fetch_timeout.") from None
    except (zlib.error, httpx2.InvalidURL) as error:
        raise ToolError(f"{url} sent a damaged answer ({error}). Check that it opens in a browser.") from None
    except httpx2.TransportError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            advice = "If its authority is your own, name that in SSL_CERT_FILE."
            raise ToolError(f"{url} has a certificate that is not valid for it. {advice}") from error
        why = str(error).rstrip(".") or type(error).__name__
        raise RetryLater(f"{url} could not be fetched ({why}). Check that the site is up.") from error


async def _get(url: str, pins: Sequence[Pin], headers: Mapping[str, str], most: int) -> Reply:
    import httpx2

    pin, *others = pins
    timeout = httpx2.Timeout(None, connect=_TO_CONNECT if others else None)
    asked = httpx2.Headers({**headers, **pin.headers, "Accept-Encoding": "gzip"}, encoding="utf-8")
    try:
        # A proxy from the environment would reach addresses that were never checked.
        async with (
            httpx2.AsyncClient(verify=_trust(), trust_env=False, timeout=timeout) as client,
            client.stream("GET", pin.url, headers=asked, extensions=pin.extensions) as response,
        ):
            body = await _body(response, most) if response.is_success else b""
            return Reply(url, response.status_code, response.headers, body)
    except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
        if not others or "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise
        return await _get(url, others, headers, most)


async def _body(response: "httpx2.Response", most: int) -> bytes:
    """Unpacked here, since httpx2 would unpack a chunk whole, however large it turns out."""
    packed = response.headers.get("Content-Encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, most + 1 - len(body)) if packed else chunk
        if len(body) > most or unpacker.eof:
            return bytes(body)
    if packed and body:
        raise zlib.error("it ends early")
    return bytes(body)


@cache
def _trust() -> ssl.SSLContext:
    import httpx2

    return httpx2.create_ssl_context()
