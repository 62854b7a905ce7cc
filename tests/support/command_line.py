"""The `prao` command in real processes, in a folder and a home of their own."""

import json
import os
import subprocess
import sys

import psutil
import pytest

from tests.support.waiting import until

AGENT = """\
name: shop
memory: false
input_schema: {type: object, required: [cents], properties: {cents: {type: integer}}}
tools:
  - look_up
  - {name: pay, needs_approval: args.cents > 100}
playbook:
  on_divergence: fail
  steps:
    - {id: found, tool: look_up, args: {hold: "${has(signal.data.hold) ? signal.data.hold : ''}"}}
    - {id: paid, tool: pay, args: {cents: "${signal.data.cents}"}}
  output: {paid: "${steps.paid.result}", said: "${signal.text}"}
"""
TOOLS = '''\
import time
from pathlib import Path

from prao import ToolContext, ToolError, tool

print("tools.py is loading")


@tool(effect="read", timeout=120)
def look_up(hold: str) -> str:
    """Find the order, once the file `hold` is gone."""
    while hold and Path(hold).exists():
        time.sleep(0.02)
    if Path("closed").exists():
        raise ToolError("The shop is closed.")
    return "found"


@tool(effect="irreversible", targets=[])
def pay(ctx: ToolContext, cents: int) -> int:
    """Pay."""
    ctx.attach("receipt.txt", f"{cents} cents".encode())
    return cents
'''


class CommandLine:
    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("PRAO_", "PYTEST_"))
        }
        self.env = inherited | {"PRAO_HOME": str(self.home)}
        self.write("agents/shop/agent.yaml", AGENT)
        self.write("agents/shop/tools.py", TOOLS)
        self._started = []

    def write(self, name, text=""):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *words):
        """The process's `out()` and `err()` are what it has printed so far."""
        out, err = (self.folder / f"{len(self._started)}.{stream}" for stream in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            command = [sys.executable, "-m", "prao", *map(str, words)]
            process = subprocess.Popen(
                command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        process.out, process.err = out.read_text, err.read_text
        self._started.append(process)
        return process

    def __call__(self, *words, status=0):
        process = self.start(*words)
        assert process.wait(120) == status, process.out() + process.err()
        assert "Traceback" not in process.err()
        return process

    def json(self, *words, status=0):
        return json.loads(self(*words, "--json", status=status).out())

    def processes(self):
        """Every live process that descends from these commands, even by way of one that has ended."""
        return [
            process
            for process in psutil.process_iter(["cwd", "status", "cmdline"])
            if (process.info["cwd"] or "/").startswith(str(self.folder))
            and process.info["status"] != psutil.STATUS_ZOMBIE
        ]

    def close(self):
        for process in self._started:
            process.kill()
            process.wait()
        until(lambda: not self.processes())


@pytest.fixture
def prao(tmp_path):
    command_line = CommandLine(tmp_path / "user")
    yield command_line
    command_line.close()
