"""prao as an MCP server: each agent is a tool. The caller is a model, so nothing that it sends is trusted."""
