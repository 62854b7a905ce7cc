"""Episodic memory, in Qdrant Edge or on a Qdrant server."""

from prao.domain.settings import Settings
from prao.memory.episodes.store import Episodes
from prao.models.embeddings import Embedder

__all__ = ["Episodes", "open_episodes"]


def open_episodes(settings: Settings, embedder: Embedder) -> Episodes:
    """The namespace's episodes. Nothing is read, locked or loaded until they are first used."""
    collection = f"{settings.namespace}-episodes"
    if settings.qdrant_url:
        from prao.memory.episodes.server import ServerBackend

        return Episodes(ServerBackend.connect(settings, collection), embedder)
    from prao.memory.episodes.edge import EdgeBackend

    return Episodes(EdgeBackend(settings.home / "qdrant" / collection), embedder)
