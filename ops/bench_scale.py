"""How far prao scales: with more workers, with a long backlog, and on one Redis."""

import argparse
import signal
import sys
import time
from contextlib import ExitStack

from bench_loop import STEPS, agent
from bench_support import HERE, Bench, bench, until

sys.path.append(str(HERE.parent))
from tests.support.model_server import ModelServer, say

RETENTION = 30


def succeeded(here: Bench, name: str) -> int:
    """Those that have expired since are counted too."""
    return int(float(here.redis.hget(f"{name}:totals", f"{name} succeeded") or 0))


def workers() -> None:
    """Each has four threads, and the model takes a second."""
    with bench() as here, ModelServer() as model, ExitStack() as stack:
        model.answer_with(lambda _: time.sleep(1) or say("Done."))
        env = {"PRAO_MODEL": "openai:scripted", "PRAO_MODEL_URL": model.url}
        client, fleet, speeds = here.client("planned"), [], {}

        def drain(runs: int) -> float:
            began, target = time.perf_counter(), succeeded(here, "planned") + runs
            for _ in range(runs):
                client.submit("planned")
            until(lambda: succeeded(here, "planned") >= target)
            return runs / (time.perf_counter() - began)

        for size in (1, 2, 4, 8):
            while len(fleet) < size:
                fleet.append(stack.enter_context(here.worker("planned", threads=4, **env)))
            drain(8 * size)  # each worker loads the provider's library
            speeds[size] = drain(40 * size)
            print(
                f"{size} workers: {speeds[size]:.1f} runs/s, {speeds[size] / speeds[1] / size:.2f} of linear."
            )


def backlog(sizes: list[int]) -> None:
    with bench() as here, here.worker("empty", PRAO_RETENTION=str(RETENTION)) as worker:
        client, empty, speeds = here.client("empty"), here.redis.info("memory")["used_memory"], []
        for size in sizes:
            worker.send_signal(signal.SIGSTOP)
            here.redis.config_resetstat()
            target = succeeded(here, "empty") + size
            for _ in range(size):
                client.submit("empty")
            began = time.perf_counter()
            worker.send_signal(signal.SIGCONT)
            until(lambda target=target: succeeded(here, "empty") >= target, timeout=3_600, every=0.1)
            speeds.append(size / (time.perf_counter() - began))
            pushes = here.redis.info("commandstats")["cmdstat_lpush"]["calls"] / size
            print(
                f"{size:,} jobs: {speeds[-1]:.0f} a second, {speeds[-1] / speeds[0]:.2f} of the first. "
                f"{pushes:.2f} broker messages a job. The worker has {worker.memory_info().rss / 1e6:.0f} MB."
            )
        until(lambda: here.redis.dbsize() < 50, every=1)
        time.sleep(5)  # Redis shrinks its tables in the background
        left = here.redis.info("memory")["used_memory"] - empty
        print(f"Once retention has passed, Redis keeps {left / sum(sizes):.0f} bytes a run.")


def one_redis(runs: int = 2_000) -> None:
    """With the append-only file on, and with the broker and its task events on the same Redis."""
    with bench() as here, ExitStack() as stack:
        plain = agent(stack, here, "plain")
        before = here.redis.info()
        plain.drain(runs)
        until(lambda: not here.redis.info()["aof_rewrite_in_progress"])
        after = here.redis.info()

    def per_step(*names: str) -> float:
        return sum(after[name] - before[name] for name in names) / runs / STEPS

    print(
        f"A step costs Redis {per_step('used_cpu_sys', 'used_cpu_user') * 1e6:.0f} µs of CPU, "
        f"{per_step('total_net_input_bytes', 'total_net_output_bytes'):,.0f} bytes of traffic and "
        f"{per_step('total_reads_processed'):.1f} round trips. "
        f"An ended run holds {per_step('used_memory') * STEPS:,.0f} bytes."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["workers", "backlog", "redis"])
    parser.add_argument("--jobs", type=int, default=100_000)
    options = parser.parse_args()
    parts = {
        "workers": workers,
        "backlog": lambda: backlog([options.jobs // 10, options.jobs]),
        "redis": one_redis,
    }
    for part in options.parts:
        parts[part]()


if __name__ == "__main__":
    main()
