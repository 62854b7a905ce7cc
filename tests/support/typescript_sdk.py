"""The TypeScript SDK's MCP client. It is installed once from npm into the user's cache."""

import json
import os
import subprocess
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tests.support.needs import missing, program

_VERSION = "1.32.3"
_SCRIPT = Path(__file__).with_name("typescript_sdk.mjs")


def _installed():
    folder = user_cache_path("prao") / f"mcp-typescript-{_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if not (folder / "ready").exists():
            package = f"@modelcontextprotocol/sdk@{_VERSION}"
            command = [
                program("npm"),
                "install",
                "--prefix",
                folder,
                "--ignore-scripts",
                "--no-audit",
                package,
            ]
            if subprocess.run(command, capture_output=True).returncode:
                missing(f"npm could not install {package}")
            (folder / "ready").touch()
    return folder


def call_from_typescript(server, calls, env=None):
    """`server` has `url` and `token`, or `command`, `args` and `cwd`. A `run_id` is the last call's."""
    given = json.dumps(server | {"calls": calls})
    command = [program("node"), "--input-type=module", "--eval", _SCRIPT.read_text(), given]
    done = subprocess.run(command, cwd=_installed(), env=env or os.environ, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
