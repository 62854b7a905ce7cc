"""Memory as tools, clients and the engine use it."""
