"""A write, from its approval to its result."""
