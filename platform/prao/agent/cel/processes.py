"""Processes for evaluations that may take long. There they hold no worker's GIL, and can be stopped."""

import json
import os
import resource
import signal
import subprocess
import sys
from collections import defaultdict
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from typing import Any

from pydantic_core import to_json

from prao.agent.cel.evaluation import ADVICE, Failure, compiled, evaluate
from prao.base.results import decimals_in, with_decimals
from prao.base.values import MIB

SECONDS = 5.0
MAX_VALUE = 12 * MIB
"""Room for the largest result that a tool may give, and a little around it."""
_MEMORY = 512 * MIB
_WORN_AT = 120 * MIB
"""A process that has grown to this is ended, to give the memory back."""
_KEPT_IDLE = 2


class _Evaluator:
    def __init__(self) -> None:
        self.channel, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C lets a worker finish its steps
            )

    def close(self) -> int:
        self.channel.close()
        self.process.kill()
        return self.process.wait()


# By process id, since a forked child must not use its parent's. Each ends when its channel closes.
_idle: defaultdict[int, list[_Evaluator]] = defaultdict(list)


def _evaluator() -> _Evaluator:
    with suppress(IndexError):
        while True:
            evaluator = _idle[os.getpid()].pop()
            if evaluator.process.poll() is None:
                return evaluator
            evaluator.close()
    return _Evaluator()


def evaluate_apart(source: str, variables: dict[str, Any]) -> Any:
    """The value as JSON data. Raises Failure."""
    evaluator, is_worn = _evaluator(), True
    try:
        evaluator.channel.send((source, variables, SECONDS))
        fault, text, decimals, is_worn = evaluator.channel.recv()
    except (EOFError, OSError):
        status = evaluator.process.wait()
        if status == -signal.SIGALRM:
            raise Failure(f"took longer than the limit of {SECONDS:g} seconds. {ADVICE}") from None
        reason = f"ended its process with status {status}, as it does past {_MEMORY // MIB} MiB of memory"
        raise Failure(f"{reason}. {ADVICE}") from None
    finally:
        idle = _idle[os.getpid()]
        if is_worn or len(idle) >= _KEPT_IDLE:
            evaluator.close()
        else:
            idle.append(evaluator)
    if fault:
        raise Failure(fault)
    return with_decimals(json.loads(text), decimals)


def _answer(source: str, variables: dict[str, Any], seconds: float) -> tuple[str | None, bytes, str]:
    # With no handler, the signal ends the process whatever holds the GIL, and even if the worker has died.
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        value = evaluate(source, variables, has_decimals=True, is_large=True)
        text = to_json(value)
        if len(text) > MAX_VALUE:
            raise Failure(f"gave more than the limit of {MAX_VALUE // MIB} MiB. {ADVICE}")
        return None, text, decimals_in(value)
    except Failure as failure:
        return str(failure), b"", ""
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _serve() -> None:
    import psutil

    compiled("true")  # loads the library before any clock starts
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGALRM])
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError, OSError):  # macOS may refuse
        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    channel = Connection(0)
    with suppress(EOFError, OSError):
        while True:
            channel.send((*_answer(*channel.recv()), psutil.Process().memory_info().rss > _WORN_AT))


if __name__ == "__main__":
    _serve()
