"""What the HTTP API costs: against `Client.submit`, beside open event streams, and with many runs.

No worker runs, so only intake and reading are timed. The two sides of each ratio take turns, round after
round, and the ratio is the median over the rounds.
"""

import argparse
import selectors
import socket
import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace

import httptools
import httpx2
from bench_support import HERE, THREADS, Bench, bench, until

from prao.base.settings import Settings
from prao.client.serving import ServingClient
from prao.runtime.embedded import ports
from prao.surfaces.console.posted import proof_of
from prao.testing import Harness

NAME = "plain"
WORKED_ON = 100
JOB = b'{"agent": "plain", "data": {"order": "1042"}}'


@dataclass
class Site:
    here: Bench
    client: ServingClient
    port: int
    token: str

    def send(self, link: socket.socket, line: str, header: str, body: bytes = b"") -> None:
        head = f"{line} HTTP/1.1\r\nHost: prao\r\nAuthorization: Bearer {self.token}\r\n{header}\r\n\r\n"
        link.sendall(head.encode() + body)

    def connect(self) -> socket.socket:
        return socket.create_connection((ports.LOOPBACK, self.port))


def _submit(url: str, numbers: range) -> None:
    """With no broker, which is quicker. The first few are worked on, so that some have ended or escalated."""
    with Harness(HERE / "bench_agents", redis_url=url, namespace=NAME) as harness:
        for number in numbers:
            harness.submit(NAME, data={"order": str(number)}, subject=f"{number % 10}@example.com")
            if number < WORKED_ON:
                harness.submit("planned", "With no model, this goes to the inbox.")
                harness.work()


@contextmanager
def site(runs: int) -> Iterator[Site]:
    with bench() as here:
        submit = partial(_submit, here.server.url)
        submit(range(WORKED_ON))  # alone, since a Harness that works would also take the other process's jobs
        with ProcessPoolExecutor(2) as pool:
            list(pool.map(submit, [range(WORKED_ON + half, runs, 2) for half in (0, 1)]))
        until(lambda: not here.redis.info("persistence")["aof_rewrite_in_progress"])
        port = ports.available(0, "")
        with (
            here.process(NAME, "-m", "prao", "serve", "--port", str(port)),
            ServingClient(settings=Settings(redis_url=here.server.url, namespace=NAME)) as client,
        ):
            yield Site(here, client, port, client.tokens.create("bench", "admin"))


def rate_in_python(at: Site, jobs: int, threads: int) -> float:
    def submit(count: int) -> None:
        for _ in range(count):
            at.client.submit(NAME, data={"order": "1042"})

    began = time.perf_counter()
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(submit, [jobs // threads] * threads))
    return jobs // threads * threads / (time.perf_counter() - began)


def rate_over_http(at: Site, jobs: int) -> float:
    """On bare sockets, since an HTTP client would take more of the machine than the server does."""
    answered: list[None] = []
    counter = SimpleNamespace(on_message_complete=lambda: answered.append(None))
    post = partial(at.send, line="POST /v1/runs", header=f"Content-Length: {len(JOB)}", body=JOB)
    with ExitStack() as stack, selectors.DefaultSelector() as links:
        began = time.perf_counter()
        for link in (stack.enter_context(at.connect()) for _ in range(THREADS)):
            links.register(link, selectors.EVENT_READ, (link, httptools.HttpResponseParser(counter)))
            post(link)
        while len(answered) < jobs:
            for link, parser in (key.data for key, _ in links.select()):
                before = len(answered)
                parser.feed_data(link.recv(65_536))
                assert parser.get_status_code() == 202
                if before < len(answered) <= jobs - THREADS:
                    post(link)
        return jobs / (time.perf_counter() - began)


def rate_beside_streams(at: Site, jobs: int, streams: int) -> float:
    with ExitStack() as stack:
        for run in at.client.runs_page(None, streams)[0]:
            link = stack.enter_context(at.connect())
            at.send(link, f"GET /v1/runs/{run.id}/trace", "Accept: text/event-stream")
            assert link.recv(65_536).startswith(b"HTTP/1.1 200")
        until(lambda: len(at.here.redis.pubsub_channels("*:trace")) == streams)
        rate = rate_over_http(at, jobs)
    until(lambda: not at.here.redis.pubsub_channels("*:trace"))
    return rate


def pages_of(at: Site, stack: ExitStack) -> dict[str, Callable[[], float]]:
    """By name, a function that times one page or list."""
    url, headers = f"http://{ports.LOOPBACK}:{at.port}", {"Authorization": f"Bearer {at.token}"}
    reader = stack.enter_context(httpx2.Client(base_url=url, headers=headers, trust_env=False))
    reader.post(
        "/login", data={"csrf": proof_of(reader.get("/login").cookies["prao_visitor"]), "token": at.token}
    )
    _, half_way = at.client.runs_page(None, at.here.redis.zcard(f"{NAME}:@:runs") // 2)
    ended = next(at.client.runs(status="succeeded")).id
    paths = {
        "the newest runs": "/v1/runs",
        "runs half way down": f"/v1/runs?cursor={half_way}",
        "runs by agent, status and subject": f"/v1/runs?agent={NAME}&status=queued&subject=3@example.com",
        "one run": f"/v1/runs/{ended}",
        "escalations": "/v1/escalations",
        "stats": "/v1/stats",
        "metrics": "/metrics",
        "the console's inbox": "/",
        "the console's runs": "/runs",
        "the console's run": f"/runs/{ended}",
        "the console's agent": f"/agents/{NAME}",
        "the console's fleet": "/fleet",
    }

    def timed(path: str) -> float:
        return reader.get(path).raise_for_status().elapsed.total_seconds()

    return {name: partial(timed, path) for name, path in paths.items()}


def in_turns(measured: Callable[[], float], base: Callable[[], float], rounds: int, scale: float = 1) -> str:
    pairs = [(measured(), base()) for _ in range(rounds + 1)][1:]  # the first round warms up
    ratios = sorted(one / other for one, other in pairs)
    one, other = (statistics.median(side) * scale for side in zip(*pairs, strict=True))
    return (
        f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f}; {one:,.1f} and {other:,.1f})"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=1_000, help="in each round")
    options = parser.parse_args()

    with site(1_000) as small:
        with site(options.runs) as large, ExitStack() as stack:
            print(f"Milliseconds with {options.runs:,} runs, over those with 1,000:")
            few, many = pages_of(small, stack), pages_of(large, stack)
            for name in few:
                print(f"  {name}: {in_turns(many[name], few[name], 15, scale=1_000)}")

        def in_python() -> float:
            return max(rate_in_python(small, options.jobs, threads) for threads in (1, THREADS))

        over_http = partial(rate_over_http, small, options.jobs)
        print(f"Jobs a second over HTTP, over those of Client.submit: {in_turns(over_http, in_python, 7)}")
        beside = partial(rate_beside_streams, small, options.jobs, options.streams)
        print(f"With {options.streams} streams open, over that with none: {in_turns(beside, over_http, 7)}")


if __name__ == "__main__":
    main()
