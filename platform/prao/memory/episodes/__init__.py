"""Episodic memory, in Qdrant Edge or on a Qdrant server.

`open_episodes(settings, embedder)` gives an `Episodes`, which is lazy and safe to share between threads:

    add(writes: Sequence[EpisodeWrite]) -> None
    recall(query, *, spaces, subject, now: datetime, where=None, since=None, limit=10) -> list[Episode]
    rates(by, *, outcome, spaces, subject, where=None, last=None) -> list[Rate]
    forget(spaces, run_id) -> int;  erase(spaces, subject) -> int;  count(spaces, subject) -> int
    compact(before: datetime) -> int;  reembed() -> int;  check() -> None;  close() -> None
"""
