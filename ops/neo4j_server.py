"""A real Neo4j on loopback, from the jars that its makers publish for Maven. Needs mvn, and Java 17 or 21.

    python ops/neo4j_server.py FOLDER [--port 7687]

It runs until interrupted. The data lives in FOLDER, beside `prao.env`, which holds the settings to reach it.
"""

import argparse
import hashlib
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Self

from filelock import FileLock
from neo4j import GraphDatabase
from neo4j.exceptions import AuthError, DriverError, Neo4jError
from platformdirs import user_cache_path

POM = Path(__file__).with_name("neo4j-pom.xml")
LIST_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:build-classpath"
OPENED_TO_NEO4J = ["java.nio", "java.io", "sun.nio.ch"]
STARTUP_SECONDS = 170

CONFIGURATION = """\
server.default_listen_address=127.0.0.1
server.bolt.enabled=true
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.http.enabled=false
server.https.enabled=false
dbms.security.auth_enabled=true
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.memory.pagecache.size=256m
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
"""


class CannotStart(Exception):
    """Neo4j could not be fetched or started."""


def class_path() -> str:
    """Neo4j's jars. Maven is asked only the first time."""
    listing = user_cache_path("prao") / f"neo4j-{hashlib.sha256(POM.read_bytes()).hexdigest()[:12]}.classpath"
    listing.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{listing}.lock"):
        if not listing.exists() or not all(map(os.path.isfile, listing.read_text().split(os.pathsep))):
            fetch = [_program("mvn"), "-B", "-q", "-f", str(POM), LIST_JARS, f"-Dmdep.outputFile={listing}"]
            maven = subprocess.run(fetch, capture_output=True, text=True)
            if maven.returncode:
                raise CannotStart(
                    f"Maven could not fetch Neo4j:\n{maven.stdout[-2000:]}{maven.stderr[-2000:]}"
                )
        return listing.read_text()


def _program(name: str) -> str:
    if found := shutil.which(name):
        return found
    raise CannotStart(f"{name} is not on PATH. Install Maven, and Java 17 or 21.")


class Neo4jServer:
    """Can be stopped and started again, on the same data and port. Port 0 takes a free one."""

    user = "neo4j"

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.port = port or _claimable(0)
        self.url = f"bolt://127.0.0.1:{self.port}"
        if not (self.folder / "password").exists():
            self._write_secret("password", secrets.token_hex(16))
        self.password = (self.folder / "password").read_text()
        self.process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @property
    def env(self) -> dict[str, str]:
        return {
            "PRAO_NEO4J_URL": self.url,
            "PRAO_NEO4J_USER": self.user,
            "PRAO_NEO4J_PASSWORD": self.password,
        }

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Return once it answers queries. Does nothing if it is running."""
        if self.process:
            return
        _claimable(self.port)
        (self.folder / "neo4j.conf").write_text(CONFIGURATION.format(port=self.port))
        self._write_secret("prao.env", "".join(f"{name}={value}\n" for name, value in self.env.items()))
        java = [_program("java"), "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += [f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in OPENED_TO_NEO4J]
        java += [
            "org.neo4j.server.CommunityEntryPoint",
            f"--home-dir={self.folder}",
            f"--config-dir={self.folder}",
        ]
        environment = os.environ | {"CLASSPATH": class_path()}
        with (self.folder / "console.log").open("wb") as log:
            self.process = subprocess.Popen(
                java, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.folder
            )
        # Its input closes when this process dies, even by SIGKILL, and then it ends the server.
        watch = ["sh", "-c", 'read _; kill "$0"', str(self.process.pid)]
        self._watchdog = subprocess.Popen(watch, stdin=subprocess.PIPE)
        try:
            self._await_ready(self.process)
        except BaseException:
            self.stop(kill=True)
            raise

    def stop(self, *, kill: bool = False) -> None:
        """Shut down in good order, or with `kill` as in a crash."""
        if self._watchdog:
            self._watchdog.kill()
            self._watchdog.communicate()
        if self.process:
            if not kill:
                self.process.terminate()
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(30)
            self.process.kill()
            self.process.wait()
        self.process = self._watchdog = None

    def _await_ready(self, process: subprocess.Popen[bytes]) -> None:
        deadline = time.monotonic() + STARTUP_SECONDS
        while process.poll() is None and time.monotonic() < deadline:
            with suppress(DriverError, Neo4jError):
                try:
                    self._query(self.password, "neo4j", "CALL db.ping()")
                    return
                except AuthError:  # A new server takes only its factory password, and only to change it.
                    self._query(
                        "neo4j", "system", "ALTER CURRENT USER SET PASSWORD FROM 'neo4j' TO $password"
                    )
            time.sleep(0.2)
        raise CannotStart(f"Neo4j did not start:\n{(self.folder / 'console.log').read_text()[-2000:]}")

    def _query(self, password: str, database: str, query: str) -> None:
        with (
            GraphDatabase.driver(self.url, auth=(self.user, password)) as driver,
            driver.session(database=database) as session,
        ):
            session.run(query, password=self.password).consume()

    def _write_secret(self, name: str, text: str) -> None:
        (self.folder / name).touch(mode=0o600)
        (self.folder / name).write_text(text)


def _claimable(port: int) -> int:
    try:
        with socket.create_server(("127.0.0.1", port)) as probe:
            return int(probe.getsockname()[1])
    except (OSError, OverflowError) as error:
        raise CannotStart(f"Port {port} cannot be used: {error}. Choose another.") from error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--port", type=int, default=7687, help="0 takes a free one")
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt), Neo4jServer(arguments.folder, arguments.port) as server:
            print(f"Neo4j is ready at {server.url}. Settings: {server.folder / 'prao.env'}", flush=True)
            if server.process and server.process.wait():
                raise CannotStart(f"Neo4j stopped by itself. See {server.folder / 'console.log'}.")
    except CannotStart as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
