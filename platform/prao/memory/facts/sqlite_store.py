"""Facts in a SQLite file."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Lock

import numpy as np
from filelock import FileLock

from prao.base.errors import Unavailable
from prao.memory.facts.rows import Row, View
from prao.memory.facts.store import FORMAT, Vectors, require_format, require_model, statement

_PATIENCE = 10
_SCAN = 2_048


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: SimpleQueue[sqlite3.Connection] = SimpleQueue()
        # SQLite's own wait polls, and can starve one thread among many writers.
        self._writer = Lock()

    def model(self) -> str | None:
        rows = self._read("model")
        return rows[0]["name"] if rows else None

    def set_model(self, model: str) -> None:
        with self._transaction() as db:
            db.execute(statement("set_model.sql"), {"name": model})

    def add(self, rows: Sequence[Row], vectors: Vectors, model: str) -> None:
        with self._transaction() as db:
            if stored := db.execute(statement("model.sql")).fetchone():
                require_model(stored["name"], model)
            db.execute(statement("set_model.sql"), {"name": model})
            for row, vector in zip(rows, vectors, strict=True):
                if db.execute(statement("add.sql"), dict(row)).rowcount:
                    db.execute(statement("set_vector.sql"), {"key": row["key"], "vector": _packed(vector)})

    def about(self, view: View, names: Sequence[str], limit: int) -> list[Row]:
        return self._read("about", entities=view.entities(names), horizon=view.horizon, limit=limit)

    def newest(self, view: View, limit: int) -> list[Row]:
        return self._read("newest", scopes=view.scopes, horizon=view.horizon, limit=limit)

    def nearest(self, view: View, vector: Vectors, limit: int) -> list[Row]:
        numbers: list[int] = []
        cosines: list[float] = []
        with self._connection() as db:
            scan = db.execute(statement("vectors_in_view.sql"), {"scopes": json.dumps(view.scopes)})
            while chunk := scan.fetchmany(_SCAN):
                numbers += [number for number, _ in chunk]
                cosines += _cosines([packed for _, packed in chunk], vector)
        ranked = np.array(numbers)[np.argsort(cosines)[::-1]]
        found: list[Row] = []
        start, size = 0, limit
        while len(found) < limit and start < len(ranked):  # The nearest may have been replaced.
            found += self._read(
                "holding", numbers=ranked[start : start + size].tolist(), horizon=view.horizon
            )
            start, size = start + size, size * 2
        return found[:limit]

    def similarities(self, keys: Sequence[str], vector: Vectors) -> dict[str, float]:
        rows = self._read("vectors_by_key", keys=list(keys))
        cosines = _cosines([row["vector"] for row in rows], vector)
        return {row["key"]: cosine for row, cosine in zip(rows, cosines, strict=True)}

    def page(self, after: str, limit: int) -> list[Row]:
        return self._read("page", after=after, limit=limit)

    def set_vectors(self, keys: Sequence[str], vectors: Vectors) -> None:
        pairs = [{"key": key, "vector": _packed(vector)} for key, vector in zip(keys, vectors, strict=True)]
        with self._transaction() as db:
            db.executemany(statement("set_vector.sql"), pairs)

    def delete(self, *, runs: Sequence[str] = (), scopes: Sequence[str] = ()) -> int:
        doomed = {"runs": json.dumps(list(runs)), "scopes": json.dumps(list(scopes))}
        with self._transaction() as db:
            count = db.execute(statement("delete.sql"), doomed).rowcount
        with self._writer, self._connection() as db:
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")  # The log still holds the deleted text.
        return count

    def close(self) -> None:
        while not self._idle.empty():
            self._idle.get().close()

    def _read(self, name: str, **parameters: object) -> list[Row]:
        bound = {key: json.dumps(it) if isinstance(it, list) else it for key, it in parameters.items()}
        with self._connection() as db:
            return [dict(row) for row in db.execute(statement(f"{name}.sql"), bound)]

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._writer, self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                db = self._idle.get_nowait()
            except Empty:
                db = self._connect()
            try:
                yield db
            finally:
                self._idle.put(db)
        except (sqlite3.Error, OSError) as error:
            raise Unavailable(
                f"The facts in {self._path} cannot be used: {error}. Check its disk and permissions."
            ) from error

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        db = sqlite3.connect(self._path, timeout=_PATIENCE, isolation_level=None, check_same_thread=False)
        try:
            db.row_factory = sqlite3.Row
            # Turning the log on does not wait for a busy file, so first users take turns.
            with FileLock(f"{self._path}.lock", timeout=_PATIENCE):
                found = db.execute("PRAGMA user_version").fetchone()[0]
                require_format(found)
                if not found:
                    db.executescript(f"{statement('schema.sql')} PRAGMA user_version = {FORMAT};")
            db.executescript(statement("connect.sql"))
        except BaseException:
            db.close()
            raise
        return db


def _packed(vector: Vectors) -> bytes:
    """A byte a dimension: a quarter of the size to scan, and cosines move by about a thousandth."""
    return bytes(np.round(vector * (127 / (np.abs(vector).max() or 1))).astype(np.int8))


def _cosines(packed: list[bytes], vector: Vectors) -> list[float]:
    if any(len(stored) != len(vector) for stored in packed):
        raise Unavailable("The embedding model now gives vectors of another size. Run `prao memory reembed`.")
    matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), len(vector)).astype(np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix)).clip(min=1)
    cosines: list[float] = (np.einsum("ij,j->i", matrix, vector) / lengths).tolist()
    return cosines
