"""Running a tool's code: on a thread, in a subprocess or on an MCP server."""
