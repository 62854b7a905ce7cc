"""A real PostgreSQL on loopback, with the user and the database that docker-compose.yml makes."""

import os
import shutil
import signal
import subprocess
import uuid
from pathlib import Path
from tempfile import mkdtemp

import psycopg
import pytest

from tests.support.needs import missing
from tests.support.waiting import free_port, until


class Postgres:
    password = "a-password-of-the-archive"

    def __init__(self):
        debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        self._bin = Path(
            debian[-1] if debian else shutil.which("initdb") or missing("PostgreSQL is not installed")
        ).parent
        # It refuses to run as root, and pytest's folders are closed to other users.
        self._user = {"user": "nobody"} if os.geteuid() == 0 else {}
        self.folder, self.port, self.process = Path(mkdtemp(prefix="prao-postgres-")), free_port(), None
        (self.folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.folder, "nobody")
        options = [
            "-U",
            "prao",
            "--pwfile=password",
            "-A",
            "scram-sha-256",
            "-E",
            "UTF8",
            "--locale=C.UTF-8",
            "-N",
        ]
        command = [self._bin / "initdb", "-D", "data", *options]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self._user)

    def url(self, database):
        return f"postgresql://prao:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, name=None):
        name = name or f"t{uuid.uuid4().hex[:10]}"
        self.sql("postgres", f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, database, statement):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def start(self):
        options = ["-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        with (self.folder / "log").open("ab") as log:
            command = [self._bin / "postgres", "-D", "data", *options]
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, **self._user)
        ready = [self._bin / "pg_isready", "-q", "-h", "127.0.0.1", "-p", str(self.port)]
        until(lambda: self.process.poll() is not None or subprocess.run(ready).returncode == 0, timeout=60)
        assert self.process.poll() is None, (self.folder / "log").read_text()

    def stop(self):
        """As in a crash."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __enter__(self):
        self.start()
        self.new_database("prao")
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)


@pytest.fixture(scope="module")
def postgres():
    with Postgres() as server:
        yield server
