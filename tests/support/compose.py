"""The services of docker-compose.yml as plain processes, for machines with no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from prao.runtime.embedded.child_processes import Tethered
from prao.runtime.embedded.conda import conda_program
from tests.support.needs import ROOT, missing
from tests.support.waiting import free_port, until

_PORTS = (5555, 6333, 6379, 6380, 6381, 8700, 9090, 26379, 26380, 26381)


def from_conda(name, package):
    try:
        return conda_program(name, package, name)
    except Exception as error:
        missing(f"{name} could not be installed from conda-forge: {error}")


def new_project(folder):
    """A copy of the files that Compose reads, with a new .env."""
    shutil.copytree(ROOT / "ops" / "monitoring", folder / "ops" / "monitoring")
    for name in ("docker-compose.yml", ".env.example", "ops/new_env.py"):
        shutil.copy(ROOT / name, folder / name)
    subprocess.run([sys.executable, folder / "ops" / "new_env.py"], check=True)
    return folder


def compose_config(project, **variables):
    program = from_conda("docker-compose", "docker-compose >=2.24")
    command = [program, "--profile", "*", "config", "--format", "json"]
    env = {"PATH": os.environ["PATH"], "HOME": str(project)} | variables
    return subprocess.run(command, cwd=project, env=env, capture_output=True, text=True)


class PlainStack:
    """Commands, variables and health checks are Compose's own. Only addresses and mount points change.

    `ports` gives the servers that the caller runs. Every other port becomes a free one on loopback.
    """

    def __init__(self, project, ports, **variables):
        config = compose_config(project, **variables)
        assert config.returncode == 0, config.stderr
        self.services, self.processes = json.loads(config.stdout)["services"], {}
        self.ports = {port: free_port() for port in _PORTS} | ports
        self._project, self._places = project, {}
        for service in self.services.values():
            for volume in service.get("volumes", []):
                self._places[volume["target"]] = project / volume["source"]
                self._places[volume["target"]].mkdir(parents=True, exist_ok=True)

    def url(self, port):
        return f"http://127.0.0.1:{self.ports[port]}"

    def local(self, text):
        hosts, ports = "|".join(self.services), "|".join(map(str, self.ports))
        text = text.replace("$$", "$")  # as Compose does when it starts a container
        text = re.sub(rf"\b({hosts})(?=[: ]\d)|^(redis|\w+-\d)$|0\.0\.0\.0", "127.0.0.1", text)
        text = re.sub(rf"(?<![\w-])({ports})\b", lambda port: str(self.ports[int(port[0])]), text)
        places = "|".join(self._places)
        return re.sub(rf"(?<![\w/])({places})\b", lambda place: str(self._places[place[0]]), text)

    def environment(self, name):
        own = {key: self.local(value) for key, value in self.services[name].get("environment", {}).items()}
        return os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"} | own

    def start(self, name, *, entrypoint=(), more=()):
        command = [*entrypoint, *map(self.local, self.services[name]["command"]), *more]
        log, env = self._project / f"{name}.log", self.environment(name)
        folder = self._project / f"{name}-data"
        folder.mkdir(exist_ok=True)
        self.processes[name] = Tethered(command, env=env, cwd=folder, log=log)

    def run(self, name, command):
        """As `docker compose exec`."""
        env, folder = self.environment(name), self._places["/data"]
        return subprocess.run(
            [*map(self.local, command)], env=env, cwd=folder, capture_output=True, text=True
        )

    def healthy(self, name):
        return self.run(name, self.services[name]["healthcheck"]["test"][1:]).returncode == 0

    def wait_until_healthy(self, name):
        process = self.processes[name]
        # The log first, which is far cheaper to poll than a health check.
        until(lambda: not process.running or "ready" in process.log.read_text().lower(), timeout=120)
        assert process.running, process.log.read_text()
        until(lambda: self.healthy(name), timeout=60)

    def close(self):
        for process in self.processes.values():
            process.kill()
            print(process.log.read_text())  # pytest shows it if the test has failed
