"""The contenders' servers: on loopback, in temporary folders, and gone when the benchmark ends.

With `fsync`, each commit waits for the disk. Without it, a commit survives the death of any worker, and the
last moments can be lost in a power cut: prao's default.
"""

import os
import pwd
import re
import secrets
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from bench_support import bench, until

from prao.runtime.embedded import ports
from prao.runtime.embedded.child_processes import Tethered
from prao.runtime.embedded.conda import conda_program
from prao.runtime.embedded.home import last_words

# Nothing else is inherited, so no key or setting of the user's can turn on tracing or name another server.
ENVIRONMENT = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "DO_NOT_TRACK": "1"}
_AS_USER = (
    "import os, sys; os.setgroups([]); os.setgid({0.pw_gid}); os.setuid({0.pw_uid}); "
    "os.execv(sys.argv[1], sys.argv[1:])"
)


@dataclass
class Server:
    address: str
    process: psutil.Process
    version: str

    def cpu_seconds(self) -> float:
        """Of its children too, living or ended: Postgres has one for each connection."""
        return sum(sum(each.cpu_times()[:4]) for each in self._family())

    def megabytes(self) -> float:
        """On Linux, a page that its processes share counts once."""
        sizes = (each.memory_full_info() for each in self._family())
        return sum(getattr(size, "pss", size.uss) for size in sizes) / 1e6

    def _family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


def wait_for(process: Tethered, condition: Callable[[], object], every: float = 0.02) -> None:
    """Fails with the end of the process's log if it dies first, or takes too long."""
    try:
        until(lambda: condition() or not process.running, timeout=300, every=every)
    except TimeoutError as error:
        raise RuntimeError(f"{error} {last_words(process.log)}") from error
    if not process.running:
        raise RuntimeError(f"A process has ended. {last_words(process.log)}")


@contextmanager
def redis(fsync: bool) -> Iterator[Server]:
    with bench() as here:
        here.redis.config_set("appendfsync", "always" if fsync else "everysec")
        version = here.redis.info("server")["redis_version"]
        yield Server(here.server.url, psutil.Process(here.server.pid), f"Redis {version}")


@contextmanager
def postgres(fsync: bool) -> Iterator[Server]:
    port, password = _free_port(), secrets.token_hex(16)
    as_user, home = [], "postgresql"
    with TemporaryDirectory(prefix="prao-bench-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(password)
        if os.getuid() == 0:  # Postgres refuses to run as root
            as_user = [sys.executable, "-c", _AS_USER.format(pwd.getpwnam("nobody"))]
            shutil.chown(folder, "nobody")
            shutil.chown(folder / "password", "nobody")
            home = str(folder / "programs")  # root's cache is closed to that user
        programs = Path(conda_program("postgres", "postgresql", home)).resolve().parent
        create = "--pgdata=data --username=bench --pwfile=password --auth=scram-sha-256 --no-locale -E UTF8"
        initdb = [*as_user, programs / "initdb", *create.split(), "--no-sync"]
        subprocess.run(initdb, cwd=folder, env=ENVIRONMENT, stdout=subprocess.DEVNULL, check=True)
        command = [*as_user, str(programs / "postgres"), "-D", "data", "-h", ports.LOOPBACK, "-p", str(port)]
        command += ["--unix_socket_directories=", f"--synchronous_commit={'on' if fsync else 'off'}"]
        with _running(command, folder, ENVIRONMENT) as process:
            wait_for(process, lambda: "ready to accept connections" in process.log.read_text())
            yield Server(
                f"postgresql://bench:{password}@{ports.LOOPBACK}:{port}/postgres",
                psutil.Process(process.pid),
                f"Postgres {(folder / 'data/PG_VERSION').read_text().strip()}",
            )


@contextmanager
def temporal(fsync: bool) -> Iterator[Server]:
    """The development server, the only one that conda-forge has. It stores in SQLite alone."""
    program, port = conda_program("temporal", "temporalio-cli", "temporal"), _free_port()
    command = [program, "server", "start-dev", "--headless", f"--ip={ports.LOOPBACK}", f"--port={port}"]
    command += [
        "--db-filename=temporal.db",
        "--sqlite-pragma=journal_mode=WAL",
        f"--sqlite-pragma=synchronous={'FULL' if fsync else 'NORMAL'}",
        "--dynamic-config-value=system.enableActivityEagerExecution=true",  # spares a poll for each activity
        "--dynamic-config-value=frontend.enableServerVersionCheck=false",
    ]
    with TemporaryDirectory(prefix="prao-bench-temporal-") as folder:
        env = ENVIRONMENT | {"HOME": folder, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        versions = subprocess.check_output([program, "--version"], env=env, text=True)
        version = re.findall(r"Server ([\d.]+)", versions)[0]
        with _running(command, Path(folder), env) as process:
            wait_for(process, lambda: _listens(port))
            yield Server(
                f"{ports.LOOPBACK}:{port}", psutil.Process(process.pid), f"dev server {version}, SQLite"
            )


@contextmanager
def _running(command: list[str], folder: Path, env: dict[str, str]) -> Iterator[Tethered]:
    process = Tethered(command, log=folder / "server.log", cwd=folder, env=env)
    try:
        yield process
    finally:
        process.stop(patience=5)


def _free_port() -> int:
    return ports.available(0, "Free a port.")


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((ports.LOOPBACK, port)) == 0
