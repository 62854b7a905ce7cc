"""Copying a namespace out of Redis, and back."""
