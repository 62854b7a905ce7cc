"""The loop beside bare Celery: 500 runs of two writes each, which is seven tasks a run.

One worker process each, with the same pool, Redis and task events. The contenders take turns, round
after round, and each ratio is the median over the rounds, so that a busy machine slows them all alike.
"""

import argparse
import signal
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import psutil
from bench_support import THREADS, Bench, bench, cpu_seconds, until

from prao.base.settings import Settings
from prao.client.broker import celery_app


@dataclass
class Contender:
    worker: psutil.Process
    submit: Callable[[], str]
    finished: Callable[[], int]
    wait: Callable[[str], object]
    settle: Callable[[], None] = lambda: None

    def drain(self, runs: int) -> tuple[float, float]:
        """Runs a second, and the worker's CPU seconds a run, for a backlog queued while it was paused."""
        target = self.finished() + runs
        self.worker.send_signal(signal.SIGSTOP)
        for _ in range(runs):
            self.submit()
        cpu, began = cpu_seconds(self.worker), time.perf_counter()
        self.worker.send_signal(signal.SIGCONT)
        until(lambda: self.finished() >= target)
        figures = runs / (time.perf_counter() - began), (cpu_seconds(self.worker) - cpu) / runs
        self.settle()
        return figures

    def latency(self) -> float:
        began = time.perf_counter()
        self.wait(self.submit())
        return time.perf_counter() - began


def bare(stack: ExitStack, here: Bench) -> Contender:
    start = (
        f"from bare_celery import app; print(' ready', flush=True); app.Worker(concurrency={THREADS}).start()"
    )
    worker = stack.enter_context(here.process("bare", "-c", start))
    app = celery_app(Settings(redis_url=here.server.url, namespace="bare"))

    def submit() -> str:
        return str(app.send_task("bare.step", (str(uuid.uuid4()), 1), ignore_result=True).id)

    def wait(_: str) -> None:
        here.redis.blpop(["bare:done"], 60)

    return Contender(
        worker, submit, lambda: here.redis.llen("bare:done"), wait, lambda: here.redis.delete("bare:done")
    )


def agent(stack: ExitStack, here: Bench, name: str) -> Contender:
    remembers = name == "remembering"
    worker = stack.enter_context(here.worker(name, holds_memory=remembers))
    client = here.client(name)

    def settle() -> None:
        if remembers:  # the next contender must not pay for this one's backlog
            until(lambda: not here.redis.keys(f"{name}:*outbox:episodes*"), every=0.5)

    return Contender(
        worker,
        lambda: client.submit(name, "Charge it.", data={"order": str(uuid.uuid4())}).id,
        lambda: here.redis.zcard(f"{name}:@:runs:status:succeeded"),
        client.wait,
        settle,
    )


def import_time() -> float:
    code = "import time; began = time.perf_counter(); import prao; print(time.perf_counter() - began)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "agents", nargs="*", default=["guarded", "remembering"], help="besides bare and plain"
    )
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()

    with bench() as here, ExitStack() as stack:
        field = {"bare": bare(stack, here)} | {
            name: agent(stack, here, name) for name in ("plain", *options.agents)
        }
        for contender in field.values():
            contender.drain(30)
        idle = [{name: field[name].latency() for name in ("bare", "plain")} for _ in range(50)]
        rounds = [
            {name: each.drain(options.runs) for name, each in field.items()} for _ in range(options.rounds)
        ]

        print(f"{'':12} {'runs/s':>7} {'CPU ms/run':>11} {'MB':>5}  throughput")
        for name, contender in field.items():
            speed, cpu = (statistics.median(each[name][figure] for each in rounds) for figure in (0, 1))
            base = "plain" if name in options.agents else "bare"
            ratios = sorted(each[name][0] / each[base][0] for each in rounds)
            compared = f"{statistics.median(ratios):.2f} of {base} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            megabytes = contender.worker.memory_info().rss / 1e6
            figures = f"{name:12} {speed:7.1f} {cpu * 1e3:11.1f} {megabytes:5.0f}"
            print(figures if name == base else f"{figures}  {compared}")
        theirs, ours = (statistics.median(each[name] for each in idle) * 1e3 for name in ("bare", "plain"))
        print(
            f"An idle run takes {ours:.1f} ms, and bare Celery's {theirs:.1f} ms: {ours / theirs:.2f} times."
        )
        print(f"`import prao` takes {import_time() * 1e3:.0f} ms.")


if __name__ == "__main__":
    main()
