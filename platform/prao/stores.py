"""What a package implements to add a memory store. docs/plugins.md explains how a store is chosen."""

from prao.memory.episodes.backend import Backend as EpisodeStore
from prao.memory.episodes.backend import Nearest, Ordered, Point, Search, Selection
from prao.memory.facts.rows import Row, View
from prao.memory.facts.store import Store as FactStore

__all__ = ["EpisodeStore", "FactStore", "Nearest", "Ordered", "Point", "Row", "Search", "Selection", "View"]
