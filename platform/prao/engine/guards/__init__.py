"""Limits and permissions, enforced in code whatever a model says."""
