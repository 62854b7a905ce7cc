"""Facts in Neo4j: (:PraoEntity)-[:FACT]->(:PraoEntity), with a node for each name in each scope."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any

from neo4j import Driver, GraphDatabase, Session, Transaction
from neo4j.exceptions import AuthError, ClientError, DriverError, Neo4jError, TransientError

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.memory.facts.rows import Row, View
from prao.memory.facts.store import FORMAT, Vectors, require_format, require_model, statement

_PATIENCE = 3
_LONGEST_TURN = 60
_OVERSAMPLING, _CANDIDATES = 10, 300
_MANY = 2_000
"""Fewer rows are all compared, since the index is approximate and can miss a fact that is unlike the rest."""
_RETRIES = 4


class Neo4jStore:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._laid_out = False

    def model(self) -> str | None:
        with self._session() as session:
            return self._checked_model(session, "model")

    def set_model(self, model: str) -> None:
        with self._transaction() as (transaction, _):
            self._run(transaction, "set_model", model=model)

    def add(self, rows: Sequence[Row], vectors: Vectors, model: str) -> None:
        # Reversed, so that of two rows with one key the first is kept.
        unique = {row["key"]: (row, vector) for row, vector in zip(rows[::-1], vectors[::-1], strict=True)}
        facts = [{"row": row, "vector": vector.tolist()} for row, vector in unique.values()]
        with self._transaction() as (transaction, stored):
            require_model(stored, model)
            if stored is None:
                self._run(transaction, "set_model", model=model)
            self._run(transaction, "add", facts=facts)

    def about(self, view: View, names: Sequence[str], limit: int) -> list[Row]:
        return self._rows("about", entities=view.entities(names), horizon=view.horizon, limit=limit)

    def newest(self, view: View, limit: int) -> list[Row]:
        return self._rows("newest", scopes=view.scopes, horizon=view.horizon, limit=limit)

    def nearest(self, view: View, vector: Vectors, limit: int) -> list[Row]:
        asked = {"scopes": view.scopes, "horizon": view.horizon, "vector": vector.tolist(), "limit": limit}
        with self._session() as session:
            counting = {"scopes": view.scopes, "most": _MANY}
            [in_view] = _despite_races(session, statement("count_in_view.cypher"), counting)
        rows: list[Row] = []
        if in_view["count"] == _MANY:
            rows = self._rows("nearest_indexed", candidates=max(limit * _OVERSAMPLING, _CANDIDATES), **asked)
        # The index cannot filter, so what this reader may not see can crowd out what it may.
        return rows if len(rows) == limit else self._rows("nearest_exact", **asked)

    def similarities(self, keys: Sequence[str], vector: Vectors) -> dict[str, float]:
        with self._session() as session:
            asked = {"keys": list(keys), "vector": vector.tolist()}
            found = _despite_races(session, statement("similarities.cypher"), asked)
        return {record["key"]: record["cosine"] for record in found}

    def page(self, after: str, limit: int) -> list[Row]:
        return self._rows("page", after=after, limit=limit)

    def set_vectors(self, keys: Sequence[str], vectors: Vectors) -> None:
        facts = [{"key": key, "vector": vector.tolist()} for key, vector in zip(keys, vectors, strict=True)]
        with self._transaction() as (transaction, _):
            self._run(transaction, "set_vectors", facts=facts)

    def delete(self, *, runs: Sequence[str] = (), scopes: Sequence[str] = ()) -> int:
        total = 0
        while True:  # In parts, each small enough for the server's heap.
            with self._transaction() as (transaction, _):
                [deleted] = self._run(transaction, "delete", runs=list(runs), scopes=list(scopes))
            if not deleted["count"]:
                return total
            total += deleted["count"]

    def close(self) -> None:
        if driver := vars(self).pop("_driver", None):
            driver.close()

    def _rows(self, name: str, **parameters: Any) -> list[Row]:
        parameters["namespace"] = self._settings.namespace
        with self._session() as session:
            rows = [
                found["row"] for found in _despite_races(session, statement(f"{name}.cypher"), parameters)
            ]
        return [row for row in rows if "key" in row]  # One deleted during the read comes back empty.

    def _run(self, runner: Session | Transaction, name: str, **parameters: Any) -> list[dict[str, Any]]:
        parameters["namespace"] = self._settings.namespace
        return runner.run(statement(f"{name}.cypher"), parameters).data()

    def _checked_model(self, runner: Session | Transaction, name: str) -> str | None:
        [store] = self._run(runner, name, format=FORMAT)
        require_format(store["format"] or FORMAT)
        model: str | None = store["model"]
        return model

    @contextmanager
    def _transaction(self) -> Iterator[tuple[Transaction, str | None]]:
        """A namespace's writers take turns: none deadlocks, or deletes a node that another is linking."""
        with self._session() as session, session.begin_transaction(timeout=_LONGEST_TURN) as transaction:
            yield transaction, self._checked_model(transaction, "lock")

    @contextmanager
    def _session(self) -> Iterator[Session]:
        try:
            with self._driver.session() as session:
                if not self._laid_out:
                    self._lay_out(session)
                yield session
        except AuthError as error:
            raise Unavailable(
                "Neo4j refused the login. Check PRAO_NEO4J_USER and PRAO_NEO4J_PASSWORD."
            ) from error
        except (DriverError, Neo4jError, OSError) as error:
            raise Unavailable(
                f"Neo4j is unavailable: {error}. Check that it runs at PRAO_NEO4J_URL."
            ) from error

    def _lay_out(self, session: Session) -> None:
        self._checked_model(session, "model")
        for step in statement("schema.cypher").split(";"):
            _despite_races(session, step, {})
        self._laid_out = True

    @cached_property
    def _driver(self) -> Driver:
        settings = self._settings
        try:
            return GraphDatabase.driver(
                settings.neo4j_url or "",
                auth=(settings.neo4j_user, settings.neo4j_password) if settings.neo4j_password else None,
                connection_timeout=_PATIENCE,
                connection_acquisition_timeout=_PATIENCE,
                liveness_check_timeout=0,  # Or the first call after a restart meets a dead connection.
                notifications_min_severity="OFF",
                telemetry_disabled=True,
            )
        except (DriverError, ValueError):
            # The driver's message would quote the URL, with any password in it.
            raise Unavailable(
                "PRAO_NEO4J_URL is not valid. Write bolt://HOST:7687 or neo4j+s://HOST, with no password."
            ) from None


def _despite_races(session: Session, query: str, parameters: dict[str, Any]) -> list[dict[str, Any]]:
    """Neo4j fails a read that meets a deletion, and one of two workers that create an index together."""
    for _ in range(_RETRIES):
        with suppress(TransientError, ClientError):
            return session.run(query, parameters).data()
    return session.run(query, parameters).data()
