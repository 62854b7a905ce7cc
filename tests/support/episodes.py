"""Episodes to write, the real embedding model, and a scripted `/embeddings` endpoint."""

import json
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from zlib import crc32

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.memory.records.episodes import EpisodeWrite
from prao.models.embeddings import DEFAULT_MODEL, Embedder
from tests.support.needs import missing

NOW = datetime(2025, 6, 1, tzinfo=UTC)


def write(id, text="something happened", *, days_ago=0, **given):
    return EpisodeWrite(id=id, text=text, **{"space": "shop", "at": NOW - timedelta(days=days_ago), **given})


@cache
def real_embedder():
    embedder = Embedder(Settings(embedding_model=DEFAULT_MODEL, embedding_url=None))
    try:
        embedder.embed(["ready"])
    except Unavailable as error:
        missing(str(error))
    return embedder


class Endpoint(ThreadingHTTPServer):
    """Counts words into as many dimensions as the model's name ends in: `words-16` has 16."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests = []
        self.alter = lambda rows: rows
        """Given the rows of a reply, returns those to send, or None for a 503."""

    def embedder(self, model="words-16"):
        return Embedder(Settings(embedding_model=model, embedding_url=self.url))


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append({**asked, "path": self.path, "key": self.headers["Authorization"]})
        size = int(asked["model"].rpartition("-")[2])
        rows = [{"index": n, "embedding": _counts(text, size)} for n, text in enumerate(asked["input"])]
        rows = self.server.alter(rows)
        self.send_response(503 if rows is None else 200)
        self.end_headers()
        self.wfile.write(json.dumps({"data": rows}).encode())

    def log_message(self, *_):
        pass


def _counts(text, size):
    slots = [crc32(word.encode()) % size for word in text.split()]
    return [slots.count(slot) for slot in range(size)]


@contextmanager
def serving_embeddings():
    with Endpoint() as endpoint:
        Thread(target=endpoint.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield endpoint
        finally:
            endpoint.shutdown()
