"""Asserting, finding and forgetting facts, on either back end."""

import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from prao.base.durations import in_utc
from prao.base.entry_points import store_opener
from prao.base.errors import InvalidInput
from prao.base.settings import Settings
from prao.memory.facts.names import name_key, names_in
from prao.memory.facts.rows import Row, View, arrival_of, ends, from_row, run_key, scope_key, to_row
from prao.memory.facts.store import Store, require_model
from prao.memory.records.facts import Fact, FactWrite, aged

if TYPE_CHECKING:
    from prao.models.embeddings import Embedder

MAX_HOPS = 10
MAX_LIMIT = 10_000
_BATCH = 256
_CANDIDATES = 100
"""How many facts around a named entity are weighed against a query, at the least."""
_NAMED = 0.5
"""What a fact gains, over its cosine, for being about an entity that the query names."""
_CLOCK_SKEW = timedelta(seconds=5)
"""A fact dated by a clock that runs a little ahead is still read back at once."""


class Facts:
    """Safe to share between threads. It connects on first use, and again after an outage."""

    def __init__(self, store: Store, embedder: "Embedder", namespace: str) -> None:
        self._store = store
        self._embedder = embedder
        self._namespace = namespace

    def add(self, writes: Sequence[FactWrite]) -> None:
        """Durable on return. After a failure, add the same writes again."""
        self._add(list(enumerate(writes, time.time_ns())))

    def export(self, after: str) -> tuple[list[dict[str, Any]], str | None]:
        """A page of assertions, superseded ones too, and where the next page starts."""
        rows = self._store.page(after, _BATCH)
        records = [
            {"id": row["key"], "arrival": arrival_of(row), "fact": from_row(row).model_dump(mode="json")}
            for row in rows
        ]
        return records, rows[-1]["key"] if rows else None

    def restore(self, records: Sequence[Mapping[str, Any]]) -> None:
        self._add([(record["arrival"], FactWrite.model_validate(record["fact"])) for record in records])

    def facts(
        self,
        entity: str | None = None,
        *,
        spaces: Sequence[str],
        subject: str | None = None,
        now: datetime,
        query: str | None = None,
        hops: int = 1,
        as_of: datetime | None = None,
        half_lives: Mapping[str, float] | None = None,
        limit: int = 100,
    ) -> list[Fact]:
        """What holds now, or held at `as_of`.

        With `entity`: the facts within `hops` of it, the nearest first. With `query`: the best answers,
        among those facts if there is an entity too. With neither: the newest.
        """
        if not (1 <= hops <= MAX_HOPS and 1 <= limit <= MAX_LIMIT):
            raise InvalidInput(f"Give hops from 1 to {MAX_HOPS}, and a limit from 1 to {MAX_LIMIT}.")
        self.check()
        when = in_utc(as_of or now)
        view = View.of(self._namespace, spaces, subject, when if as_of else when + _CLOCK_SKEW)
        scores: dict[str, float] = {}
        if query and query.strip():
            rows, scores = self._search(view, entity, query, hops, limit)
        elif entity is not None:
            rows = [row for row, _ in self._walk(view, {name_key(entity)}, hops, limit)]
        else:
            rows = self._store.newest(view, limit)
        return [aged(from_row(row), when, half_lives or {}, scores.get(row["key"])) for row in rows]

    def forget(self, spaces: Sequence[str], run_id: str) -> int:
        """Remove what a run asserted, and count it. What that had superseded holds again."""
        return self._store.delete(runs=[run_key(self._namespace, space, run_id) for space in spaces])

    def erase(self, spaces: Sequence[str], subject: str) -> int:
        """Remove all that was stored under a subject, and count it."""
        return self._store.delete(scopes=[scope_key(self._namespace, space, subject) for space in spaces])

    def reembed(self) -> int:
        """Embed every assertion with the configured model, and count them. If cut short, run it again."""
        self._embedder.embed(["ready?"])  # A model that does not load must not put the store out of use.
        self._store.set_model("two models, by a re-embedding that has not finished")
        count, after = 0, ""
        while rows := self._store.page(after, _BATCH):
            vectors = self._embedder.embed([from_row(row).sentence for row in rows])
            self._store.set_vectors([row["key"] for row in rows], vectors)
            count, after = count + len(rows), rows[-1]["key"]
        self._store.set_model(self._embedder.name)
        return count

    def check(self) -> None:
        """Raise Unavailable if the store is down, or holds another model's vectors."""
        require_model(self._store.model(), self._embedder.name)

    def close(self) -> None:
        self._store.close()

    def _add(self, arrivals: Sequence[tuple[int, FactWrite]]) -> None:
        for start in range(0, len(arrivals), _BATCH):
            batch = arrivals[start : start + _BATCH]
            vectors = self._embedder.embed([write.sentence for _, write in batch])
            rows = [to_row(self._namespace, write, arrival) for arrival, write in batch]
            self._store.add(rows, vectors, self._embedder.name)

    def _walk(self, view: View, names: Iterable[str], hops: int, limit: int) -> list[tuple[Row, int]]:
        """Rows outward from the names, each with the hop that reached it."""
        found: dict[str, tuple[Row, int]] = {}
        frontier, visited = set(names), set[str]()
        for hop in range(1, hops + 1):
            rows = self._store.about(view, sorted(frontier), limit)
            for row in rows:
                found.setdefault(row["key"], (row, hop))
            if hop == hops or len(found) >= limit or not rows:
                break
            visited |= frontier
            frontier = {name for row in rows for name in ends(from_row(row))} - visited
        return list(found.values())[:limit]

    def _search(
        self, view: View, entity: str | None, query: str, hops: int, limit: int
    ) -> tuple[list[Row], dict[str, float]]:
        vector = self._embedder.embed([query])[0]
        names = names_in(query) if entity is None else {name_key(entity)}
        candidates = max(limit, _CANDIDATES)
        walked = self._walk(view, names, hops, candidates)
        rows = {row["key"]: row for row, _ in walked}
        gains = {row["key"]: _NAMED / hop for row, hop in walked}
        # A walk that was cut short took the newest facts, and the best answer may be an older one.
        complete = entity is not None and len(walked) < candidates
        for row in [] if complete else self._store.nearest(view, vector, limit):
            named = not names.isdisjoint(ends(from_row(row)))
            if named or entity is None:
                rows[row["key"]] = row
                gains.setdefault(row["key"], _NAMED if named else 0.0)
        cosines = self._store.similarities(list(rows), vector)
        scores = {key: round(cosine + gains[key], 4) for key, cosine in cosines.items()}
        best = sorted(scores, key=lambda key: (scores[key], rows[key]["position"]), reverse=True)
        return [rows[key] for key in best[:limit]], scores


def open_facts(settings: Settings, embedder: "Embedder") -> Facts:
    """The server that the settings name, or else a SQLite file in the home folder. Nothing is opened yet."""
    return Facts(open_fact_store(settings), embedder, settings.namespace)


def open_fact_store(settings: Settings) -> Store:
    """The store that the scheme of PRAO_NEO4J_URL chooses, which may be a plug-in's."""
    open_store = store_opener("prao.fact_stores", settings.neo4j_url, server="neo4j", embedded="embedded")
    store: Store = open_store(settings)
    return store


def open_embedded(settings: Settings) -> Store:
    from prao.memory.facts.sqlite_store import SqliteStore

    return SqliteStore(settings.home / "facts" / f"{settings.namespace}.sqlite3")
