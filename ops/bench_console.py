"""Whether the console's pages take longer with 3,000 escalations and 100,000 runs than with 100."""

import argparse
import re
import socket
import statistics
import time
from contextlib import ExitStack

import httpx2
from bench_search import desk, fill
from bench_support import Bench, bench

from prao.base.settings import Settings
from prao.surfaces.http.app import create_app
from prao.surfaces.http.server import serving

_ROUNDS = 31


def console(
    here: Bench, stack: ExitStack, escalations: int, runs: int
) -> tuple[httpx2.Client, dict[str, str]]:
    """An admin of all tenants who is logged in, and the pages to ask for. The other runs stay queued."""
    namespace = f"runs{runs}"
    with desk(here, namespace) as h:
        fill(h, escalations)
        h.work()
        asked = list(h.escalations())
        fill(h, runs - escalations)
    app = create_app(Settings(redis_url=here.server.url, namespace=namespace, home=here.folder / "home"))
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    person = stack.enter_context(
        httpx2.Client(base_url=stack.enter_context(serving(app, listener)), timeout=60)
    )
    root = app.state.backend.root
    (proof,) = re.findall(r'name="csrf" value="(\w+)"', person.get("/login").text)
    person.post("/login", data={"token": root.tokens.create("ann", "admin"), "csrf": proof})
    _, late = root.escalations_page(None, escalations - 50)
    _, old = root.runs_page(None, min(runs - 30, 3_000))
    return person, {
        "the inbox": "/",
        "its last page": f"/?cursor={late}",
        "the inbox, searched": "/?search=example.com",
        "one escalation": f"/inbox/{asked[-1].id}",
        "the runs": "/runs",
        "a late page of runs": f"/runs?cursor={old}",
        "the runs of one status": "/runs?agent=desk&status=escalated",
        "the runs, searched for a common word": "/runs?search=example.com",
        "the runs, searched for the oldest": f"/runs?search={asked[0].run_id[:8]}",
        "one run": f"/runs/{asked[0].run_id}",
        "an agent": "/agents/desk",
        "the fleet": "/fleet",
    }


def compare(here: Bench, escalations: int, runs: int) -> None:
    with ExitStack() as stack:
        sides = [console(here, stack, 100, 100), console(here, stack, escalations, runs)]
        print(f"| Page | 100 of each | {escalations:,} escalations, {runs:,} runs | Ratio |")
        print("| --- | --- | --- | --- |")
        for name in sides[0][1]:
            times: tuple[list[float], list[float]] = ([], [])
            for _ in range(_ROUNDS):  # in turns, so that other work on the machine slows both alike
                for (person, pages), took in zip(sides, times, strict=True):
                    began = time.perf_counter()
                    person.get(pages[name]).raise_for_status()
                    took.append(time.perf_counter() - began)
            few, many = map(statistics.median, times)
            print(f"| {name} | {few * 1e3:.0f} ms | {many * 1e3:.0f} ms | {many / few:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--escalations", type=int, default=3_000)
    parser.add_argument("--runs", type=int, default=100_000)
    asked_for = parser.parse_args()
    with bench() as here:
        here.redis.config_set("appendonly", "no")  # only to fill it sooner
        compare(here, asked_for.escalations, asked_for.runs)
