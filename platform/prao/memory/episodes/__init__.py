"""Episodic memory, in Qdrant Edge or on a Qdrant server."""
