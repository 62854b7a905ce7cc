"""Watching pages and feeds: what they offer, what has really changed, and a digest of it."""
