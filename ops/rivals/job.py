"""The job that every contender runs, and how a worker is handed it. It needs only the standard library."""

import json
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypedDict

FOLDER = Path(os.environ["BENCH_FOLDER"])
SERVER = os.environ["BENCH_SERVER"]
THREADS = int(os.environ["BENCH_THREADS"])
PATIENCE = 10
"""Seconds before a silent worker's step goes to another, where that is a setting: prao's default lease."""

STEPS = ("perceive", "plan", "charge", "check_charge", "notify", "check_notify", "finish")
"""`charge` stands for a write with an idempotency key, and `notify` for one with none."""

_LOG = os.open(FOLDER / "effects", os.O_WRONLY | os.O_APPEND)


class Job(TypedDict):
    order: str
    state: str
    model_seconds: float
    hangs_in: str
    resumed: bool


def perform(step: str, job: Job) -> Job:
    if step in ("charge", "notify"):
        if job["model_seconds"]:
            time.sleep(job["model_seconds"])
        record(step, job)
        while job["hangs_in"] == step and (FOLDER / "hang").exists():  # it has landed, and no reply comes
            time.sleep(0.05)
    elif step == "finish":
        record("finished", job)
    return job


def record(effect: str, job: Job) -> None:
    """One system call, so a line is whole and outlives a SIGKILL."""
    os.write(_LOG, f"{effect} {job['order']}\n".encode())


def accept(submit: Callable[[Job], object]) -> None:
    """Hands each job to `submit`, until the benchmark closes the pipe."""
    (FOLDER / "ready").touch()
    with (FOLDER / "jobs").open() as pipe:
        for line in pipe:
            submit(json.loads(line))


def accept_in_background(submit: Callable[[Job], object]) -> None:
    threading.Thread(target=accept, args=(submit,), daemon=True).start()
