"""Runs of three writes each, on real workers, while things break. A log outside prao is the judge.

The seed fixes the order of the faults and which messages are dropped or doubled; the timing is the machine's.
Exits with 1 if a run is lost or stuck, a write is missing or repeated, or an episode is missing.
"""

import argparse
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
from bench_support import HERE, Bench, bench, until

from prao import Conflict

NAME, LEASE, WORKERS = "chaos", 2, 3
TOOLS = ("keyed", "checkable", "blind")
REMEMBERING = 10
"""One run in so many records episodes."""

_UNRELIABLE_WORKER = """
import random, sys
from prao.client.broker import Broker
from prao.base.settings import Settings
from prao.runtime.celery.workers import run_worker
dice, publish = random.Random(sys.argv[1]), Broker.publish
Broker.publish = lambda *args: [publish(*args) for _ in range(dice.choices([0, 1, 2], [1, 94, 5])[0])]
run_worker(Settings.load(), concurrency=8, embedded=sys.argv[2] == "0")
"""


class Chaos:
    """Worker 0 holds the memory stores. Every worker drops 1% of its messages and doubles 5%."""

    def __init__(self, here: Bench, stack: ExitStack, seed: int) -> None:
        self.here, self.stack, self.dice = here, stack, random.Random(seed)
        self.client, self.log = here.client(NAME), here.folder / "effects"
        self.log.mkdir()
        self.workers = [self.start(number) for number in range(WORKERS)]
        self.answered: Counter[str] = Counter()

    def start(self, number: int) -> psutil.Process:
        env = {
            "PRAO_AGENTS": str(HERE / "chaos_agents"),
            "PRAO_LEASE": str(LEASE),
            "CHAOS_LOG": str(self.log),
        }
        command = ("-c", _UNRELIABLE_WORKER, str(self.dice.random()), str(number))
        return self.stack.enter_context(self.here.process(NAME, *command, **env))

    def replace(self, number: int) -> None:
        self.workers[number].kill()
        self.workers[number].wait()
        self.workers[number] = self.start(number)

    def kill_a_worker(self) -> None:
        self.replace(self.dice.randrange(1, WORKERS))

    def take_the_stores_away(self) -> None:
        self.replace(0)

    def pause_a_worker(self) -> None:
        worker = self.dice.choice(self.workers)
        worker.send_signal(signal.SIGSTOP)
        time.sleep(LEASE * 1.5)
        worker.send_signal(signal.SIGCONT)

    def restart_redis(self) -> None:
        self.here.server.kill()
        self.here.server.start()

    def cut_connections(self) -> None:
        for kind in ("normal", "pubsub"):
            self.here.redis.client_kill_filter(_type=kind)

    def empty_the_broker(self) -> None:
        self.here.redis.delete(NAME, *self.here.redis.keys(f"{NAME}\x06\x16*"))

    def submit(self, job: int) -> None:
        agent = "writer" if job % REMEMBERING else "remembering-writer"
        self.client.submit(agent, data={"job": job}, key=str(job))

    def count(self, *statuses: str) -> int:
        return sum(self.here.redis.zcard(f"{NAME}:@:runs:status:{status}") for status in statuses)

    def keys_used(self, tool: str, job: int) -> list[str]:
        log = Path(self.log, f"{tool}-{job}")
        return log.read_text().split() if log.exists() else []

    def answer_the_inbox(self) -> None:
        """As a person would: by looking in the service."""
        for escalation in self.client.escalations():
            action = "retry"
            if escalation.call:
                made = self.keys_used(escalation.call.tool, escalation.call.args["job"])
                action = "happened" if made else "did_not_happen"
            with suppress(Conflict):
                self.client.resolve(escalation.id, action, by="chaos")
                self.answered[action] += 1

    def faults_found(self, runs: int) -> Iterator[str]:
        if (succeeded := self.count("succeeded")) != runs:
            yield f"{succeeded} of {runs} runs succeeded."
        for job in range(runs):
            for tool in TOOLS:
                keys = self.keys_used(tool, job)
                if (made := len(set(keys) if tool == "keyed" else keys)) != 1:
                    yield f"The {tool} write of job {job} was made {made} times."
        rates = self.client.memory("remembering-writer").rates("tool", outcome="worked")
        if (recorded := {rate.value: rate.count for rate in rates}) != dict.fromkeys(
            TOOLS, len(range(0, runs, REMEMBERING))
        ):
            yield f"The episodes recorded are {recorded}."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=10, help="each has every kind of fault once")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    with bench() as here, ExitStack() as stack:
        chaos = Chaos(here, stack, options.seed)
        kinds = [chaos.kill_a_worker, chaos.take_the_stores_away, chaos.pause_a_worker]
        kinds += [chaos.restart_redis, chaos.cut_connections, chaos.empty_the_broker]
        faults = [fault for _ in range(options.rounds) for fault in chaos.dice.sample(kinds, len(kinds))]
        share = -(-options.runs // len(faults))
        for number, fault in enumerate(faults):
            for job in range(number * share, min((number + 1) * share, options.runs)):
                chaos.submit(job)
            time.sleep(chaos.dice.uniform(0, 0.05))
            fault()
            until(lambda: chaos.count("queued") < share, timeout=120)

        # Only now does anyone answer: while a worker may still wake, "it did not happen" would be a guess.
        for number in range(WORKERS):
            chaos.replace(number)
        with suppress(TimeoutError):
            until(
                lambda: chaos.answer_the_inbox() or not chaos.count("queued", "running", "escalated"),
                120,
                0.2,
            )
        with suppress(TimeoutError):
            until(lambda: not chaos.client.fleet().outbox["episodes"].size, 300, 0.2)
        found = list(chaos.faults_found(options.runs))
        again = sum(len(chaos.keys_used("keyed", job)) > 1 for job in range(options.runs))

    print(f"{options.runs:,} runs under {len(faults)} faults, with seed {options.seed}.")
    print(f"{again} writes were called again under their key. A person answered {dict(chaos.answered)}.")
    print("\n".join(found[:50]) or "No run was lost or stuck, no write repeated, and no episode lost.")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
