"""Recall time, and the worker's memory, at 10,000 and at 100,000 episodes in the space that is searched.

    python ops/bench_recall_scale.py [--sizes 10000 100000]

Each size has a real worker that holds the embedded store, and is asked through `Client().memory().recall`,
so the times include the broker's round trip. The workers are asked in turn, so that a busy machine slows both
alike. Every query is new and describes one episode; the share that comes first is printed too.

Embedding 100,000 texts would take seven minutes, so the stores are filled beforehand with reused embeddings:
the real model embeds each sentence without its order number, and a little noise makes every vector distinct.
Words are indexed in full.
"""

import argparse
import random
import re
import sys
import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime, timedelta
from statistics import median

import numpy as np
from bench_support import bench

from prao.base.settings import Settings
from prao.memory.episodes import open_episodes
from prao.memory.records.episodes import EpisodeWrite
from prao.memory.records.scope import MemoryScope
from prao.models.embeddings import Embedder

MOST_MILLISECONDS, MOST_GROWTH, MOST_MEGABYTES = 150, 3, 600
AGENT = "remembering"
QUERIES = 60
ACTIONS = ["Refunded", "Shipped", "Cancelled", "Escalated", "Replaced", "Invoiced", "Delayed", "Inspected"]
GOODS = ["a kettle", "two tyres", "a laptop", "garden chairs", "a violin", "running shoes", "coffee beans"]
REASONS = [
    "the parcel arrived damaged",
    "the customer asked twice by phone",
    "the card was charged again",
    "the warehouse had run out",
    "customs held it for a week",
    "the address was wrong and the courier gave up after a second attempt",
]


class ReusingEmbedder(Embedder):
    noise = np.random.default_rng(0)

    def embed(self, texts):
        rows = super().embed([re.sub(r"\d+", "", text) for text in texts])
        rows += self.noise.normal(scale=0.005, size=rows.shape)
        return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def history(size):
    chance, start = random.Random(size), datetime.now(UTC) - timedelta(minutes=size)
    for n in range(size):
        action, goods, reason = (chance.choice(options) for options in (ACTIONS, GOODS, REASONS))
        yield {
            "id": str(n),
            "text": f"{action} order {100_000 + n} for {goods} because {reason}.",
            "at": start + timedelta(minutes=n),
            "outcome": chance.choice(["solved", "reopened"]),
            "fields": {"goods": goods, "region": n % 12},
        }


def ask(memory, episode, filtered):
    """How many milliseconds a recall of this episode took, and whether it came first."""
    query = f"What happened to order {100_000 + int(episode['id'])} for {episode['fields']['goods']}?"
    started = time.perf_counter()
    found = memory.recall(query, where={"outcome": episode["outcome"]} if filtered else None)
    return (time.perf_counter() - started) * 1_000, found[0].id == episode["id"]


def fill(home, namespace, episodes):
    settings = Settings(home=home, namespace=namespace, qdrant_url=None)
    space = MemoryScope(tenant=None, agent=AGENT, share=[]).space
    with closing(open_episodes(settings, ReusingEmbedder(settings))) as store:
        store.add([EpisodeWrite(space=space, **episode) for episode in episodes])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sizes", type=int, nargs=2, default=[10_000, 100_000])
    small, large = sizes = parser.parse_args().sizes
    workers, memories, wanted, met = {}, {}, {}, True
    with bench() as here, ExitStack() as stack:
        for size in sizes:
            name, episodes = f"holding-{size}", list(history(size))
            fill(here.folder / name, name, episodes)
            workers[size] = stack.enter_context(here.worker(name, holds_memory=True))
            memories[size] = here.client(name).memory(AGENT)
            wanted[size] = random.Random(0).sample(episodes, 2 * QUERIES)
        for filtered in (False, True):
            results = {size: [] for size in sizes}
            for _ in range(QUERIES):
                for size in sizes:
                    results[size].append(ask(memories[size], wanted[size].pop(), filtered))
            took = {size: median(milliseconds for milliseconds, _ in results[size]) for size in sizes}
            print("with `where`:" if filtered else "with no filter:")
            for size in sizes:
                first = sum(came_first for _, came_first in results[size]) / QUERIES
                print(f"  {size:>7,} episodes: median {took[size]:.1f} ms, {first:.0%} first")
            print(f"  growth: {took[large] / took[small]:.2f} times")
            met &= took[large] < min(MOST_MILLISECONDS, MOST_GROWTH * took[small])
        for size, worker in workers.items():
            used = worker.memory_info()
            mapped = getattr(used, "shared", 0)  # Only Linux tells.
            print(
                f"worker with {size:,}: {used.rss / 1e6:.0f} MB, of which {mapped / 1e6:.0f} are mapped files"
            )
            met &= used.rss / 1e6 < MOST_MEGABYTES
    print(
        f"under {MOST_MILLISECONDS} ms, {MOST_GROWTH} times and {MOST_MEGABYTES} MB: {'yes' if met else 'NO'}"
    )
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
