"""The embedded back end: Qdrant Edge, in a folder that one process holds.

Search is exact. Building a graph index would stop the whole process for tens of seconds.
"""

import json
import logging
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import qdrant_edge as edge
from qdrant_edge import UpdateOperation

from prao.base.errors import Unavailable
from prao.base.values import MIB, as_json
from prao.memory.episodes.backend import (
    KEYWORD_KEYS,
    NUMBER_KEYS,
    WORDS,
    Nearest,
    Point,
    Search,
    Selection,
    Vector,
)

log = logging.getLogger(__name__)

_INDEXES = {
    **dict.fromkeys(KEYWORD_KEYS, edge.PayloadSchemaType.Keyword),
    **dict.fromkeys(NUMBER_KEYS, edge.PayloadSchemaType.Float),
}
_FLUSH_EVERY = 5.0
_ROOM = 64 * MIB
"""Enough to open the store, or for it to begin a new file of 32 MiB."""
_COPIES = 4
"""A text goes into the log and the payload, and its words into an index."""
_RECLAIM = "import sys, qdrant_edge; s = qdrant_edge.EdgeShard.load(sys.argv[1]); s.optimize(); s.close()"


class EdgeBackend:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._opened: edge.EdgeShard | None = None
        self._closed = False
        self._flushed = time.monotonic()
        self._lock = Lock()

    def vector_names(self) -> set[str]:
        with self._shard():
            config = json.loads((self._folder / "edge_config.json").read_text())
            return {*config.get("vectors", ()), *config.get("sparse_vectors", ())}

    def add_vector_name(self, name: str, size: int) -> None:
        half = edge.VectorStorageDatatype.Float16
        self._update(UpdateOperation.create_dense_vector(name, size, edge.Distance.Dot, datatype=half))

    def drop_vector_name(self, name: str) -> None:
        self._update(UpdateOperation.delete_vector_name(name))

    def put(self, points: Sequence[Point]) -> None:
        rows = [
            edge.Point(point.id, {name: _vector(v) for name, v in point.vectors.items()}, point.payload)
            for point in points
        ]
        size = sum(len(as_json(point.payload)) for point in points)
        self._update(UpdateOperation.upsert_points(rows), _COPIES * size)

    def set_vectors(self, name: str, vectors: Mapping[str, list[float]]) -> None:
        rows = [edge.PointVectors(point_id, {name: vector}) for point_id, vector in vectors.items()]
        self._update(UpdateOperation.update_vectors(rows))

    def delete(self, selection: Selection) -> None:
        self._update(UpdateOperation.delete_points_by_filter(_filter(selection)))

    def count(self, selection: Selection) -> int:
        with self._shard() as shard:
            return shard.count(edge.CountRequest(filter=_filter(selection)))

    def search(self, searches: Sequence[Search]) -> list[list[Point]]:
        with self._shard() as shard:
            replies = shard.query_batch(edge.QueryBatchRequest([_request(search) for search in searches]))
        return [[Point(str(hit.id), hit.payload or {}, score=hit.score) for hit in hits] for hits in replies]

    def page(
        self, selection: Selection, keys: Sequence[str], limit: int, start: Any = None
    ) -> tuple[list[Point], Any]:
        request = edge.ScrollRequest(start, limit, _filter(selection), list(keys) or False, with_vector=False)
        with self._shard() as shard:
            rows, following = shard.scroll(request)
        return [Point(str(row.id), row.payload or {}) for row in rows], following

    def reclaim(self) -> None:
        # Edge holds the GIL while it works, long enough for leases to lapse, so a child process does it.
        with self._lock, self._failures():
            # It copies all that it keeps.
            used = sum(file.stat().st_blocks * 512 for file in self._folder.rglob("*"))
            self._require_room(used)
            self._release()
            command = [sys.executable, "-P", "-c", _RECLAIM, str(self._folder)]
            subprocess.run(command, check=True, capture_output=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            try:
                self._release()
            except Exception as error:
                log.warning("The episode store was not flushed, and will replay its log: %s", error)

    def _release(self) -> None:
        shard, self._opened = self._opened, None
        if shard:
            shard.flush()
            shard.close()

    def _update(self, operation: UpdateOperation, size: int = 0) -> None:
        with self._shard() as shard:
            self._require_room(size)
            shard.update(operation)
            # The update is in Edge's log, which is replayed after a crash. Flushing keeps that log short.
            if time.monotonic() - self._flushed > _FLUSH_EVERY:
                shard.flush()
                self._flushed = time.monotonic()

    @contextmanager
    def _shard(self) -> Iterator[edge.EdgeShard]:
        with self._lock, self._failures():
            if self._closed:
                raise ValueError("it has been closed")
            if self._opened is None:
                self._folder.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                self._require_room()
                self._opened = _open(self._folder)
            yield self._opened

    def _require_room(self, size: int = 0) -> None:
        """Edge writes to sparse files that it has mapped. On a full disk that is SIGBUS, and no error."""
        free = shutil.disk_usage(self._folder.parent).free
        if free < _ROOM + size:
            raise Unavailable(
                f"The disk of the episode store in {self._folder} is full: it has {free // MIB} MiB free, "
                f"and needs {(_ROOM + size) // MIB}. Memory's writes wait in Redis until you make room."
            )

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Unavailable:
            raise
        except Exception as error:  # Edge has no error class of its own.
            raise Unavailable(
                f"The episode store in {self._folder} failed: {error}. Check that no other process "
                "uses this PRAO_HOME, and that its disk has room."
            ) from error


def _open(folder: Path) -> edge.EdgeShard:
    # Edge would map each file twice, which adds about 100 MB of resident pages for 100,000 episodes.
    os.environ.setdefault("QDRANT_NO_MULTI_MMAP", "1")
    if not folder.exists():
        # Built aside and then moved, so that a crash leaves no half-made store.
        draft = folder.with_name(f"{folder.name}~")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        words = edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf)
        no_graph = edge.EdgeOptimizersConfig(indexing_threshold=0)
        config = edge.EdgeConfig(sparse_vectors={WORDS: words}, optimizers=no_graph)
        shard = edge.EdgeShard.create(str(draft), config)
        for key, schema in _INDEXES.items():
            shard.update(UpdateOperation.create_field_index(key, schema))
        shard.flush()
        shard.close()
        draft.rename(folder)
    return edge.EdgeShard.load(str(folder))


def _vector(vector: Vector) -> list[float] | edge.SparseVector:
    return edge.SparseVector(list(vector), list(vector.values())) if isinstance(vector, dict) else vector


def _filter(selection: Selection) -> edge.Filter:
    must: list[edge.ConditionType] = [
        *(edge.FieldCondition(key, match=edge.MatchAny(list(values))) for key, values in selection.one_of),
        *(edge.FieldCondition(key, range=edge.RangeFloat(gte=a, lte=b)) for key, a, b in selection.ranges),
    ]
    if selection.ids is not None:
        must.append(edge.HasIdCondition(set(selection.ids)))
    must_not: list[edge.ConditionType] = []
    if selection.without_vector:
        must_not.append(edge.HasVectorCondition(selection.without_vector))
    must_not += map(_filter, selection.unless)
    return edge.Filter(must=must, must_not=must_not or None)


def _request(search: Search) -> edge.QueryRequest:
    by, params = search.by, None
    query: edge.ScoringQueryType
    if isinstance(by, Nearest):
        query = edge.Query.Nearest(_vector(by.vector), using=by.using)
        params = edge.SearchParams(idf=edge.IdfParams(_filter(by.corpus))) if by.corpus else None
    else:
        query = edge.OrderBy(by.key, edge.Direction.Desc if by.descending else edge.Direction.Asc, by.start)
    keys = list(search.keys) or False
    among = None if search.among == Selection() else _filter(search.among)
    return edge.QueryRequest(search.limit, query=query, filter=among, params=params, with_payload=keys)
