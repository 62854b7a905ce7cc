"""How long a search takes, how long it holds Redis, and whether a long inbox slows its pages."""

import argparse
import random
import statistics
import time
import uuid
from collections.abc import Callable
from typing import Any

from bench_support import Bench, bench

from prao.base.settings import Settings
from prao.client.serving import ServingClient
from prao.run.jobs import job_for
from prao.run.signals import Signal
from prao.testing import Harness

AGENT = """
name: desk
memory: false
playbook: {steps: [{tool: ask_human, args: {question: "What about ${signal.subject}?"}}]}
"""
WORDS = [uuid.UUID(int=random.Random(n).getrandbits(128)).hex[: 3 + n % 6] for n in range(5_000)]


def desk(here: Bench, namespace: str) -> Harness:
    folder = here.folder / "desk"
    folder.mkdir(exist_ok=True)
    (folder / "agent.yaml").write_text(AGENT)
    return Harness(folder, redis_url=here.server.url, namespace=namespace)


def fill(h: Harness, count: int) -> None:
    """Each has a subject of its own and 60 words."""
    definition, chance = h._store.registry.current("desk"), random.Random(1)
    for number in range(count):
        signal = Signal(text=" ".join(chance.choices(WORDS, k=60)), subject=f"Customer-{number}@example.com")
        h._store.intake.submit(job_for(definition, signal, None))


def timed(call: Callable[[], Any], times: int = 5) -> float:
    def once() -> float:
        began = time.perf_counter()
        call()
        return time.perf_counter() - began

    return statistics.median(once() for _ in range(times))


def cpu_seconds(here: Bench) -> float:
    """Of Redis and this process together. They take turns, so on an idle machine this is the time."""
    used = here.redis.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"] + time.process_time()


def searches(here: Bench, count: int) -> None:
    with desk(here, "runs") as h:
        fill(h, count)
        oldest = next(h.runs(subject="Customer-0@example.com"))
        here.redis.config_set("slowlog-log-slower-than", 200)
        here.redis.config_set("slowlog-max-len", 100_000)

        def report(name: str, times: int = 5, **filters: Any) -> None:
            here.redis.slowlog_reset()
            before = cpu_seconds(here)
            took = timed(lambda: list(h.runs(**filters)), times)
            cpu = (cpu_seconds(here) - before) / times
            held = sorted(entry["duration"] / 1_000 for entry in here.redis.slowlog_get(100_000))
            print(
                f"{count:,} runs, {name}: {took:.2f} s, {cpu:.2f} s of CPU. Held Redis for "
                f"{statistics.median(held):.1f} ms at the median, {held[-1]:.1f} ms at most."
            )

        report("part of a subject", search="CUSTOMER-0@")
        report("an id's start", search=oldest.id[:8])
        report("three words", search=" ".join(oldest.signal.text.split()[:3]))
        report("a word, an agent and a status", search="nowhere", agent="desk", status="queued")
        with here.redis.pipeline(transaction=False) as pipeline:
            for key in here.redis.zrange("runs:@:runs", 0, -1):
                pipeline.hdel(key, "search")
            pipeline.execute()
        report("the first search of runs that release 0.1 stored", 1, search="CUSTOMER-0@")


def inbox_pages(here: Bench) -> None:
    times: dict[str, list[float]] = {}
    for count in (100, 3_000):
        with desk(here, f"inbox{count}") as h:
            fill(h, count)
            h.work()
        with ServingClient(settings=Settings(redis_url=here.server.url, namespace=f"inbox{count}")) as client:
            _, late = client.escalations_page(None, count - 50)
            for name, cursor, filters in [
                ("the first page", None, {}),
                ("the last page", late, {}),
                ("a page of one reason", None, {"reason": "question"}),
                ("a page of a search", None, {"search": "example.com"}),
            ]:

                def page(cursor: str | None = cursor, filters: Any = filters) -> None:
                    assert len(client.escalations_page(cursor, 50, **filters)[0]) == 50
                    client.count_escalations(**filters)

                page()
                before = cpu_seconds(here)
                timed(page, 100)
                times.setdefault(name, []).append((cpu_seconds(here) - before) / 100)
    for name, (few, many) in times.items():
        print(f"{name}, with its count: {few * 1e3:.1f} ms of CPU with 100, {many * 1e3:.1f} with 3,000.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    with bench() as here:
        here.redis.config_set("appendonly", "no")  # only to fill it sooner
        inbox_pages(here)
        searches(here, parser.parse_args().runs)
