"""What the benchmarks of the loop share: a private Redis and its workers."""

import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import redis

from prao import Client
from prao.base.settings import Settings
from prao.runtime.embedded.redis_server import RedisServer

HERE = Path(__file__).resolve().parent
THREADS = 8


def until(condition: Callable[[], object], timeout: float = 900, every: float = 0.02) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {timeout}s.")
        time.sleep(every)


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def shared_start(request: str, following: str) -> float:
    """The share of a request that the next one starts with, which a provider can take from its cache."""
    return len(os.path.commonprefix([request, following])) / len(request)  # noqa: RUF071 - these are no paths


@dataclass
class Bench:
    folder: Path
    server: RedisServer
    redis: redis.Redis

    def client(self, namespace: str) -> Client:
        return Client(settings=Settings(redis_url=self.server.url, namespace=namespace))

    @contextmanager
    def process(
        self, name: str, *command: str, ready: str = " ready", **more_env: str
    ) -> Iterator[psutil.Process]:
        env = {name: value for name, value in os.environ.items() if not name.startswith("PRAO_")} | {
            "PRAO_REDIS_URL": self.server.url,
            "PRAO_NAMESPACE": name,
            "PRAO_HOME": str(self.folder / name),
            "PRAO_AGENTS": str(HERE / "bench_agents"),
        }
        env |= more_env
        log = self.folder / f"{name}-{uuid.uuid4().hex[:6]}.log"
        with log.open("wb") as output:
            child = subprocess.Popen(
                [sys.executable, *command], env=env, cwd=HERE, stdout=output, stderr=output
            )
        try:
            until(lambda: ready in log.read_text() or child.poll() is not None)
            if child.poll() is not None:
                raise RuntimeError(log.read_text())
            yield psutil.Process(child.pid)
        finally:
            child.kill()
            child.wait()

    def worker(
        self, namespace: str, *, holds_memory: bool = False, threads: int = THREADS, **env: str
    ) -> AbstractContextManager[psutil.Process]:
        start = f"run_worker(Settings.load(), concurrency={threads}, embedded={holds_memory})"
        imports = (
            "from prao.base.settings import Settings; from prao.runtime.celery.workers import run_worker"
        )
        return self.process(namespace, "-c", f"{imports}; {start}", **env)


@contextmanager
def bench() -> Iterator[Bench]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="prao-bench-")))
        server = stack.enter_context(RedisServer(folder / "redis"))
        yield Bench(folder, server, redis.Redis.from_url(server.url))
