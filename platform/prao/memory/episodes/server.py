"""The distributed back end: a Qdrant server, through qdrant-client."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self
from urllib.parse import urlsplit

from qdrant_client import QdrantClient, models
from qdrant_client.http.exceptions import UnexpectedResponse

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.memory.episodes.backend import (
    KEYWORD_KEYS,
    NUMBER_KEYS,
    WORDS,
    Nearest,
    Point,
    Search,
    Selection,
    Vector,
    leeway,
)

_PATIENCE = 5
_LOWEST_VERSION = (1, 19)
"""The first to count a word's rarity among some of the points only."""
_INDEXES: dict[str, models.PayloadSchemaType | models.KeywordIndexParams] = {
    **dict.fromkeys(KEYWORD_KEYS, models.PayloadSchemaType.KEYWORD),
    **dict.fromkeys(NUMBER_KEYS, models.PayloadSchemaType.FLOAT),
    "space": models.KeywordIndexParams(type=models.KeywordIndexType.KEYWORD, is_tenant=True),
}


class ServerBackend:
    def __init__(self, client: QdrantClient, collection: str) -> None:
        self._qdrant = client
        self._collection = collection
        self._prepared = False

    @classmethod
    def connect(cls, settings: Settings, collection: str) -> Self:
        try:
            client = QdrantClient(
                settings.qdrant_url,
                # For an address that names none. The client would use 6333 for https too.
                port=443 if urlsplit(settings.qdrant_url or "").scheme == "https" else 6333,
                api_key=settings.qdrant_api_key,
                timeout=_PATIENCE,
                check_compatibility=False,
            )
        except ValueError:
            raise Unavailable("PRAO_QDRANT_URL is not an address such as http://qdrant:6333.") from None
        return cls(client, collection)

    def vector_names(self) -> set[str]:
        with self._client() as client:
            params = client.get_collection(self._collection).config.params
        return {*(params.vectors if isinstance(params.vectors, dict) else ()), *(params.sparse_vectors or ())}

    def add_vector_name(self, name: str, size: int) -> None:
        half = models.VectorStorageDatatype.FLOAT16
        dense = models.DenseVectorConfig(size=size, distance=models.Distance.DOT, datatype=half)
        with self._client() as client:
            client.create_vector_name(self._collection, name, models.DenseVectorNameConfig(dense=dense))

    def drop_vector_name(self, name: str) -> None:
        with self._client() as client:
            client.delete_vector_name(self._collection, name)

    def put(self, points: Sequence[Point]) -> None:
        rows = [
            models.PointStruct(
                id=point.id,
                vector={name: _vector(v) for name, v in point.vectors.items()},
                payload=point.payload,
            )
            for point in points
        ]
        with self._client() as client:
            client.upsert(self._collection, rows, wait=True)

    def set_vectors(self, name: str, vectors: Mapping[str, list[float]]) -> None:
        rows = [models.PointVectors(id=point_id, vector={name: v}) for point_id, v in vectors.items()]
        with self._client() as client:
            client.update_vectors(self._collection, rows, wait=True)

    def delete(self, selection: Selection) -> None:
        with self._client() as client:
            client.delete(self._collection, _filter(selection), wait=True)

    def count(self, selection: Selection) -> int:
        with self._client() as client:
            return client.count(self._collection, _filter(selection)).count

    def search(self, searches: Sequence[Search]) -> list[list[Point]]:
        with self._client() as client:
            replies = client.query_batch_points(self._collection, [_request(search) for search in searches])
        return [[Point(str(hit.id), hit.payload or {}, score=hit.score) for hit in r.points] for r in replies]

    def page(
        self, selection: Selection, keys: Sequence[str], limit: int, start: Any = None
    ) -> tuple[list[Point], Any]:
        with self._client() as client:
            rows, following = client.scroll(
                self._collection, _filter(selection), limit, offset=start, with_payload=list(keys) or False
            )
        return [Point(str(row.id), row.payload or {}) for row in rows], following

    def reclaim(self) -> None:
        """The server does so by itself."""

    def close(self) -> None:
        self._qdrant.close()

    @contextmanager
    def _client(self) -> Iterator[QdrantClient]:
        try:
            if not self._prepared:
                self._prepare()
                self._prepared = True
            yield self._qdrant
        except Unavailable:
            raise
        except Exception as error:  # The client passes on errors from httpx, json and pydantic as they are.
            self._prepared = False
            raise Unavailable(
                f"Qdrant failed: {error}. Check the server, PRAO_QDRANT_URL and PRAO_QDRANT_API_KEY."
            ) from error

    def _prepare(self) -> None:
        client, name = self._qdrant, self._collection
        version = client.info().version
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < _LOWEST_VERSION:
            lowest = ".".join(map(str, _LOWEST_VERSION))
            raise Unavailable(
                f"The Qdrant server is {version}, and prao needs {lowest} or later. Upgrade it."
            )
        if not client.collection_exists(name):
            words = models.SparseVectorParams(modifier=models.Modifier.IDF)
            try:
                client.create_collection(name, vectors_config={}, sparse_vectors_config={WORDS: words})
            except UnexpectedResponse:
                if not client.collection_exists(name):  # Else another worker made it first.
                    raise
        for key in _INDEXES.keys() - client.get_collection(name).payload_schema.keys():
            client.create_payload_index(name, key, _INDEXES[key])


def _vector(vector: Vector) -> list[float] | models.SparseVector:
    if isinstance(vector, dict):
        return models.SparseVector(indices=list(vector), values=list(vector.values()))
    return vector


def _range(least: float | None, most: float | None) -> models.Range:
    return models.Range(
        gte=None if least is None else least - leeway(least),
        lte=None if most is None else most + leeway(most),
    )


def _filter(selection: Selection) -> models.Filter:
    must: list[models.Condition] = [
        *(models.FieldCondition(key=key, match=models.MatchAny(any=list(v))) for key, v in selection.one_of),
        *(models.FieldCondition(key=key, range=_range(a, b)) for key, a, b in selection.ranges),
    ]
    if selection.ids is not None:
        must.append(models.HasIdCondition(has_id=list(selection.ids)))
    must_not: list[models.Condition] = []
    if selection.without_vector:
        must_not.append(models.HasVectorCondition(has_vector=selection.without_vector))
    must_not += map(_filter, selection.unless)
    return models.Filter(must=must, must_not=must_not or None)


def _request(search: Search) -> models.QueryRequest:
    by, keys = search.by, list(search.keys) or False
    among = None if search.among == Selection() else _filter(search.among)
    request = models.QueryRequest(filter=among, limit=search.limit, with_payload=keys)
    if isinstance(by, Nearest):
        request.query, request.using = models.NearestQuery(nearest=_vector(by.vector)), by.using
        if by.corpus:
            request.params = models.SearchParams(idf=models.IdfCorpusParams(corpus=_filter(by.corpus)))
    else:
        direction = models.Direction.DESC if by.descending else models.Direction.ASC
        order = models.OrderBy(key=by.key, direction=direction, start_from=by.start)
        request.query = models.OrderByQuery(order_by=order)
    return request
