"""A model-planned run of 1,000 calls beside one of 100: is the request bounded, and the cost linear?

    python ops/bench_transcript.py

A worker in its own process asks a scripted model over HTTP. Each reply is one call: it reads a page of 2 KB
or, every twentieth time, makes a ruling. It exits with 1 if a request passed the ceiling or lost a ruling.
"""

import argparse
import json
import sys
from dataclasses import dataclass, field

import psutil
from bench_support import Bench, bench, cpu_seconds, shared_start
from relay_model import CHAT, Json, Said, serving, tokens

from prao.agent.config import DEFAULT_CONTEXT

RULING_EVERY = 20


def ruling(number: int) -> str:
    return f"Parcels of class {number} go by rail."


@dataclass
class Reader:
    """The model's part in one run, and what it saw of the requests."""

    calls: int
    made: int = 0
    largest: int = 0
    compactions: int = 0
    shares: list[float] = field(default_factory=list)
    last: str = ""

    def answer(self, request: Json) -> Said:
        parts = [request["tools"], request["messages"]]
        text = json.dumps(parts, ensure_ascii=False)
        self.largest = max(self.largest, tokens(parts))
        if len(text) < len(self.last):
            self.compactions += 1
        elif self.last:
            self.shares.append(shared_start(self.last, text))
        self.last = text
        if self.made == self.calls:
            return "I have read it all."
        self.made += 1
        number, rest = divmod(self.made, RULING_EVERY)
        if rest:
            return [{"read_page": {"number": self.made}}]
        return [{"decide": {"key": f"class {number}", "ruling": ruling(number)}}]

    def holds(self, number: int) -> bool:
        return ruling(number) in self.last

    @property
    def lost(self) -> list[int]:
        return [number for number in range(1, self.calls // RULING_EVERY + 1) if not self.holds(number)]


def counters(b: Bench, worker: psutil.Process) -> dict[str, float]:
    info = b.redis.info()
    return {
        "Redis, KB sent and received": (info["total_net_input_bytes"] + info["total_net_output_bytes"]) / 1e3,
        "Worker's CPU, ms": cpu_seconds(worker) * 1e3,
        "Redis's CPU, ms": (info["used_cpu_sys"] + info["used_cpu_user"]) * 1e3,
    }


def stored(b: Bench) -> int:
    return sum(b.redis.memory_usage(key, samples=0) or 0 for key in b.redis.scan_iter())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--calls", type=int, default=1_000, help="of the long run; the short one makes a tenth"
    )
    calls = parser.parse_args().calls
    readers: list[Reader] = []
    costs: list[dict[str, float]] = []
    with (
        serving({CHAT: lambda request, _: readers[-1].answer(request)}) as url,
        bench() as b,
        b.worker("transcript", PRAO_MODEL="openai:reader", PRAO_MODEL_URL=url) as worker,
        b.client("transcript") as client,
    ):
        for count in (3, calls // 10, calls):  # the first only loads the worker's libraries
            readers.append(Reader(count))
            held, before = stored(b), counters(b, worker)
            run = client.wait(
                client.submit("reader", "Read the archive.", subject=f"run {len(readers)}").id, "1h"
            )
            if run.status != "succeeded":
                sys.exit(f"The run of {count} calls is {run.status} after {readers[-1].made}: {run.failure}")
            used = {name: value - before[name] for name, value in counters(b, worker).items()}
            costs.append({"Redis, KB stored": (stored(b) - held) / 1e3} | used)

    short, long = readers[1:]
    ceiling = DEFAULT_CONTEXT
    rows = {
        "Calls": lambda each: each.calls,
        f"Largest request, of {ceiling:,} tokens": lambda each: f"{each.largest:,}",
        "Compactions": lambda each: each.compactions,
        "Least share that starts the next": lambda each: f"{min(each.shares):.1%}",
        "Rulings made": lambda each: each.calls // RULING_EVERY,
        "Rulings not in the last request": lambda each: len(each.lost),
        "The 40th is in it": lambda each: each.holds(40) if each.calls >= 40 * RULING_EVERY else "",
    }
    for name, figure in rows.items():
        print(f"{name:<36}{figure(short)!s:>12}{figure(long)!s:>12}")
    for name, small in costs[1].items():
        print(f"{name:<36}{small:>12,.0f}{costs[2][name]:>12,.0f}{costs[2][name] / small:>8.1f} times")
    return int(any(each.largest > ceiling or each.lost for each in readers))


if __name__ == "__main__":
    sys.exit(main())
