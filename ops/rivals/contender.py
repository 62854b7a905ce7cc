"""One contender under measurement: its worker, its server, and the outside log of what it has done."""

import json
import os
import secrets
import time
import uuid
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import psutil
import redis
from bench_support import HERE, THREADS, cpu_seconds

from prao.runtime.embedded.child_processes import Tethered
from rivals.servers import ENVIRONMENT, Server, wait_for

STATE_BYTES = 2048
WRITES = ("charge", "notify")


@dataclass
class Drain:
    runs_a_second: float
    worker_seconds_a_run: float
    server_seconds_a_run: float


@dataclass
class Recovery:
    seconds: float
    repeated: dict[str, int]
    stopped: int


def new_job(model_seconds: float = 0, hangs_in: str = "") -> dict[str, Any]:
    return {
        "order": str(uuid.uuid4()),
        "state": secrets.token_urlsafe(STATE_BYTES)[:STATE_BYTES],  # random, so that no store compresses it
        "model_seconds": model_seconds,
        "hangs_in": hangs_in,
        "resumed": False,
    }


class Contender:
    def __init__(self, module: str, python: str, server: Server, folder: Path) -> None:
        self.server, self._folder, self._command = server, folder, [python, "-m", f"rivals.{module}"]
        folder.mkdir()
        (folder / "effects").touch()
        self._orders: defaultdict[str, Counter[str]] = defaultdict(Counter)
        os.mkfifo(folder / "jobs")

    def __enter__(self) -> Self:
        self._log = (self._folder / "effects").open()
        self._start()
        return self

    def __exit__(self, *error: object) -> None:
        self._stop()
        self._log.close()

    @property
    def process(self) -> psutil.Process:
        return psutil.Process(self._worker.pid)

    def drain(self, runs: int, model_seconds: float = 0) -> Drain:
        """From handing over the first job to the end of the last."""
        jobs, target = [new_job(model_seconds) for _ in range(runs)], self.count("finished") + runs
        worker, server, began = cpu_seconds(self.process), self.server.cpu_seconds(), time.perf_counter()
        self.send(jobs)
        wait_for(self._worker, lambda: self.count("finished") >= target, every=0.001 if runs == 1 else 0.02)
        return Drain(
            runs / (time.perf_counter() - began),
            (cpu_seconds(self.process) - worker) / runs,
            (self.server.cpu_seconds() - server) / runs,
        )

    def crash(self) -> Recovery:
        """SIGKILL with a write in flight on every thread, and a new worker at once."""
        jobs = [new_job(hangs_in=WRITES[number % 2]) for number in range(THREADS)]
        target = self._settled() + len(jobs)
        (self._folder / "hang").touch()
        self.send(jobs)
        wait_for(self._worker, lambda: all(job["order"] in self._logged(job["hangs_in"]) for job in jobs))
        began = time.perf_counter()
        self._stop()
        (self._folder / "hang").unlink()
        self._start()
        self.resume(jobs)
        wait_for(self._worker, lambda: self._settled() >= target)
        seconds = time.perf_counter() - began
        repeated = {write: self._logged(write).total() - len(self._logged(write)) for write in WRITES}
        return Recovery(seconds, repeated, self.count("stopped"))

    def count(self, effect: str) -> int:
        return len(self._logged(effect))

    def resume(self, jobs: list[dict[str, Any]]) -> None:
        """Most find their unfinished runs by themselves."""

    def send(self, jobs: list[dict[str, Any]]) -> None:
        self._jobs.writelines(f"{json.dumps(job)}\n" for job in jobs)
        self._jobs.flush()

    def _settled(self) -> int:
        return self.count("finished") + self.count("stopped")

    def _logged(self, effect: str) -> Counter[str]:
        """How often the log has it, for each order."""
        for line in self._log.readlines():
            kind, order = line.split()
            self._orders[kind][order] += 1
        return self._orders[effect]

    def _start(self) -> None:
        env = ENVIRONMENT | {
            "HOME": str(self._folder),
            "PYTHONPATH": str(HERE),
            "BENCH_FOLDER": str(self._folder),
            "BENCH_SERVER": self.server.address,
            "BENCH_THREADS": str(THREADS),
        }
        self._worker = Tethered(self._command, log=self._folder / "worker.log", cwd=self._folder, env=env)
        wait_for(self._worker, (self._folder / "ready").exists)
        (self._folder / "ready").unlink()
        self._jobs = (self._folder / "jobs").open("w")

    def _stop(self) -> None:
        self._worker.kill()
        with suppress(BrokenPipeError):
            self._jobs.close()


class ResumedByItsCaller(Contender):
    def resume(self, jobs: list[dict[str, Any]]) -> None:
        self.send([job | {"resumed": True} for job in jobs])


class Prao(Contender):
    """Its last step calls no tool, so its own records say how a run has ended."""

    def __enter__(self) -> Self:
        self._redis = redis.Redis.from_url(self.server.address)
        return super().__enter__()

    def count(self, effect: str) -> int:
        status = {"finished": "succeeded", "stopped": "escalated"}[effect]
        return self._redis.zcard(f"prao:@:runs:status:{status}")
