"""The program that `call_in_subprocess` starts: it makes one call, and asks its parent for the rest."""

import os
import sys
import threading
from collections.abc import Iterator, KeysView, ValuesView
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

from prao.agent.loading.modules import add_package
from prao.agent.tool_context import ToolContext
from prao.agent.tools import context_parameter
from prao.base.errors import RetryLater, ToolError
from prao.base.results import recorded
from prao.runtime.celery.users_app import adopt_when_used
from prao.runtime.django_setup import set_up_django
from prao.runtime.tools.bodies import Body

CONTEXT, MEMORY = 0, 1
"""The parent's objects go by number. Each list that memory gives out takes the next."""


class Address(NamedTuple):
    module: str
    tool: str
    role: str


class _Parent:
    def __init__(self, channel: Connection) -> None:
        self._channel, self._turn = channel, threading.Lock()

    def ask(self, number: int, method: str, /, *args: Any, **kwargs: Any) -> Any:
        arguments = [_listed(arg) for arg in args], {key: _listed(arg) for key, arg in kwargs.items()}
        with self._turn:
            self._channel.send(("ask", (number, method, *arguments)))
            kind, answer = self._channel.recv()
        if kind == "raised":
            raise answer
        return _Remote(self, answer) if kind == "kept" else answer

    def tell(self, outcome: tuple[str, Any]) -> None:
        with self._turn:
            self._channel.send(outcome)


class _Remote:
    """One of the parent's objects."""

    def __init__(self, parent: _Parent, number: int) -> None:
        self._parent, self._number = parent, number

    def __getattr__(self, method: str) -> Any:
        return partial(self._parent.ask, self._number, method)


def _listed(value: Any) -> Any:
    return [*value] if isinstance(value, Iterator | KeysView | ValuesView) else value


@dataclass(frozen=True, kw_only=True)
class _RemoteContext(ToolContext):
    parent: _Parent

    def read_file(self, name: str) -> bytes:
        return bytes(self.parent.ask(CONTEXT, "read_file", name))

    def attach(self, name: str, data: bytes | str) -> None:
        self.parent.ask(CONTEXT, "attach", name, data if isinstance(data, str) else bytes(data))


def _call(channel: Connection, parent: _Parent) -> Any:
    sys.path[:], packages = channel.recv()
    for package, folder in packages.items():
        add_package(package, folder)
    adopt_when_used()
    set_up_django()
    address, body, values, context = channel.recv()
    function = getattr(getattr(import_module(address.module), address.tool), address.role)
    if name := context_parameter(function):
        memory: Any = _Remote(parent, MEMORY)
        values[name] = _RemoteContext(**context, memory=memory, parent=parent)
    assert isinstance(body, Body)
    return recorded(body.run(function, values), "The result")


def main() -> None:
    channel = Connection(int(sys.argv[1]))
    # If the tool's own children held the channel, its crash would go unnoticed.
    os.set_inheritable(channel.fileno(), False)
    os.register_at_fork(after_in_child=channel.close)
    parent = _Parent(channel)
    try:
        outcome = "returned", _call(channel, parent)
    except ToolError as error:
        outcome = "raised", ToolError(str(error))
    except RetryLater as error:
        outcome = "raised", RetryLater(str(error), error.after)
    except BaseException as error:
        outcome = "raised", RuntimeError(f"{type(error).__name__}: {error}")
    parent.tell(outcome)


if __name__ == "__main__":
    main()
