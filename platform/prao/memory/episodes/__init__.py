"""Episodic memory, in Qdrant Edge or on a Qdrant server."""

from contextlib import nullcontext

from prao.base.entry_points import store_opener
from prao.base.settings import Settings
from prao.memory.episodes.backend import Backend
from prao.memory.episodes.store import Episodes, WriteLock
from prao.models.embeddings import Embedder

__all__ = ["Episodes", "open_episode_store", "open_episodes"]


def open_episodes(settings: Settings, embedder: Embedder, turn: WriteLock = nullcontext) -> Episodes:
    """The namespace's episodes. Nothing is read, locked or loaded until they are first used.

    `turn` keeps the writers of a server apart. The embedded store has only one.
    """
    return Episodes(open_episode_store(settings), embedder, turn if settings.qdrant_url else nullcontext)


def open_episode_store(settings: Settings) -> Backend:
    """The store that the scheme of PRAO_QDRANT_URL chooses, which may be a plug-in's."""
    open_store = store_opener(
        "prao.episode_stores", settings.qdrant_url, server="qdrant", embedded="embedded"
    )
    store: Backend = open_store(settings, f"{settings.namespace}-episodes")
    return store


def open_embedded(settings: Settings, collection: str) -> Backend:
    from prao.memory.episodes.edge import EdgeBackend

    return EdgeBackend(settings.home / "qdrant" / collection)
