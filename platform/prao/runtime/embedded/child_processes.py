"""Child processes that cannot outlive this one."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from prao.runtime.embedded.home import open_log

# Reads a pipe that only we hold open. However we end, the pipe closes and the guard kills its process group.
# PDEATHSIG would fire when the starting thread ends, and macOS has nothing like it.
_GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]


class Tethered:
    """A child in its own process group, so that Ctrl-C reaches us alone and we choose what stops first."""

    def __init__(
        self,
        command: Sequence[str],
        *,
        log: Path,
        stdin: str = "",
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.log = log
        quiet = subprocess.DEVNULL
        self._guard = subprocess.Popen(
            _GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
        )
        try:
            with open_log(log) as output:
                self._child = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=output,
                    stderr=output,
                    cwd=cwd,
                    env=env,
                    process_group=self._guard.pid,
                )
        except OSError:
            self._guard.communicate()
            raise
        self.pid = self._child.pid
        assert self._child.stdin
        with suppress(BrokenPipeError), self._child.stdin as pipe:
            pipe.write(stdin.encode())

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    @property
    def killed(self) -> bool:
        return self._child.poll() == -signal.SIGKILL

    def stop(self, patience: float = 20) -> None:
        self._child.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._child.wait(patience)
        self.kill()

    def kill(self) -> None:
        if self._guard.returncode is None:  # until the guard is reaped, its id cannot be another group's
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._guard.pid, signal.SIGKILL)
            self._guard.communicate()
        self._child.wait()
