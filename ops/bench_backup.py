"""How long a backup holds Redis up, while steps are being taken: `python ops/bench_backup.py [RUNS]`."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from prao.base.settings import Settings
from prao.run.jobs import checked_job
from prao.run.signals import Signal
from prao.runtime.backups import back_up, restore
from prao.runtime.embedded.redis_server import RedisServer
from prao.store.connection import Connection
from prao.store.store import Store
from prao.testing import Harness

AGENT = "name: idle\nmemory: false\nplaybook: {steps: [{tool: note, args: {text: done}}]}\n"


def queue_jobs(store: Store, count: int) -> None:
    definition = store.registry.current("idle")
    for number in range(count):
        store.intake.submit(checked_job(definition, Signal(text=f"Job {number}. " * 20), None, key=None))


def measure(folder: Path, url: str, runs: int) -> None:
    (folder / "idle").mkdir()
    (folder / "idle" / "agent.yaml").write_text(AGENT)
    settings = Settings(redis_url=url, home=folder / "home")
    with Harness(folder / "idle", redis_url=url) as worker, closing(Connection(url, "prao")) as connection:
        for _ in range(20):
            worker.submit("idle")
        queue_jobs(Store(connection, settings, lambda _: None), runs - 20)
        connection.call("CONFIG", "SET", "slowlog-log-slower-than", 1_000, "slowlog-max-len", 100_000)
        connection.call("SLOWLOG", "RESET")
        began, cpu, steps = time.monotonic(), time.process_time(), 0
        with ThreadPoolExecutor(1) as pool:
            taking = pool.submit(back_up, settings, folder / "backup")
            while not taking.done():
                steps += worker.step()
                time.sleep(0.01)
        manifest, took, cpu = taking.result(), time.monotonic() - began, time.process_time() - cpu
        longest = max(entry["duration"] for entry in connection.redis.slowlog_get(100_000)) / 1_000
        held = connection.call("INFO", "memory")["used_memory"] / 1e6
    size = (folder / "backup").stat().st_size / 1e6
    print(f"{sum(manifest.runs.values()):,} runs: {held:.0f} MB in Redis, {size:.0f} MB in the file")
    print(f"backup: {took:.0f} s, {cpu:.0f} s of CPU with {steps:,} steps; longest command {longest:.0f} ms")

    with RedisServer(folder / "other", appendfsync="no") as other:
        began, cpu = time.monotonic(), time.process_time()
        restore(Settings(redis_url=other.url, home=folder / "new"), folder / "backup")
        print(f"restore: {time.monotonic() - began:.0f} s, {time.process_time() - cpu:.0f} s of CPU")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, RedisServer(Path(scratch) / "redis", appendfsync="no") as server:
        measure(Path(scratch), server.url, int(sys.argv[1]) if sys.argv[1:] else 100_000)
