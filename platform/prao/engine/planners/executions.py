"""A Python playbook that is under way in this process, and the cache that keeps it between steps."""

import inspect
import re
import sysconfig
import threading
import traceback
from collections import OrderedDict, deque
from collections.abc import Callable, Coroutine
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from typing import Any

from prao.agent.awaits import ONLY_FLOW, Answer, Gathered, Request, Round, is_users
from prao.agent.flow import Flow
from prao.agent.tools import inside_playbook
from prao.base.errors import PlaybookError, described

Function = Callable[..., Coroutine[Any, Any, Any]]

_CACHED = 256
_INSTALLED = sysconfig.get_path("stdlib"), sysconfig.get_path("purelib")


@dataclass(frozen=True)
class Returned:
    value: Any


@dataclass(frozen=True)
class Raised:
    error: BaseException
    line: str | None = None
    """Where the fault is, if the error's traceback does not say."""

    @property
    def place(self) -> str:
        """The innermost of the user's lines that the error passed through."""
        frames = [each for each in traceback.extract_tb(self.error.__traceback__) if is_users(each.filename)]
        own = [each for each in frames if not each.filename.startswith(_INSTALLED)] or frames
        return self.line or (f"{own[-1].filename}:{own[-1].lineno}" if own else "The playbook")

    @property
    def told(self) -> str:
        error, line = self.error, self.place
        said = described(error)
        needs_a_loop = re.search(r"event loop|async context|NoEventLoop|AsyncLibraryNotFound", said)
        return f"{line}: {said.rstrip('.')}. {ONLY_FLOW}" if needs_a_loop else f"{line}: {said}"


class Execution:
    """The suspended function. It runs on the caller's thread, so a debugger can stop in it."""

    def __init__(self, function: Function, flow: Flow, epoch: str) -> None:
        self.function, self.flow, self.epoch = function, flow, epoch
        self.position = 0
        """How many awaits have been answered."""
        self.waiting: deque[Request[Any]] = deque()
        self.together = False
        """What it waits for was asked for in one `gather`."""
        self.gathered = False
        """The same, but also where that is a single call."""
        self.ending: Returned | Raised | None = None
        self._answers: list[Answer] = []
        self._coroutine: Coroutine[Any, Any, Any] | None = None
        self._variables = copy_context()
        self._variables.run(inside_playbook.set, True)

    def start(self, data: Callable[[], Any]) -> None:
        """Run it up to its first await. `data` gives its second argument, if it takes one."""

        async def play() -> Any:
            takes_data = len(inspect.signature(self.function).parameters) > 1
            return await self.function(self.flow, *([data()] if takes_data else []))

        self._coroutine = play()
        self._resume(None)

    def answer(self, answer: Answer) -> None:
        """Answer the first of `waiting`. After the last of them, the function goes on."""
        self.waiting.popleft()
        self._answers.append(answer)
        self.position += 1
        if not self.waiting:
            answers, self._answers = self._answers, []
            self._resume(answers)

    def run_inside(self, function: Callable[[], Any]) -> Any:
        return self._variables.run(function)

    def close(self) -> None:
        if self._coroutine:
            with suppress(Exception):  # its `finally` blocks run, and can do nothing
                self._variables.run(self._coroutine.close)

    def _resume(self, answers: list[Answer] | None) -> None:
        assert self._coroutine
        try:
            awaited = self._variables.run(self._coroutine.send, answers)
        except StopIteration as end:
            self.ending = self._forgotten_call() or Returned(end.value)
        except (Exception, SystemExit) as error:
            if type(error).__name__ == "BdbQuit":  # the user has left the debugger
                raise KeyboardInterrupt from None
            self.ending = Raised(error)
        else:
            if isinstance(awaited, Round):
                self.waiting, self.together = deque(awaited), len(awaited) > 1
                self.gathered = isinstance(awaited, Gathered)
            else:
                self.ending = Raised(PlaybookError(ONLY_FLOW), self._line())
                self.close()

    def _forgotten_call(self) -> Raised | None:
        for request in self.flow._unawaited:
            why = f"The call of {request.tool} was never awaited, so it was not made. Put `await` before it."
            return Raised(PlaybookError(why), request.line)
        return None

    def _line(self) -> str | None:
        """The innermost of the user's lines at which it is suspended."""
        line, awaited = None, self._coroutine
        while inspect.iscoroutine(awaited) and awaited.cr_frame:
            if is_users(awaited.cr_code.co_filename):
                line = f"{awaited.cr_code.co_filename}:{awaited.cr_frame.f_lineno}"
            awaited = awaited.cr_await
        return line


class Executions:
    """Keeps a long playbook's cost linear. It is never the truth: any worker can start from the top."""

    def __init__(self, size: int = _CACHED) -> None:
        self._size = size
        self._kept: OrderedDict[str, Execution] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, key: str) -> Execution | None:
        """It leaves the cache, so that two threads never share one."""
        with self._lock:
            return self._kept.pop(key, None)

    def keep(self, key: str, execution: Execution) -> None:
        with self._lock:
            dropped = [self._kept.pop(key)] if key in self._kept else []
            self._kept[key] = execution
            while len(self._kept) > self._size:
                dropped.append(self._kept.popitem(last=False)[1])
        for each in dropped:
            each.close()
