"""Runs a tool's function in a process that, unlike a thread, can be killed."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import fields
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

import psutil

from prao.agent.loading import modules
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool
from prao.base.durations import format_duration
from prao.base.errors import PraoError, ToolError
from prao.memory.api.lists import LearnedList, SeenList
from prao.runtime.tools.bodies import Body
from prao.runtime.tools.subprocess_child import Address

# Reads a pipe that only we hold open, and kills its process group when that closes, however we end.
# A thread in the child could not: a tool that never lets go of the GIL would keep it from running.
_GUARD = ["/bin/sh", "-c", "trap '' HUP INT TERM; read _; kill -s KILL 0"]
_SERVED_FROM_HERE = ("memory", "stored_files", "attached", "playbook_body")


def call_in_subprocess(
    tool: Tool[..., Any],
    function: Callable[..., Any],
    values: Mapping[str, Any],
    ctx: ToolContext,
    timeout: float,
) -> Any:
    """Call the tool's function, reconciler or undoer. Raises TimeoutError once the process is dead."""
    address = _address(tool, function)
    context = {f.name: getattr(ctx, f.name) for f in fields(ctx) if f.name not in _SERVED_FROM_HERE}
    kept = [ctx, ctx.memory]
    ours, theirs = Pipe()
    with ours, theirs, _child(theirs, timeout) as (child, timed_out), suppress(EOFError, OSError):
        # Two messages: the values may be of classes that only the first makes importable.
        ours.send((sys.path, modules.packages))
        ours.send(
            (
                address,
                Body.of(tool, function, timeout),
                dict(values),
                context | {"settings": dict(ctx.settings)},
            )
        )
        while (message := ours.recv())[0] == "ask":
            ours.send(_answer(kept, *message[1]))
        kind, outcome = message
        if kind == "raised":
            raise outcome
        return outcome
    if timed_out.is_set():
        raise TimeoutError(
            f"{tool.name} did not end within {format_duration(timeout)}, and its process was killed."
        )
    code = child.returncode
    ending = f"signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exit status {code}"
    raise RuntimeError(f"The process of {tool.name} ended without a result, with {ending}.")


def _address(tool: Tool[..., Any], function: Callable[..., Any]) -> Address:
    """Where a fresh process finds the function. The tool may be made in one module and named in another."""
    role = next(role for role in ("function", "reconciler", "undoer") if getattr(tool, role) is function)
    for module in (function.__module__, *sys.modules.copy()):
        for name, member in getattr(sys.modules.get(module), "__dict__", {}).copy().items():
            if member is tool and module not in ("__main__", "__mp_main__"):
                return Address(module, name, role)
    raise ToolError(f"{tool.name} cannot run in a subprocess. Define it at the top level of a module.")


@contextmanager
def _child(channel: Connection, timeout: float) -> Iterator[tuple[subprocess.Popen[bytes], threading.Event]]:
    quiet, timed_out = subprocess.DEVNULL, threading.Event()
    command = [sys.executable, "-P", "-u", "-m", "prao.runtime.tools.subprocess_child", str(channel.fileno())]
    with subprocess.Popen(
        _GUARD, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, process_group=0
    ) as guard:
        # What it prints goes to standard error, since standard output may be carrying `--json`.
        child = subprocess.Popen(
            command, stdin=quiet, stdout=2, pass_fds=[channel.fileno()], process_group=guard.pid
        )
        channel.close()

        def kill() -> None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(guard.pid, signal.SIGKILL)

        def expire() -> None:
            timed_out.set()
            with suppress(psutil.Error):  # a browser, for one, leaves the group
                for process in [*(tool := psutil.Process(child.pid)).children(recursive=True), tool]:
                    with suppress(psutil.Error):
                        process.kill()
            kill()

        timer = threading.Timer(timeout, expire)
        timer.daemon = True
        timer.start()
        try:
            yield child, timed_out
        finally:
            timer.cancel()
            timer.join()
            kill()
            child.kill()
            child.wait()


def _answer(kept: list[Any], number: int, method: str, args: list[Any], kwargs: Any) -> tuple[str, Any]:
    try:
        value = getattr(kept[number], method)(*args, **kwargs)
    except Exception as error:
        is_portable = isinstance(error, PraoError) or type(error).__module__ == "builtins"
        return "raised", error if is_portable else RuntimeError(f"{type(error).__name__}: {error}")
    if isinstance(value, SeenList | LearnedList):
        kept.append(value)
        return "kept", len(kept) - 1
    return "returned", value
