"""Reaching memory from a process that holds no store."""
