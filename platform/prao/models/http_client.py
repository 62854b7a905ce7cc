"""The HTTP client under every provider's SDK, for servers that answer a streaming request in one piece."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2


@dataclass
class StreamRequest:
    whole: httpx2.Response | None = None
    """The answer, if it was no stream. The next request gets it without reaching the server."""


stream_request: ContextVar[StreamRequest | None] = ContextVar("stream_request", default=None)


class ModelClient(httpx2.AsyncClient):
    def __init__(self) -> None:
        # Each call has its own time limit, and the worker's threads bound the number of connections.
        super().__init__(timeout=None, limits=httpx2.Limits(max_connections=None))

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        asked = stream_request.get()
        if asked and asked.whole:
            return asked.whole
        response = await super().send(request, **options)
        if asked and response.is_success and "event-stream" not in response.headers.get("content-type", ""):
            try:
                body = await response.aread()
            finally:
                await response.aclose()
            if not body.lstrip().startswith((b"data:", b"event:", b":")):
                asked.whole = response
                raise ValueError("The answer is no stream.")
        return response
