"""An MCP server over stdio that sends what the official SDK never would. Its tools are in `tools.json`.

A call answers with its argument `reply`, or else with its own name and arguments.
"""

import json
import sys
from pathlib import Path

HELLO = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}}

for line in sys.stdin:
    request = json.loads(line)
    match request.get("method"):
        case "initialize":
            answer = {"result": HELLO | {"serverInfo": {"name": "odd", "version": "1"}}}
        case "tools/list":
            answer = {"result": {"tools": json.loads(Path("tools.json").read_text())}}
        case "tools/call":
            call = {key: request["params"][key] for key in ("name", "arguments")}
            answer = {"result": call["arguments"].get("reply", {"structuredContent": call})}
        case _:
            answer = {"error": {"code": -32601, "message": "Method not found"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
