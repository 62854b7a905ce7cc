"""The server over standard input and output, and over streamable HTTP."""

from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.types import Receive, Scope, Send

from prao.surfaces.mcp.server import AgentServer


async def over_stdio(agents: AgentServer) -> None:
    """Until standard input closes."""
    server = agents.build()
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        await agents.client.changes.close()


async def over_http(agents: AgentServer, scope: Scope, receive: Receive, send: Send) -> None:
    """One request. There are no sessions, so any `prao serve` can take any request, and checks its token."""
    # The API answers under any host name. A request with an Origin comes from a web page, and is refused.
    security = TransportSecuritySettings(validate_host=False)
    manager = StreamableHTTPSessionManager(agents.build(), stateless=True, security_settings=security)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
