"""Calls to model providers, their prices, and embeddings."""
