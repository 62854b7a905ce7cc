"""A worker in hard places: far from Redis, behind a slow model, and beside one that dies or only seems to."""

import argparse
import os
import queue
import statistics
import sys
import threading
import time
from contextlib import ExitStack
from itertools import pairwise

import psutil
from bench_scale import succeeded
from bench_support import HERE, Bench, bench, until

sys.path.append(str(HERE.parent))
from tests.support.model_server import ModelServer, say
from tests.support.waiting import free_port

ROUND_TRIP = 0.05
MODEL_SECONDS, AT_ONCE = 10, 200
OUTAGE = 15


def using(model: ModelServer) -> dict[str, str]:
    return {"PRAO_MODEL": "openai:scripted", "PRAO_MODEL_URL": model.url}


def drain(here: Bench, namespace: str, agent: str, runs: int) -> float:
    """Runs a second."""

    def done() -> int:
        return here.redis.zcard(f"{namespace}:@:runs:status:succeeded")

    with here.client(namespace) as client:
        began, target = time.perf_counter(), done() + runs
        for number in range(runs):
            client.submit(agent, data={"order": str(number)})
        until(lambda: done() >= target)
        return runs / (time.perf_counter() - began)


def distance(rounds: int) -> None:
    with bench() as here, ExitStack() as stack:
        port, sizes = free_port(), (8, 32)
        stack.enter_context(
            here.process("proxy", "distant_proxy.py", *map(str, (port, here.server.port, ROUND_TRIP)))
        )
        far = here.server.url.replace(f":{here.server.port}/", f":{port}/")
        for threads in sizes:
            stack.enter_context(here.worker(f"far{threads}", threads=threads, PRAO_REDIS_URL=far))
            drain(here, f"far{threads}", "plain", 2 * threads)  # each thread connects
        measured = [[7 * drain(here, f"far{n}", "plain", 8 * n) for n in sizes] for _ in range(rounds)]
    few, many = map(statistics.median, zip(*measured, strict=True))
    print(
        f"With {ROUND_TRIP * 1e3:.0f} ms to Redis: {few:.0f} steps a second with 8 threads and {many:.0f} "
        f"with 32, which is {statistics.median(each[1] / each[0] for each in measured):.1f} times."
    )


def slow_model(rounds: int, *, in_step: bool = False) -> None:
    """A round is the time that 200 more runs of a backlog take to end. The first 200 fill the threads."""
    with bench() as here, ModelServer() as model, here.client("planned") as client:
        model.answer_with(lambda _: say("Done."))
        with here.worker("planned", threads=AT_ONCE, **using(model)) as worker:
            client.wait(client.submit("planned").id)  # it loads the provider's library
            model.answer_with(lambda _: time.sleep(MODEL_SECONDS) or say("Done."))
            for number in range((rounds + 2) * AT_ONCE):
                client.submit("planned")
                if number < AT_ONCE and not in_step:
                    time.sleep(MODEL_SECONDS / AT_ONCE)
            marks = []
            for wave in range(1, rounds + 2):
                # In the middle of a wave, where one late run moves the mark least.
                until(lambda wave=wave: succeeded(here, "planned") >= (wave - 0.5) * AT_ONCE)
                marks.append(time.perf_counter())
            megabytes = worker.memory_info().rss / 1e6
    shares = sorted(MODEL_SECONDS / (later - earlier) for earlier, later in pairwise(marks))
    print(
        f"With a model that takes {MODEL_SECONDS} s, and {AT_ONCE} runs "
        f"{'in step' if in_step else 'spread out'}: "
        f"{statistics.median(shares):.2f} of the ideal rate ({shares[0]:.2f} to {shares[-1]:.2f}), "
        f"in {megabytes:.0f} MB."
    )


def slow_model_in_step(rounds: int) -> None:
    """All begin together, so all of their replies come together."""
    slow_model(rounds, in_step=True)


def takeover(rounds: int) -> None:
    """From SIGKILL, in the middle of a model's call, until another worker makes that call."""
    asked: queue.Queue[tuple[float, threading.Event]] = queue.Queue()

    def hold(_: object) -> object:
        asked.put((time.perf_counter(), answer := threading.Event()))
        answer.wait()
        return say("Done.")

    seconds = []
    with bench() as here, ModelServer() as model, ExitStack() as stack, here.client("planned") as client:
        model.answer_with(hold)
        victim = stack.enter_context(here.worker("planned", threads=1, **using(model)))
        for _ in range(rounds):
            run = client.submit("planned")
            _, abandoned = asked.get()
            heir = stack.enter_context(here.worker("planned", threads=1, **using(model)))
            warm_up = client.submit("planned")  # only the heir is free, and it loads the provider's library
            asked.get()[1].set()
            client.wait(warm_up.id)
            killed = time.perf_counter()
            victim.kill()
            again, answer = asked.get()
            abandoned.set()
            answer.set()
            client.wait(run.id)
            seconds.append(again - killed)
            victim = heir
    print(f"Takeover after SIGKILL: {statistics.median(seconds):.1f} s, and {max(seconds):.1f} s at most.")


def false_takeovers(rounds: int) -> None:
    """No worker dies, so any step that is taken over is one too many."""
    with bench() as here, ModelServer() as model, ExitStack() as stack, here.client("planned") as client:
        seconds = 2
        model.answer_with(lambda _: time.sleep(seconds) or say("Done."))
        for _ in range(2):
            stack.enter_context(here.worker("planned", threads=16, **using(model)))

        def taken_over(ids: list[str]) -> str:
            until(lambda: all(client.get(id).status == "succeeded" for id in ids), every=1)
            count = sum(entry.type == "recovered" for id in ids for entry in client.trace(id))
            return f"{count} steps were taken over in {len(ids)} runs."

        with ExitStack() as load:
            for _ in range(5 * (os.cpu_count() or 1)):
                load.enter_context(
                    here.process("load", "-c", "print(' ready', flush=True)\nwhile True: pass")
                )
            ids = [client.submit("planned").id for _ in range(100 * rounds)]
            print(f"Loaded to five times the cores: {taken_over(ids)}")

        seconds = 2 * OUTAGE
        server = psutil.Process(here.redis.info()["process_id"])
        for name, stop, start in (
            ("frozen", server.suspend, server.resume),
            ("restarted", here.server.stop, here.server.start),
        ):
            before, done = len(model.requests), succeeded(here, "planned")
            ids = [client.submit("planned").id for _ in range(24)]
            until(lambda before=before: len(model.requests) >= before + 24)
            stop()
            time.sleep(OUTAGE)
            start()
            until(lambda done=done: succeeded(here, "planned") >= done + 24)
            print(f"With Redis {name} for {OUTAGE} s: {taken_over(ids)}")


def main() -> None:
    parts = {
        each.__name__: each for each in (distance, slow_model, slow_model_in_step, takeover, false_takeovers)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=", ".join(parts))
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](options.rounds)


if __name__ == "__main__":
    main()
