"""/mcp: the token says who is calling, and the MCP SDK does the rest."""

from collections.abc import Awaitable, Callable
from functools import partial

from fastapi import APIRouter, Response
from starlette.types import Receive, Scope, Send

from prao.surfaces.http.access import McpCaller

routes = APIRouter(include_in_schema=False)


class _HandedOver(Response):
    """Lets another ASGI application read the request and answer it."""

    def __init__(self, app: Callable[[Scope, Receive, Send], Awaitable[None]]) -> None:
        super().__init__()
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


@routes.api_route("/mcp", methods=["GET", "POST", "DELETE"])
def mcp(caller: McpCaller) -> Response:
    # The SDK is slow to load, so that waits for the first request, and happens off the event loop.
    from prao.surfaces.mcp.server import AgentServer
    from prao.surfaces.mcp.transports import over_http

    token, client = caller.token, caller.client
    server = AgentServer(client, client.agents, only=token.agents, subject=token.subject, caller=token.name)
    return _HandedOver(partial(over_http, server))
