"""Runs of three writes each, on real workers, while things break. A log outside prao is the judge.

The seed fixes the order of the faults and which messages are dropped or doubled; the timing is the machine's.
Exits with 1 if a run is lost or stuck, a write is missing or repeated, or an episode is missing.
With --failover, Redis is a primary with two replicas and three Sentinels, and PRAO_MIN_REPLICAS is 1.
"""

import argparse
import math
import random
import shutil
import signal
import socket
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import Any

import psutil
import redis
from bench_support import HERE, Bench, bench, until
from sentinel_servers import SentinelServers
from silent_proxy import SilentProxy

from prao import Client, Conflict, Unavailable
from prao.base.settings import Settings
from prao.store.redis_urls import RedisUrl

NAME, LEASE, WORKERS = "chaos", 2, 3
OUTAGE = LEASE * 1.5
TOOLS = ("keyed", "checkable", "blind")
WANDERERS = ("wandering-writer", "python-writer", "task-writer")
AGENTS = ("remembering-writer", *WANDERERS, *["writer"] * 6)
"""They take the jobs in turn."""


class Chaos:
    """Worker 0 holds the memory stores. A subclass says what Redis is, and adds its faults."""

    def __init__(self, here: Bench, stack: ExitStack, seed: int, runs: int) -> None:
        self.here, self.stack, self.dice = here, stack, random.Random(seed)
        self.log, self.agents = here.folder / "effects", here.folder / "agents"
        self.log.mkdir()
        shutil.copytree(HERE / "chaos_agents", self.agents)
        self.settings = self.set_redis_up()
        self.client, self.redis = Client(settings=self.settings), RedisUrl.parse(self.url_for(0)).client()
        self.supervisors = [self.start(number) for number in range(WORKERS)]
        self.depot = self.start_depot()
        self.jobs = iter(range(runs))
        self.submitted: Counter[str] = Counter()
        self.answered: Counter[str] = Counter()

    def set_redis_up(self) -> Settings:
        raise NotImplementedError

    def url_for(self, worker: int) -> str:
        return str(self.settings.redis_url)

    def start(self, number: int) -> psutil.Process:
        env = {"PRAO_AGENTS": str(self.agents), "PRAO_LEASE": str(LEASE), "CHAOS_LOG": str(self.log)}
        env |= {"PRAO_REDIS_URL": self.url_for(number), "PRAO_MIN_REPLICAS": str(self.settings.min_replicas)}
        command = ("chaos_worker.py", str(self.dice.random()), str(number == 0))
        return self.stack.enter_context(self.here.process(NAME, *command, **env))

    def start_depot(self) -> psutil.Process:
        """A stock Celery worker, which runs the last write of task-writer."""
        command = "-m celery -A chaos_depot worker -Q depot -P threads -c 1 -l info --without-mingle"
        env = {"PRAO_REDIS_URL": self.url_for(0), "CHAOS_LOG": str(self.log), "C_FORCE_ROOT": "1"}
        return self.stack.enter_context(self.here.process(NAME, *command.split(), **env))

    def signal_worker(self, number: int, which: signal.Signals) -> None:
        for worker in self.supervisors[number].children():
            with suppress(psutil.NoSuchProcess):
                worker.send_signal(which)

    def kill_a_worker(self) -> None:
        self.signal_worker(self.dice.randrange(1, WORKERS), signal.SIGKILL)

    def take_the_stores_away(self) -> None:
        self.signal_worker(0, signal.SIGKILL)

    def kill_every_worker(self) -> None:
        for number in range(WORKERS):
            self.signal_worker(number, signal.SIGKILL)

    def pause_a_worker(self) -> None:
        number = self.dice.randrange(WORKERS)
        self.signal_worker(number, signal.SIGSTOP)
        time.sleep(OUTAGE)
        self.signal_worker(number, signal.SIGCONT)

    def send_a_poison_run(self) -> None:
        self.submit_until_accepted("poison", str(self.submitted["poison"]), urgency=1)

    def take_agents_away(self) -> None:
        """A deploy that lacks them, and then one that has them again."""
        for name in WANDERERS:
            (self.agents / name).rename(self.here.folder / name)
        self.kill_every_worker()
        for name in WANDERERS:
            self.submit(1, name)
        parked = self.client._store.parking.parked
        until(lambda: {each.agent for each in parked()} == set(WANDERERS), timeout=120, every=0.2)
        for name in WANDERERS:
            (self.here.folder / name).rename(self.agents / name)
        self.kill_every_worker()

    def leave_redis_short_of_replicas(self) -> None:
        self.set_for_a_while("min-replicas-to-write", 9)

    def fill_redis(self) -> None:
        self.set_for_a_while("maxmemory", 1)

    def set_for_a_while(self, setting: str, value: int) -> None:
        before = self.redis.config_get(setting)[setting]
        self.redis.config_set(setting, value)
        time.sleep(OUTAGE)
        self.redis.config_set(setting, before)

    def cut_connections(self) -> None:
        for kind in ("normal", "pubsub"):
            self.redis.client_kill_filter(_type=kind)

    def empty_the_broker(self) -> None:
        self.redis.delete(NAME, *self.redis.keys(f"{NAME}\x06\x16*"))

    def faults(self) -> list[Callable[[], None]]:
        return [
            *(self.kill_a_worker, self.take_the_stores_away, self.pause_a_worker),
            *(self.send_a_poison_run, self.take_agents_away),
            *(
                self.leave_redis_short_of_replicas,
                self.fill_redis,
                self.cut_connections,
                self.empty_the_broker,
            ),
        ]

    def submit(self, most: int | None, agent: str | None = None) -> None:
        for job in islice(self.jobs, most):
            self.submit_until_accepted(agent or AGENTS[job % len(AGENTS)], str(job), data={"job": job})

    def submit_until_accepted(self, agent: str, key: str, **job: Any) -> None:
        def accepted() -> bool:
            with suppress(Unavailable):
                return bool(self.client.submit(agent, key=key, **job))
            return False

        until(accepted, timeout=120, every=0.2)
        self.submitted[agent] += 1

    def count(self, *statuses: str) -> float:
        """Infinite while Redis does not answer."""
        with suppress(redis.ConnectionError):
            return sum(int(self.redis.zcard(f"{NAME}:@:runs:status:{status}")) for status in statuses)
        return math.inf

    def keys_used(self, tool: str, job: int) -> list[str]:
        log = Path(self.log, f"{tool}-{job}")
        return log.read_text().split() if log.exists() else []

    def answer_the_inbox(self) -> None:
        """As a person would: by looking in the service."""
        for escalation in self.client.escalations():
            action = "abort" if escalation.agent == "poison" else "retry"
            if escalation.call:
                made = self.keys_used(escalation.call.tool, escalation.call.args["job"])
                action = "happened" if made else "did_not_happen"
            with suppress(Conflict, Unavailable):
                self.client.resolve(escalation.id, action, by="chaos")
                self.answered[f"{escalation.reason}: {action}"] += 1

    def faults_found(self, runs: int) -> Iterator[str]:
        if (succeeded := self.count("succeeded")) != runs:
            yield f"{succeeded} of {runs} runs succeeded."
        if (aborted := self.answered["crashed: abort"]) != self.submitted["poison"]:
            yield f"{aborted} of {self.submitted['poison']} poison runs came to the inbox."
        for status in ("queued", "running", "waiting", "escalated", "failed"):
            for run in islice(self.client.runs(status=status), 10):
                if (run.agent, status) != ("poison", "failed"):
                    yield f"Run {run.id} of {run.agent} is {status}: {run.failure or run.waiting_for}"
        for job in range(runs):
            for tool in TOOLS:
                keys = self.keys_used(tool, job)
                if (made := len(set(keys) if tool == "keyed" else keys)) != 1:
                    yield f"The {tool} write of job {job} was made {made} times."
        rates = self.client.memory("remembering-writer").rates("tool", outcome="worked")
        recorded = {rate.value: rate.count for rate in rates}
        if recorded != dict.fromkeys(TOOLS, self.submitted["remembering-writer"]):
            yield f"The episodes recorded are {recorded}."


class OnOneRedis(Chaos):
    """The last worker reaches it through a proxy that can go silent."""

    def set_redis_up(self) -> Settings:
        self.proxy = self.stack.enter_context(SilentProxy(self.here.server.port))
        return Settings(redis_url=self.here.server.url, namespace=NAME)

    def url_for(self, worker: int) -> str:
        server = self.here.server
        return (
            server.url.replace(f":{server.port}/", f":{self.proxy.port}/")
            if worker == WORKERS - 1
            else server.url
        )

    def restart_redis(self) -> None:
        self.here.server.kill()
        self.here.server.start()

    def make_redis_read_only(self) -> None:
        with socket.socket() as no_primary:
            no_primary.bind(("127.0.0.1", 0))
            self.redis.replicaof(*no_primary.getsockname())
            time.sleep(OUTAGE)
            self.redis.replicaof("NO", "ONE")

    def cut_connections_in_silence(self) -> None:
        self.proxy.cut()

    def faults(self) -> list[Callable[[], None]]:
        return [
            *super().faults(),
            self.restart_redis,
            self.make_redis_read_only,
            self.cut_connections_in_silence,
        ]


class WithFailover(Chaos):
    """No server has `min-replicas-to-write`, so a primary that is cut off goes on taking writes."""

    def set_redis_up(self) -> Settings:
        self.servers = self.stack.enter_context(SentinelServers(self.here.folder / "servers"))
        return Settings(redis_url=self.servers.url, namespace=NAME, min_replicas=1)

    def kill_the_primary(self) -> None:
        old = self.servers.primary
        old.kill()
        self.servers.wait_for_failover(old)
        old.start()
        self.recover()

    def cut_the_primary_off(self) -> None:
        old = self.servers.primary
        old.shut_out("replica", "sentinel")
        self.servers.wait_for_failover(old)
        time.sleep(OUTAGE)
        old.let_in()
        self.recover()

    def let_the_replicas_lag(self) -> None:
        primary = self.servers.primary
        primary.shut_out("replica")
        time.sleep(OUTAGE)
        primary.let_in()
        self.recover()

    def recover(self) -> None:
        self.servers.wait_until_whole()
        self.redis.connection_pool.disconnect()

    def faults(self) -> list[Callable[[], None]]:
        return [*super().faults(), self.kill_the_primary, self.cut_the_primary_off, self.let_the_replicas_lag]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=10, help="each has every kind of fault once")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--failover", action="store_true")
    parser.add_argument("--only", nargs="+", metavar="FAULT", help="such as kill_a_worker")
    parser.add_argument("--logs", type=Path, help="a folder to copy the workers' logs to")
    options = parser.parse_args()

    with bench() as here, ExitStack() as stack:
        if options.logs:
            only_logs = lambda _, names: [name for name in names if not name.endswith(".log")]  # noqa: E731
            stack.callback(shutil.copytree, here.folder, options.logs, ignore=only_logs, dirs_exist_ok=True)
        chaos = (WithFailover if options.failover else OnOneRedis)(here, stack, options.seed, options.runs)
        known = {fault.__name__: fault for fault in chaos.faults()}
        if set(options.only or ()) - set(known):
            parser.error(f"Choose the faults from: {', '.join(known)}.")
        kinds = [known[name] for name in options.only or known]
        faults = [fault for _ in range(options.rounds) for fault in chaos.dice.sample(kinds, len(kinds))]
        share = options.runs // (len(faults) + options.rounds)
        if share < 3:
            parser.error("There are too few runs for so many rounds.")
        began = time.monotonic()
        for fault in faults:
            chaos.submit(share)
            time.sleep(chaos.dice.uniform(0, 0.05))
            print(f"{time.monotonic() - began:5.0f}s {fault.__name__.replace('_', ' ')}", file=sys.stderr)
            fault()
            # The next fault must find workers at work.
            until(lambda: chaos.count("queued", "running") < share, timeout=180)
        chaos.submit(None)

        # Only now does anyone answer: while a worker may still wake, "it did not happen" would be a guess.
        chaos.kill_every_worker()
        chaos.depot.kill()
        chaos.depot = chaos.start_depot()
        live = ("queued", "running", "waiting", "escalated")
        with suppress(TimeoutError):
            until(lambda: chaos.answer_the_inbox() or not chaos.count(*live), 180, 0.2)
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
