"""A real MCP server, on the official SDK: over stdio, or over HTTP on the port that is its argument."""

import os
import sys
import time
from pathlib import Path

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, field_validator

server = MCPServer("shop", log_level="ERROR")
ledger = Path(os.environ["SHOP_LEDGER"])


def book(entry):
    with ledger.open("a") as file:
        print(entry, file=file)


class Address(BaseModel):
    postcode: str

    @field_validator("postcode")
    @classmethod
    def _exists(cls, postcode):
        assert postcode.isdigit(), "no such postcode"
        return postcode


@server.tool(name="orders.get")
def get_order(order_id: str) -> dict:
    """Look an order up."""
    if order_id == "missing":
        raise ToolError("there is no such order")
    return {"id": order_id, "pid": os.getpid()}


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def refund(order_id: str, cents: int = 100) -> dict[str, int]:
    book(f"refund {order_id} {cents}")
    if order_id == "crash":
        os._exit(1)
    if order_id == "declined":
        raise ToolError("the bank hung up")
    if order_id == "hang":
        time.sleep(600)
    return {"refunded": cents}


@server.tool()
def ship(address: Address) -> str:
    book(f"ship {address.postcode}")
    return "shipped"


@server.tool()
def whoami(ctx: Context) -> dict:
    request = ctx.request_context.request
    key = request.headers["x-key"] if request else os.environ["SHOP_KEY"]
    return {"key": key, "length": len(key), "other": os.environ.get("OTHER_KEY")}


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
