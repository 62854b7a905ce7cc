"""What 100,000 waiting runs cost, and how soon timers and urgent jobs are served.

Two installations, each with a Redis and a worker of its own, hold 100 and 100,000 waiting runs. They take
turns, round after round, and each ratio is the median over the rounds.
"""

import argparse
import signal
import statistics
import time
import uuid
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial

from bench_loop import agent
from bench_support import HERE, Bench, bench, cpu_seconds, until

from prao import Client
from prao.testing import Harness

NAME = "plain"


def _begin_waits(url: str, numbers: range) -> None:
    """Through the real loop, but with no broker, which is quicker."""
    with Harness(HERE / "bench_agents", redis_url=url, namespace=NAME) as harness:
        for number in numbers:
            harness.submit(
                "sleeper", "Following up.", data={"timeout": "5d"}, subject=f"{number}@example.com"
            )
            harness.work()


def fill(here: Bench, waits: int) -> float:
    """Returns Redis's bytes for each waiting run."""
    before = here.redis.info("memory")["used_memory"]
    with ProcessPoolExecutor(2) as pool:
        list(pool.map(partial(_begin_waits, here.server.url), [range(half, waits, 2) for half in (0, 1)]))
    assert here.redis.zcard(f"{NAME}:@:runs:status:waiting") == waits
    until(lambda: not here.redis.info("persistence")["aof_rewrite_in_progress"])
    return (here.redis.info("memory")["used_memory"] - before) / waits


def emit_time(client: Client) -> float:
    began = time.perf_counter()
    for _ in range(200):
        client.emit("replied", subject=str(uuid.uuid4()))
    return time.perf_counter() - began


def timer_lateness(client: Client) -> float:
    run = client.wait(client.submit("sleeper", data={"timeout": 1.1}, subject="timer").id)
    times = {entry.type: entry.at for entry in client.trace(run.id)}
    return (times["called"] - times["waiting"]).total_seconds() - 1.1


def in_turns(few: Callable[[], float], many: Callable[[], float], rounds: int) -> str:
    ratios = sorted(many() / few() for _ in range(rounds))
    return f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--waits", type=int, default=100_000)
    parser.add_argument("--backlog", type=int, default=10_000)
    options = parser.parse_args()

    with bench() as small, bench() as large, ExitStack() as stack:
        fill(small, 100)
        print(f"A waiting run takes {fill(large, options.waits):,.0f} bytes in Redis.")
        few, many = (agent(stack, here, NAME) for here in (small, large))
        for contender in (few, many):
            contender.drain(30)
        client = large.client(NAME)

        (worker,) = many.workers
        cpu = cpu_seconds(worker)
        time.sleep(20)
        print(f"An idle worker takes {(cpu_seconds(worker) - cpu) / 20:.1%} of a core.")
        beside = f"with {options.waits:,} waits, over that with 100"
        print(f"Throughput {beside}: {in_turns(lambda: few.drain(300)[0], lambda: many.drain(300)[0], 7)}")
        among_few, among_many = (partial(emit_time, each) for each in (small.client(NAME), client))
        print(f"The time to emit {beside}: {in_turns(among_few, among_many, 15)}")
        print(f"The latest of 10 timers is {max(timer_lateness(client) for _ in range(10)):.2f} s late.")

        many.signal(signal.SIGSTOP)
        many.submit(options.backlog)
        done = many.finished()
        many.signal(signal.SIGCONT)
        until(lambda: many.finished() > done + 20)
        urgent = client.wait(client.submit(NAME, data={"order": "urgent"}, urgency=1).id)
        took = (urgent.ended_at - urgent.created_at).total_seconds()
        print(f"Behind {options.backlog:,} other jobs, an urgent one has ended after {took:.2f} s.")


if __name__ == "__main__":
    main()
