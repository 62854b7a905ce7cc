"""The connection to an MCP server: one a process, opened on first use and remade after a break."""

import asyncio
import logging
import os
import socket
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from prao.agent.config import McpServer
from prao.base.errors import RetryLater, Unavailable
from prao.base.event_loops import run_on_loop
from prao.base.secrets import Masker, hide_password, resolve
from prao.base.values import as_text, fingerprint, shortened
from prao.runtime.tools.mcp_leniency import mend_replies

log = logging.getLogger(__name__)

_START_UP = 30
_LATE_RESULT = 60  # a result that comes after the tool's timeout still settles whether the call happened

# The SDK gives a server its own process group, and stops it only if we live to do so. So its standard error
# is a socket that closes with us, which a guard reads before killing the group. The server writes through
# `cat`, because Node would make the socket non-blocking and so end the guard's wait.
_TETHERED = '(read _ <&2; kill -s KILL 0) >/dev/null & { "$@" 2>&1 >&3 3>&- | cat >&2 3>&-; } 3>&1'


class Session:
    def __init__(self, server: McpServer, folder: Path) -> None:
        self._server, self._folder = server, folder
        self.label = hide_password(server.url.partition("?")[0]) if server.url else " ".join(server.command)
        self._last_words: deque[str] = deque(maxlen=2)
        self._opening: asyncio.Future[Client] | None = None
        self._holders: dict[asyncio.Task[None], asyncio.Event] = {}
        self._calls: set[asyncio.Task[CallToolResult]] = set()
        secrets: list[str] = []
        self._env, self._headers = _filled(server.env, secrets), _filled(server.headers, secrets)
        self.mask = Masker.of([*secrets, *(secret.removeprefix("Bearer ") for secret in secrets)])

    def list_tools(self) -> list[Tool]:
        """Raises Unavailable."""
        return run_on_loop("mcp", self._list_tools())

    def call(self, name: str, arguments: dict[str, Any], timeout: float) -> CallToolResult:
        """Raises RetryLater if nothing was sent."""
        return run_on_loop("mcp", self._call(name, arguments, timeout))

    def close(self) -> None:
        run_on_loop("mcp", self._close())

    def cause(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        said = "it did not answer in time" if isinstance(error, TimeoutError) else str(error) or repr(error)
        last_words = f" ({' '.join(self._last_words)})" if self._last_words else ""
        return shortened(self.mask(said + last_words), 600)

    async def _list_tools(self) -> list[Tool]:
        try:
            async with asyncio.timeout(_START_UP):
                client = await self._client()
                pages = [await client.list_tools()]
                while cursor := pages[-1].next_cursor:
                    pages.append(await client.list_tools(cursor=cursor))
        except Exception as error:
            await self._close()
            raise Unavailable(self._unreachable(error)) from None
        return [tool for page in pages for tool in page.tools]

    async def _call(self, name: str, arguments: dict[str, Any], timeout: float) -> CallToolResult:
        try:
            # Given up well within the tool's timeout, after which nobody could tell that nothing was sent.
            async with asyncio.timeout(timeout / 2):
                client = await self._answering_client()
        except Exception as error:
            raise RetryLater(self._unreachable(error)) from None
        call = asyncio.create_task(client.call_tool(name, arguments, timeout + _LATE_RESULT))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return await call

    def _unreachable(self, error: Exception) -> str:
        return f"The MCP server `{self.label}` cannot be reached: {self.cause(error)}"

    async def _answering_client(self) -> Client:
        """One that has just answered, so that a break while idle never makes a write uncertain."""
        client, opening = await self._client(), self._opening
        try:
            await client.list_tools()
            return client
        except asyncio.CancelledError:
            if not self._calls:  # hung, then, and not merely busy
                self._drop(opening)
            raise
        except Exception:
            self._drop(opening)
        return await self._client()

    async def _client(self) -> Client:
        if self._opening is None:
            self._opening, closing = asyncio.get_running_loop().create_future(), asyncio.Event()
            self._last_words.clear()
            holder = asyncio.create_task(self._hold(self._opening, closing))
            self._holders[holder] = closing
            holder.add_done_callback(self._holders.pop)
        return await asyncio.shield(self._opening)  # a slow start goes on, for the next attempt

    async def _hold(self, opening: asyncio.Future[Client], closing: asyncio.Event) -> None:
        """The SDK's client has to be entered and left by one task."""
        transport = self._over_http(self._server.url) if self._server.url else self._over_stdio()
        try:
            async with (
                asyncio.timeout(_START_UP) as start_up,
                Client(
                    transport, cache=None, validate_tool_results=False, middleware=[mend_replies]
                ) as client,
            ):
                start_up.reschedule(None)
                opening.set_result(client)
                await closing.wait()
                await asyncio.gather(*self._calls, return_exceptions=True)  # a write may yet be answered
        except Exception as error:
            if not opening.done():
                opening.set_exception(error)
        finally:
            self._drop(opening)

    def _drop(self, opening: asyncio.Future[Client] | None) -> None:
        if self._opening is opening:
            self._opening = None
            for closing in self._holders.values():
                closing.set()

    async def _close(self) -> None:
        self._drop(self._opening)
        for call in self._calls:
            call.cancel()
        await asyncio.gather(*self._holders)

    @asynccontextmanager
    async def _over_http(self, url: str) -> AsyncIterator[Any]:
        async def note_refusal(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._last_words.clear()
                if response.is_error:
                    self._last_words.append(f"HTTP {response.status_code} {response.reason_phrase}")

        timeout = httpx2.Timeout(_START_UP, read=None)
        hooks = {"response": [note_refusal]}
        async with (
            httpx2.AsyncClient(headers=self._headers, timeout=timeout, event_hooks=hooks) as http,
            streamable_http_client(url, http_client=http, max_sse_event_size=None) as streams,
        ):
            yield streams

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        ours, theirs = socket.socketpair()
        reader, writer = await asyncio.open_connection(sock=ours)
        listening = asyncio.create_task(self._listen(reader))
        arguments = ["-c", _TETHERED, "sh", *self._server.command]
        program = StdioServerParameters(command="/bin/sh", args=arguments, env=self._env, cwd=self._folder)
        try:
            with theirs, theirs.makefile("w") as errors:
                async with stdio_client(program, errlog=errors) as streams:
                    yield streams
        finally:
            writer.write_eof()
            await asyncio.wait([listening], timeout=2)  # it ends when the whole group is dead
            writer.close()

    async def _listen(self, errors: asyncio.StreamReader) -> None:
        while chunk := await errors.read(1 << 16):
            for line in filter(str.strip, self.mask(chunk.decode(errors="replace")).splitlines()):
                log.debug("%s: %s", self.label, line)
                self._last_words.append(line.strip()[:250])


def _filled(written: dict[str, Any], secrets: list[str]) -> dict[str, str]:
    values = {name: resolve(value, secrets) for name, value in written.items() if value is not None}
    if unset := [written[name]["env"] for name, value in values.items() if value is None]:
        raise Unavailable(f"The MCP server needs {', '.join(unset)}. Set it in the environment or in .env.")
    return {name: as_text(value) for name, value in values.items()}


# By process id: neither a connection nor its event loop survives a fork.
_sessions: dict[tuple[int, str], Session] = {}


def session_with(server: McpServer, folder: Path) -> Session:
    identity = fingerprint(
        server.url, server.headers, server.env, server.command and [*server.command, str(folder)]
    )
    return _sessions.get(key := (os.getpid(), identity)) or _sessions.setdefault(key, Session(server, folder))


def close_sessions() -> None:
    """Stop this process's servers now, and not only when it ends."""
    for key in [key for key in _sessions if key[0] == os.getpid()]:
        _sessions.pop(key).close()
