"""Dense vectors. They are stored under the name of the model that made them, so two models never mix."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from zlib import crc32

from prao.base.errors import NewerFormat, Unavailable
from prao.memory.episodes.backend import WORDS, Backend, Point, Selection, fetch, scan
from prao.memory.episodes.points import batches
from prao.models.embeddings import Embedder

_REEMBED_BATCH = 128


class DenseVectors:
    def __init__(self, backend: Backend, embedder: Embedder) -> None:
        self._backend = backend
        self._embedder = embedder

    @cached_property
    def _size(self) -> int:
        return len(self.embed(["size"])[0])

    @cached_property
    def name(self) -> str:
        model = self._embedder.name
        return f"{re.sub(r'[^A-Za-z0-9-]', '_', model)[-60:]}-{self._size}d-{crc32(model.encode()):08x}"

    def embed(self, texts: Sequence[str]) -> list[list[float]]:
        return [row.tolist() for row in self._embedder.embed(texts)]

    def embedded(self, points: Sequence[Point]) -> list[Point]:
        """The points, each with the vector of its text."""
        rows = self.embed([point.payload["text"] for point in points])
        pairs = zip(points, rows, strict=True)
        return [replace(point, vectors={**point.vectors, self.name: row}) for point, row in pairs]

    def check_format(self) -> None:
        self._stored_models()

    def check(self) -> None:
        """Refuse a store that another model has written to. A new store takes this one."""
        stored = self._stored_models()
        if others := stored - {self.name}:
            models = ", ".join(sorted(name.rpartition("-")[0] for name in others))
            raise Unavailable(
                f'The episodes were embedded with {models}, and the model is now "{self._embedder.name}". '
                "Run `prao memory reembed`, or set PRAO_EMBEDDING_MODEL back."
            )
        if not stored:
            self._backend.add_vector_name(self.name, self._size)

    def reembed(self) -> int:
        # The old vectors go last. Until then `check` refuses, and a second try finds what is left to do.
        stored = self._stored_models()
        if self.name not in stored:
            self._backend.add_vector_name(self.name, self._size)
        done = 0
        unembedded = scan(self._backend, Selection(without_vector=self.name), ["size"])
        for batch in batches(unembedded, _REEMBED_BATCH):
            points = fetch(self._backend, Selection(), [point.id for point in batch], ["text"])
            rows = self.embed([point.payload["text"] for point in points])
            self._backend.set_vectors(self.name, {p.id: row for p, row in zip(points, rows, strict=True)})
            done += len(points)
        for name in stored - {self.name}:
            self._backend.drop_vector_name(name)
        return done

    def _stored_models(self) -> set[str]:
        names = self._backend.vector_names()
        if WORDS not in names:
            raise NewerFormat(
                "The episodes were stored by a later release of prao. Upgrade prao to read them."
            )
        return names - {WORDS}
