"""Whether reads slow down as the archive grows, and what the archive costs a worker, up or down."""

import argparse
import random
import socket
import statistics
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from datetime import timedelta
from itertools import islice
from typing import Any

from bench_search import WORDS
from bench_support import HERE, Bench, bench, cpu_seconds, until
from sqlalchemy import insert

from prao.base.settings import Settings
from prao.client.serving import ServingClient
from prao.store.archive import tables
from prao.store.archive.database import Archive
from prao.store.archive.records import ArchivedRun
from prao.store.archive.rows import rows_of
from prao.store.keys import Keys
from prao.testing import Harness

sys.path.append(str(HERE.parent))
from tests.support.postgres import Postgres

TENANTS = ["acme", "brill", "crumb", "dune"]
RARE = 200
"""At any size, this many runs are of a rare agent, have failed, or are about one subject."""


def template(here: Bench) -> ArchivedRun:
    """A real run. Its trace is left out, or a million would take ten gigabytes."""
    options = {"redis_url": here.server.url, "archive_url": f"sqlite:///{here.folder}/template.db"}
    with Harness(HERE / "bench_agents" / "empty", namespace="template", **options) as h:
        h.wait(h.submit("empty").id)
        return next(h._store.archive.open().everything()).model_copy(update={"trace": []})


def run_id(number: int) -> str:
    return str(uuid.UUID(int=random.Random(number).getrandbits(128)))


def fill(url: str, count: int, like: ArchivedRun) -> None:
    """With the archive's own rows, spread over five years, and in larger transactions than a worker's."""
    archive, chance, numbers = Archive(url, "prao"), random.Random(1), iter(range(count))
    while some := list(islice(numbers, 5_000)):
        rows = defaultdict(list)
        for number in some:
            kind = number % (count // RARE)
            at = like.run.created_at - timedelta(days=1_800 * (1 - number / count))
            subject = "often@example.com" if kind == 2 else f"customer-{number}@example.com"
            signal = {"subject": subject, "text": " ".join(chance.choices(WORDS, k=10))}
            fields = {
                "id": run_id(number),
                "tenant": TENANTS[0 if kind < 4 else number % 4],
                "agent": "rare" if kind == 0 else f"agent-{number % 5}",
                "status": "failed" if kind == 1 else "succeeded",
                "signal": like.run.signal.model_copy(update=signal),
            }
            run = like.run.model_copy(update=fields | {"created_at": at, "ended_at": at})
            for table, row in rows_of(Keys("prao", run.tenant), like.model_copy(update={"run": run})):
                rows[table].append(row)
        with archive._connected(writes=True) as connection:
            for table in (tables.runs, tables.records):
                connection.execute(insert(table), rows[table])
    if url.startswith("postgres"):  # as autovacuum soon would
        with archive._engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
    archive.close()


def reads_of(client: ServingClient, count: int) -> dict[str, Callable[[], Any]]:
    acme, chance = client.within("acme"), random.Random(2)

    def page(length: int = 50, of: ServingClient = acme, **filters: Any) -> Callable[[], None]:
        def read() -> None:
            assert len(of.runs_page(None, 50, **filters)[0]) == length, filters

        return read

    return {
        "get": lambda: acme.get(run_id(4 * chance.randrange(count // 4))),
        "the newest page": page(),
        "a page of a rare agent": page(agent="rare"),
        "a page of a rare status": page(status="failed"),
        "a page of a common agent and a rare status": page(agent="agent-1", status="failed"),
        "a page of one subject and a common status": page(subject="often@example.com", status="succeeded"),
        "a page from four years ago": page(until="1400d"),
        "a page of a rare status, across tenants": page(of=client, status="failed", all_tenants=True),
        "a search for a common word": page(search="example"),
        "a search that finds one run": page(1, search="customer-4000@"),
        "a search for an id's start": page(1, search=run_id(4_000)[:8]),
    }


def reads(here: Bench, name: str, urls: dict[int, str]) -> None:
    like, times = template(here), defaultdict(list)
    with ExitStack() as stack:
        contenders = {}
        for count, url in urls.items():
            fill(url, count, like)
            settings = Settings(redis_url=here.server.url, archive_url=url)
            contenders[count] = reads_of(stack.enter_context(ServingClient(settings=settings)), count)
        for read in contenders[min(urls)]:
            for _ in range(7 if "search" in read else 41):
                for count in urls:
                    began = time.perf_counter()
                    contenders[count][read]()
                    times[read, count].append(time.perf_counter() - began)
            few, many = (statistics.median(times[read, count]) * 1e3 for count in urls)
            print(
                f"{name}, {read}: {few:.1f} ms of {min(urls):,}, {many:.1f} ms of {max(urls):,}.", flush=True
            )


def cost(here: Bench, postgres: Postgres, runs: int, rounds: int) -> None:
    """Workers take turns. The silent archive accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as silent, ExitStack() as stack:
        urls = {
            "none": "",
            "sqlite": f"sqlite:///{here.folder}/cost.db",
            "postgres": postgres.new_database(),
            "silent": f"postgresql://prao@127.0.0.1:{silent.getsockname()[1]}/prao",
        }
        workers = {
            name: stack.enter_context(here.worker(name, PRAO_ARCHIVE_URL=url)) for name, url in urls.items()
        }
        took, cpu = defaultdict(list), defaultdict(list)
        for done in range(runs, runs * (rounds + 2), runs):
            for name, worker in workers.items():
                client, began, used = here.client(name), time.perf_counter(), cpu_seconds(worker)
                for number in range(runs):
                    client.submit("plain", data={"order": str(number)})
                until(
                    lambda name=name, done=done: here.redis.zcard(f"{name}:@:runs:status:succeeded") == done
                )
                took[name].append(time.perf_counter() - began)
                until(lambda name=name: name == "silent" or not here.redis.exists(f"{name}:archive:queue"))
                cpu[name].append(cpu_seconds(worker) - used)
        for name in list(urls)[1:]:
            ratios = [  # the first round warms up
                statistics.median(
                    one / none for one, none in zip(each[name][1:], each["none"][1:], strict=True)
                )
                for each in (took, cpu)
            ]
            print(f"{name}: {ratios[0]:.2f} of the time with no archive, {ratios[1]:.2f} of the CPU.")
        print(f"Waiting for the silent archive: {here.client('silent').fleet().archive}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["sqlite", "postgres", "cost"])
    parser.add_argument("--runs", type=int, default=1_000_000, help="in the larger archive")
    given = parser.parse_args()
    sizes = (10_000, given.runs)
    with bench() as here:
        if given.part == "sqlite":
            reads(here, "SQLite", {count: f"sqlite:///{here.folder}/{count}.db" for count in sizes})
        else:
            with Postgres() as postgres:
                if given.part == "cost":
                    cost(here, postgres, runs=100, rounds=9)
                else:
                    reads(here, "PostgreSQL", {count: postgres.new_database() for count in sizes})
