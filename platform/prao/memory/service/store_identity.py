"""Which store a process would keep each kind of memory in."""

import uuid
from urllib.parse import urlsplit

from prao.base.settings import Settings
from prao.memory.records.questions import Lane


def store_url(settings: Settings, lane: Lane) -> str | None:
    """None for an embedded store."""
    return settings.qdrant_url if lane == "episodes" else settings.neo4j_url


def store_identity(settings: Settings, lane: Lane) -> str:
    if url := store_url(settings, lane):
        address = urlsplit(url)
        return f"the server {address.netloc.rpartition('@')[2].lower()}{address.path.rstrip('/')}"
    # A mark in the folder, not its path: a home may be moved, and two machines may use one path.
    mark = settings.home / "memory.id"
    if not mark.exists():
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.write_text(uuid.uuid4().hex[:12])
    return f"the embedded store {mark.read_text().strip()}"
