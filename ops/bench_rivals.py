"""prao beside bare Celery, LangGraph, DBOS and Temporal, as a Markdown table.

The job is seven durable steps, two of them writes, with 2 KB of state. Each contender has one process, which
both accepts and runs jobs, and a server of its own. They take turns, round after round, and each figure is a
median. How each is set up, and how it resumes, heads its file in rivals/.
"""

import argparse
import hashlib
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

from bench_support import HERE, THREADS
from platformdirs import user_cache_path
from rivals import servers
from rivals.contender import Contender, Drain, Prao, ResumedByItsCaller

STEPS = 7
MODEL_SECONDS = 0.2


class Entry(NamedTuple):
    title: str
    package: str
    server: Callable[[bool], AbstractContextManager[servers.Server]]
    kind: type[Contender] = Contender


FIELD = {
    "prao": Entry("prao", "prao", servers.redis, Prao),
    "celery": Entry("bare Celery", "celery", servers.redis),
    "langgraph": Entry("LangGraph", "langgraph", servers.postgres, ResumedByItsCaller),
    "dbos": Entry("DBOS", "dbos", servers.postgres),
    "temporal": Entry("Temporal", "temporalio", servers.temporal),
}


def python_for(entry: Entry) -> str:
    """The rivals' libraries live in an environment of their own, in the user's cache."""
    if entry.package in ("prao", "celery"):
        return sys.executable
    requirements = HERE / "rivals/requirements.txt"
    digest = hashlib.sha256(requirements.read_bytes() + sys.version.encode()).hexdigest()[:12]
    folder = user_cache_path("prao") / f"rivals-{digest}"
    python, uv = str(folder / "bin/python"), [sys.executable, "-m", "uv", "--quiet"]
    if not (folder / "installed").exists():
        progress(f"Installing the rivals into {folder}")
        subprocess.run([*uv, "venv", "--clear", "--python", sys.executable, folder], check=True)
        # Compiled now, so that no rival's restart is timed with its compilation.
        install = ["pip", "install", "--compile-bytecode", "--python", python, "-r", requirements]
        subprocess.run([*uv, *install], check=True)
        (folder / "installed").touch()
    return python


def version_of(entry: Entry) -> str:
    code = f"from importlib.metadata import version; print(version({entry.package!r}))"
    return subprocess.check_output([python_for(entry), "-c", code], text=True).strip()


def progress(message: str) -> None:
    print(f"{message}...", file=sys.stderr, flush=True)


def measure(field: dict[str, Contender], runs: int, rounds: int) -> dict[str, dict[str, str]]:
    """A column of the table for each contender."""

    def in_turns(what: str, times: int, size: int, model_seconds: float = 0) -> dict[str, list[Drain]]:
        progress(what)
        turns = [
            {name: each.drain(size, model_seconds) for name, each in field.items()} for _ in range(times)
        ]
        return {name: [turn[name] for turn in turns] for name in field}

    in_turns("Warming up", 1, 2 * THREADS)
    idle = in_turns("One run at a time", 10 * rounds, 1)
    instant = in_turns("With an instant model", rounds, runs)
    slow = in_turns("With a slow model", 1, runs, MODEL_SECONDS)

    columns = {}
    for name, contender in field.items():
        speeds = sorted(drain.runs_a_second for drain in instant[name])
        worker = median(drain.worker_seconds_a_run for drain in instant[name])
        server = median(drain.server_seconds_a_run for drain in instant[name])
        columns[name] = {
            "Version": version_of(FIELD[name]),
            "Server": contender.server.version,
            "Runs a second, instant model": f"{median(speeds):.1f}",
            "Slowest and fastest round": f"{speeds[0]:.1f} to {speeds[-1]:.1f}",
            "Runs a second, 200 ms model": f"{slow[name][0].runs_a_second:.1f}",
            "Idle latency, ms": f"{median(1e3 / drain.runs_a_second for drain in idle[name]):.1f}",
            "Worker's CPU a step, ms": f"{worker / STEPS * 1e3:.2f}",
            "Server's CPU a step, ms": f"{server / STEPS * 1e3:.2f}",
            "Worker's memory, MB": f"{contender.process.memory_info().rss / 1e6:.0f}",
            "Server's memory, MB": f"{contender.server.megabytes():.0f}",
        }
        progress(f"Killing {name}")
        recovery = contender.crash()
        columns[name] |= {
            "After SIGKILL: seconds to recover": f"{recovery.seconds:.1f}",
            f"Keyless writes repeated, of {THREADS // 2}": str(recovery.repeated["notify"]),
            f"Keyed writes sent again, of {THREADS // 2}": str(recovery.repeated["charge"]),
            f"Runs stopped, not finished, of {THREADS}": str(recovery.stopped),
        }
    return columns


def report(columns: dict[str, dict[str, str]], options: argparse.Namespace) -> None:
    rows = [["", *(FIELD[name].title for name in columns)], ["---", *("---:" for _ in columns)]]
    rows += [[label, *(each[label] for each in columns.values())] for label in next(iter(columns.values()))]
    print(*(f"| {' | '.join(row)} |" for row in rows), sep="\n")
    method = (
        f"Cores: {os.cpu_count()}. Threads a worker: {THREADS}. Runs a round: {options.runs}. Rounds: "
        f"{options.rounds}, and one with the slow model. {'Every' if options.fsync else 'No'} commit waits "
        "for the disk. The model is a sleep before each of the two writes, so with it the threads allow at "
        f"most {THREADS / (2 * MODEL_SECONDS):.0f} runs a second. The worker's CPU includes accepting the "
        "job. Recovery lasts from the kill until each run has finished or stopped, and includes a new "
        "worker's start."
    )
    print(f"\n{textwrap.fill(method, 120)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("contenders", nargs="*", default=list(FIELD), help=f"some of: {', '.join(FIELD)}")
    parser.add_argument("--runs", type=int, default=96, help="in each round")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--fsync", action="store_true", help="have every commit wait for the disk")
    options = parser.parse_args()
    if unknown := set(options.contenders) - set(FIELD):
        parser.error(f"There is no {', '.join(sorted(unknown))}. Choose from {', '.join(FIELD)}.")
    if min(options.runs, options.rounds) < 1:
        parser.error("--runs and --rounds must be at least 1.")

    with TemporaryDirectory(prefix="prao-bench-rivals-") as folder, ExitStack() as stack:
        field = {}
        for name in dict.fromkeys(options.contenders):
            progress(f"Starting {name}")
            entry = FIELD[name]
            server = stack.enter_context(entry.server(options.fsync))
            contender = entry.kind(f"with_{name}", python_for(entry), server, Path(folder, name))
            field[name] = stack.enter_context(contender)
        report(measure(field, options.runs, options.rounds), options)


if __name__ == "__main__":
    main()
