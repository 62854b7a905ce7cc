"""Real Celery workers, each in a process of its own."""

import os
import signal
import subprocess
import sys
from pathlib import Path

from prao import Client
from prao.base.settings import Settings
from tests.support.waiting import until

_RUN_WORKER = """
import sys
from prao.base.settings import Settings
from prao.runtime.celery.workers import run_worker
run_worker(Settings.load(), concurrency=int(sys.argv[1]), embedded=sys.argv[2] == "True", queues=sys.argv[3:])
"""


class Worker:
    def __init__(self, command, env, log):
        self.log = log
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, env=env, cwd=log.parent, stdout=output, stderr=output)
        self.pid = self.process.pid

    def wait_until_ready(self):
        until(lambda: " ready" in self.output or not self.alive, timeout=90)
        assert " ready" in self.output, self.output
        return self

    @property
    def output(self):
        return self.log.read_text()

    @property
    def alive(self):
        return self.process.poll() is None

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()


class Fleet:
    """One namespace on one Redis. `env` goes to every worker, and `agents` is where they look."""

    def __init__(self, folder, redis_url, namespace, broker_url=None):
        self.folder, self.agents = Path(folder), Path(folder) / "agents"
        self.agents.mkdir(exist_ok=True)
        self.broker_url = broker_url or redis_url
        self.settings = Settings(
            redis_url=redis_url,
            broker_url=broker_url,
            namespace=namespace,
            home=self.folder / "home",
            lease=3,
        )
        self.env = {
            "PRAO_REDIS_URL": redis_url,
            "PRAO_BROKER_URL": broker_url or "",
            "PRAO_NAMESPACE": namespace,
            "PRAO_HOME": str(self.settings.home),
            "PRAO_AGENTS": str(self.agents),
            "PRAO_LEASE": "3",
        }
        self.client = Client(settings=self.settings)
        self.workers = []

    def client_for(self, tenant):
        return Client(settings=self.settings, tenant=tenant)

    def start(self, *, concurrency=4, queues=(), embedded=False, command=None, wait=True, prelude="", **env):
        """With `embedded`, the worker holds the embedded memory stores. It runs `prelude` first."""
        command = command or [
            sys.executable,
            "-c",
            prelude + _RUN_WORKER,
            str(concurrency),
            str(embedded),
            *queues,
        ]
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(Worker(command, os.environ | self.env | env, log))
        return self.workers[-1].wait_until_ready() if wait else self.workers[-1]

    def close(self):
        for worker in self.workers:
            worker.kill()
            print(worker.output)  # pytest shows it if the test has failed
        self.client.close()
