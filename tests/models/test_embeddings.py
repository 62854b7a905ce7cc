import os
import subprocess
import sys

import numpy as np
import pytest

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.models.embeddings import Embedder
from tests.support.episodes import real_embedder, serving_embeddings
from tests.support.waiting import free_port


@pytest.fixture
def endpoint():
    with serving_embeddings() as endpoint:
        yield endpoint


def test_the_local_model_gives_unit_rows_that_follow_meaning():
    rows = real_embedder().embed(
        ["a sick dog", "the puppy is ill", "quarterly tax", "", "\ud800", "a " * 10**6]
    )
    assert np.allclose(np.linalg.norm(rows, axis=1), 1)
    assert rows[0] @ rows[1] > rows[0] @ rows[2] + 0.3


def test_a_vector_does_not_depend_on_the_rest_of_its_batch():
    alone = real_embedder().embed(["hello there"])
    other = Embedder(Settings(embedding_model=real_embedder().name, embedding_url=None))
    assert np.allclose(other.embed(["hello there", "a much longer text " * 20])[0], alone[0])


def test_the_model_loads_on_first_use_and_needs_no_network_once_cached():
    real_embedder()
    script = """
import sys
from prao.models.embeddings import DEFAULT_MODEL, Embedder, Settings
embedder = Embedder(Settings(embedding_model=DEFAULT_MODEL, embedding_url=None))
assert not {"numpy", "fastembed"} & sys.modules.keys()
assert embedder.embed(["hello"]).shape == (1, 384)
"""
    nowhere = {"HF_ENDPOINT": f"http://127.0.0.1:{free_port()}"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | nowhere, check=True)


def test_an_unknown_model_is_unavailable():
    with pytest.raises(Unavailable, match="PRAO_EMBEDDING_MODEL"):
        Embedder(Settings(embedding_model="no-such-model", embedding_url=None)).embed(["a"])


def test_no_text_is_embedded_twice_and_batches_are_bounded(endpoint):
    embedder, texts = endpoint.embedder(), [f"text {n}" for n in range(100)]
    rows = embedder.embed(texts + texts)
    assert (embedder.embed(texts[::-1]) == rows[:100][::-1]).all()
    assert [text for request in endpoint.requests for text in request["input"]] == texts
    assert max(len(request["input"]) for request in endpoint.requests) <= 32


def test_an_endpoint_gets_the_key_and_may_answer_in_any_order(endpoint, monkeypatch):
    monkeypatch.setenv("PRAO_EMBEDDING_API_KEY", "secret")
    in_order = endpoint.embedder().embed(["one", "two words"])
    endpoint.alter = lambda rows: rows[::-1]
    assert (endpoint.embedder().embed(["one", "two words"]) == in_order).all()
    assert (endpoint.requests[0]["path"], endpoint.requests[0]["key"]) == ("/v1/embeddings", "Bearer secret")


@pytest.mark.parametrize("rows", [None, [], [{}], [{"embedding": [0, 0]}], [{"embedding": [float("nan")]}]])
def test_a_bad_reply_is_unavailable_and_is_not_remembered(endpoint, rows):
    embedder = endpoint.embedder()
    endpoint.alter = lambda _: rows
    with pytest.raises(Unavailable, match="words-16"):
        embedder.embed(["a"])
    endpoint.alter = lambda rows: rows
    assert embedder.embed(["a"]).shape == (1, 16)


def test_an_endpoint_that_is_down_is_unavailable():
    with pytest.raises(Unavailable, match="PRAO_EMBEDDING_URL"):
        Embedder(Settings(embedding_url=f"http://127.0.0.1:{free_port()}")).embed(["a"])
