"""A Redis and workers that belong to the demo alone, in a folder that goes with them."""

import json
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.client.client import Client
from prao.runtime.embedded.child_processes import Tethered
from prao.runtime.embedded.home import last_words
from prao.runtime.embedded.redis_server import RedisServer

LEASE = 3
_MODEL_SETTINGS = ("PRAO_MODEL", "PRAO_PRICES")
_SLOWEST_START = 90


@dataclass
class Stage:
    client: Client
    model: str | None
    folder: Path
    _env: dict[str, str]
    workers: list[Tethered] = field(default_factory=list)

    def payouts(self) -> list[dict[str, Any]]:
        """The shop's own record, which the refund tool writes and the engine never reads."""
        file = self.folder / "refunds.jsonl"
        return [json.loads(line) for line in file.read_bytes().splitlines()] if file.exists() else []

    def start_worker(self, fault: str = "") -> Tethered:
        """It sends itself SIGKILL on reaching the point `fault`."""
        command = [sys.executable, "-m", "prao", "worker", "--concurrency", "4"]
        log = self.folder / f"worker-{len(self.workers) + 1}.log"
        worker = Tethered(command, log=log, cwd=self.folder, env=self._env | {"PRAO_FAULT": fault})
        self.workers.append(worker)
        deadline = time.monotonic() + _SLOWEST_START
        while not any(each["name"].endswith(f":{worker.pid}") for each in self.client.workers()):
            if not worker.running or time.monotonic() > deadline:
                raise Unavailable(f"The demo's worker did not start. {last_words(log)}")
            time.sleep(0.05)
        return worker

    def kill_workers(self) -> None:
        for worker in self.workers:
            worker.kill()


@contextmanager
def private_stage(users: Settings) -> Iterator[Stage]:
    """Of the user's settings it takes only the model, so it cannot touch their installation."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="prao-demo-")))
        redis = stack.enter_context(RedisServer(folder / "redis"))
        private = Settings.model_construct(home=folder, redis_url=redis.url)
        env = {name: value for name, value in os.environ.items() if _is_passed_on(name)} | {
            "PRAO_HOME": str(folder),
            "PRAO_REDIS_URL": redis.url,
            "PRAO_AGENTS": str(Path(__file__).with_name("agents")),
            "PRAO_LEASE": str(LEASE),
        }
        stage = Stage(stack.enter_context(Client(settings=private)), users.model, folder, env)
        stack.callback(stage.kill_workers)
        yield stage


def _is_passed_on(name: str) -> bool:
    name = name.upper()
    return name.startswith(_MODEL_SETTINGS) or not name.startswith(("PRAO_", "CELERY_", "DJANGO_"))
