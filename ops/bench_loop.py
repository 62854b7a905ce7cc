"""The loop beside bare Celery: runs of two writes each, which is seven tasks a run.

Each contender has the same workers, threads, Redis and task events, and this process is the client. They
take turns, round after round, and each ratio is the median over the rounds, so that a busy machine slows
them all alike.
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
from typing import NamedTuple

import psutil
from bench_support import HERE, THREADS, Bench, bench, cpu_seconds, until

from prao.base.settings import Settings
from prao.client.broker import celery_app

STEPS = 7


class SetUp(NamedTuple):
    workers: int = 1
    threads: int = THREADS


class Figures(NamedTuple):
    speed: float
    """Runs a second."""
    worker_cpu: float
    """Seconds a step, as is the next."""
    redis_cpu: float


@dataclass
class Contender:
    here: Bench
    workers: list[psutil.Process]
    submit: Callable[[int], str]
    """Submits so many jobs, and gives the id of the last."""
    finished: Callable[[], int]
    wait: Callable[[str], object]
    settle: Callable[[], None] = lambda: None

    def drain(self, runs: int) -> Figures:
        """Work off a backlog that was queued while the workers stood still."""
        target = self.finished() + runs
        self.signal(signal.SIGSTOP)
        self.submit(runs)
        before, began = self.cpu(), time.perf_counter()
        self.signal(signal.SIGCONT)
        until(lambda: self.finished() >= target)
        speed = runs / (time.perf_counter() - began)
        used = [(now - then) / runs / STEPS for now, then in zip(self.cpu(), before, strict=True)]
        self.settle()
        return Figures(speed, *used)

    def latency(self) -> float:
        began = time.perf_counter()
        self.wait(self.submit(1))
        return time.perf_counter() - began

    def signal(self, number: int) -> None:
        for worker in self.workers:
            worker.send_signal(number)

    def cpu(self) -> tuple[float, float]:
        server = self.here.redis.info("cpu")
        return sum(map(cpu_seconds, self.workers)), server["used_cpu_sys"] + server["used_cpu_user"]


def bare(stack: ExitStack, here: Bench, setup: SetUp) -> Contender:
    def start(number: int) -> psutil.Process:
        worker = f"app.Worker(concurrency={setup.threads}, hostname='bare{number}@here')"
        code = f"from bare_celery import app; print(' ready', flush=True); {worker}.start()"
        return stack.enter_context(here.process("bare", "-c", code))

    app = celery_app(Settings(redis_url=here.server.url, namespace="bare"))
    return Contender(
        here,
        [start(number) for number in range(setup.workers)],
        lambda runs: [
            app.send_task("bare.step", (str(uuid.uuid4()), 1), ignore_result=True).id for _ in range(runs)
        ][-1],
        lambda: here.redis.llen("bare:done"),
        lambda _: here.redis.blpop(["bare:done"], 60),
        lambda: here.redis.delete("bare:done"),
    )


def agent(stack: ExitStack, here: Bench, name: str, setup: SetUp | None = None) -> Contender:
    """`brokered` is the agent `plain`, on workers that send every step through the broker."""
    setup, remembers, client = setup or SetUp(), name == "remembering", here.client(name)
    called, env = ("plain", {"PRAO_TIME_SLICE": "0"}) if name == "brokered" else (name, {})

    def settle() -> None:
        if remembers:  # the next contender must not pay for this one's backlog
            until(lambda: not here.redis.keys(f"{name}:*outbox:episodes*"), every=0.5)

    return Contender(
        here,
        [
            stack.enter_context(
                here.worker(name, holds_memory=remembers and not number, threads=setup.threads, **env)
            )
            for number in range(setup.workers)
        ],
        lambda runs: [
            client.submit(called, "Charge it.", data={"order": str(uuid.uuid4())}).id for _ in range(runs)
        ][-1],
        lambda: here.redis.zcard(f"{name}:@:runs:status:succeeded"),
        client.wait,
        settle,
    )


def earlier(stack: ExitStack, here: Bench, commit: str, setup: SetUp) -> Contender:
    """The agent `plain` on the code of another commit, whose own client has to submit the jobs."""
    source = here.folder / commit
    source.mkdir()
    archive = subprocess.check_output(["git", "archive", commit], cwd=HERE.parent)
    subprocess.run(["tar", "-xC", source], input=archive, check=True)
    env = {"PYTHONPATH": str(source / "platform"), "PRAO_AGENTS": str(source / "ops/bench_agents")}

    def submit(runs: int) -> str:
        job = "client.submit('plain', 'Charge it.', data={'order': str(uuid.uuid4())})"
        code = f"import prao, uuid; client = prao.Client(); [{job} for _ in range({runs})]; print(' ready')"
        with here.process("earlier", "-c", code, **env):
            return ""

    def start(number: int) -> psutil.Process:
        worker = f"-m celery -A prao.worker worker -l info -c {setup.threads} -n earlier{number}@here"
        return stack.enter_context(here.process("earlier", *worker.split(), **env))

    workers = [start(number) for number in range(setup.workers)]
    return Contender(here, workers, submit, lambda: here.redis.zcard("earlier:@:runs:status:succeeded"), str)


def import_time() -> float:
    code = "import time; began = time.perf_counter(); import prao; print(time.perf_counter() - began)"
    return float(subprocess.check_output([sys.executable, "-c", code]))


def measure(setup: SetUp, options: argparse.Namespace) -> None:
    with bench() as here, ExitStack() as stack:
        field = {"bare": bare(stack, here, setup)}
        field |= {name: agent(stack, here, name, setup) for name in ("plain", *options.agents)}
        if options.against:
            field[options.against] = earlier(stack, here, options.against, setup)
        for contender in field.values():
            contender.drain(30 * setup.workers)
        idle = [{name: field[name].latency() for name in ("bare", "plain")} for _ in range(100)]
        rounds = [
            {name: each.drain(options.runs) for name, each in field.items()} for _ in range(options.rounds)
        ]

        print(f"{setup.workers} of {setup.threads} threads")
        print(f"{'':12} {'runs/s':>7} {'worker µs':>10} {'Redis µs':>9} {'MB':>5}  throughput")
        for name, contender in field.items():
            speed, own, server = map(statistics.median, zip(*(each[name] for each in rounds), strict=True))
            base = "plain" if name in options.agents else "bare"
            ratios = sorted(each[name].speed / each[base].speed for each in rounds)
            compared = f"{statistics.median(ratios):.2f} of {base} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
            megabytes = max(worker.memory_info().rss for worker in contender.workers) / 1e6
            figures = f"{name:12} {speed:7.1f} {own * 1e6:10.0f} {server * 1e6:9.0f} {megabytes:5.0f}"
            print(figures if name == base else f"{figures}  {compared}")
        theirs, ours = (statistics.median(each[name] for each in idle) * 1e3 for name in ("bare", "plain"))
        print(f"An idle run takes {ours:.1f} ms, and bare Celery's {theirs:.1f}: {ours / theirs:.2f} times.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "agents", nargs="*", default=["brokered", "guarded", "remembering"], help="besides bare and plain"
    )
    parser.add_argument("--runs", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--setups", nargs="+", default=["1x8", "2x32"], help="workers x threads")
    parser.add_argument("--against", metavar="COMMIT", help="also measure the code of this commit")
    options = parser.parse_args()
    for setup in options.setups:
        measure(SetUp(*map(int, setup.split("x"))), options)
    print(f"`import prao` takes {import_time() * 1e3:.0f} ms.")


if __name__ == "__main__":
    main()
