"""Episodic memory, in Qdrant Edge or on a Qdrant server."""

from contextlib import nullcontext

from prao.domain.settings import Settings
from prao.memory.episodes.store import Episodes, Turn
from prao.models.embeddings import Embedder

__all__ = ["Episodes", "open_episodes"]


def open_episodes(settings: Settings, embedder: Embedder, turn: Turn = nullcontext) -> Episodes:
    """The namespace's episodes. Nothing is read, locked or loaded until they are first used.

    `turn` keeps the writers of a server apart. The embedded store has only one.
    """
    collection = f"{settings.namespace}-episodes"
    if settings.qdrant_url:
        from prao.memory.episodes.server import ServerBackend

        return Episodes(ServerBackend.connect(settings, collection), embedder, turn)
    from prao.memory.episodes.edge import EdgeBackend

    return Episodes(EdgeBackend(settings.home / "qdrant" / collection), embedder)
