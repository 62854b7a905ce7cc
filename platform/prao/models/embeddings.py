"""Turns text into vectors, with a local ONNX model or an OpenAI-compatible endpoint."""

from __future__ import annotations

import os
import time
from collections import OrderedDict
from collections.abc import Callable, Sequence
from threading import Lock
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.base.values import encodable

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Vectors = NDArray[np.float32]

Model = Callable[[list[str]], list[Any]]

DEFAULT_MODEL = "all-MiniLM-L6-v2"
_DEFAULT_SOURCE = "Xenova/all-MiniLM-L6-v2"
_LONGEST_TEXT = 1_200  # Characters: about the 256 tokens that the default model was trained on.
_BATCH = 32
_REMEMBERED = 4_096
_PAUSE_AFTER_FAILED_LOAD = 60

_loading = Lock()


class Embedder:
    """Loads its model on first use. Safe to share between threads."""

    def __init__(self, settings: Settings) -> None:
        self.name = settings.embedding_model
        self._url, self._key = settings.embedding_url, (settings.embedding_api_key or "").strip()
        self._model: Model | None = None
        self._failed_load = (0.0, "")
        self._recent: OrderedDict[str, Vectors] = OrderedDict()
        self._lock = Lock()

    def embed(self, texts: Sequence[str]) -> Vectors:
        """One row of length 1 for each text, made from its first 1,200 characters. Raises Unavailable."""
        import numpy as np

        # Endpoints refuse an empty input, and tokenizers half a surrogate pair.
        heads = [encodable(text[:_LONGEST_TEXT]).strip() or "." for text in texts]
        with self._lock:
            vectors = {head: self._recent[head] for head in heads if head in self._recent}
        unseen = [head for head in dict.fromkeys(heads) if head not in vectors]
        for start in range(0, len(unseen), _BATCH):
            batch = unseen[start : start + _BATCH]
            vectors.update(zip(batch, self._unit_rows(batch), strict=True))
        self._remember(vectors)
        return np.stack([vectors[head] for head in heads]) if heads else np.empty((0, 0), np.float32)

    def _unit_rows(self, texts: list[str]) -> list[Vectors]:
        import numpy as np

        model = self._model or self._load()
        try:
            rows = np.array(model(texts), dtype=np.float32)
            lengths = np.linalg.norm(rows, axis=1)
            if len(rows) != len(texts) or not (np.isfinite(lengths) & (lengths > 0)).all():
                raise ValueError("it did not give one usable vector for each text")
        except Exception as error:
            raise Unavailable(
                f'The embedding model "{self.name}" failed: {error}. '
                "Check PRAO_EMBEDDING_MODEL and PRAO_EMBEDDING_URL."
            ) from error
        return [row / length for row, length in zip(rows, lengths, strict=True)]

    def _remember(self, vectors: dict[str, Vectors]) -> None:
        with self._lock:
            for text, vector in vectors.items():
                self._recent[text] = vector
                self._recent.move_to_end(text)
            while len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)

    def _load(self) -> Model:
        with _loading:
            if self._model:
                return self._model
            # A failed download is slow, so the callers that follow are told at once.
            retry_at, reason = self._failed_load
            if time.monotonic() < retry_at:
                raise Unavailable(reason)
            try:
                url = self._url
                self._model = _endpoint(url, self._key, self.name) if url else _local_model(self.name)
            except Exception as error:
                advice = (
                    "Install fastembed, which prao leaves out from Python 3.15 on"
                    if isinstance(error, ModuleNotFoundError)
                    else "Its first use needs the network. Check PRAO_EMBEDDING_MODEL"
                )
                reason = (
                    f'The embedding model "{self.name}" could not be loaded: {str(error).rstrip(".")}. '
                    f"{advice}, or set PRAO_EMBEDDING_URL."
                )
                self._failed_load = (time.monotonic() + _PAUSE_AFTER_FAILED_LOAD, reason)
                raise Unavailable(reason) from error
            return self._model


def _local_model(name: str) -> Model:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if name == DEFAULT_MODEL:
        name = _DEFAULT_SOURCE
        if all(known["model"] != name for known in TextEmbedding.list_supported_models()):
            source, file = ModelSource(hf=name), "onnx/model_quantized.onnx"
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, source, dim=384, model_file=file)
    folder = os.environ.get("FASTEMBED_CACHE_PATH") or str(user_cache_path("prao") / "models")
    model = TextEmbedding(name, cache_dir=folder, threads=1, cuda=False)
    one_at_a_time = Lock()

    def embed(texts: list[str]) -> list[Any]:
        # A quantized model scales by the whole batch, so a text's vector would depend on its company.
        # Singly is nearly as fast on one thread, and the lock keeps working memory to that of one text.
        with one_at_a_time:
            return list(model.embed(texts, batch_size=1))

    return embed


def _endpoint(url: str, key: str, name: str) -> Model:
    import httpx2

    headers = {"Authorization": f"Bearer {key}"} if key else {}
    client = httpx2.Client(headers=headers, timeout=httpx2.Timeout(30, connect=3))
    address = url.rstrip("/").removesuffix("/embeddings") + "/embeddings"

    def embed(texts: list[str]) -> list[Any]:
        reply = client.post(address, json={"model": name, "input": texts})
        if not reply.is_success:
            # Neither the address nor the body is quoted: either may hold a key.
            raise ValueError(f"its endpoint answered {reply.status_code} {reply.reason_phrase}")
        return [row["embedding"] for row in sorted(reply.json()["data"], key=lambda row: row.get("index", 0))]

    return embed
