"""`Flow`: all that a Python playbook can do to the world."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Coroutine, Mapping, Sequence
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Concatenate, Literal, NoReturn, ParamSpec, TypeVar, overload

from prao.agent.arguments import in_one_order
from prao.agent.awaits import Gathering, Request, Unawaited, adapter_for, as_type, return_type
from prao.agent.tool_context import ToolContext
from prao.agent.tools import Tool, context_parameter
from prao.base.errors import CallFailed, InvalidInput, PlaybookError, suggest
from prao.base.records import Record
from prao.base.results import MAX_RESULT
from prao.base.values import checked, fingerprint

if TYPE_CHECKING:
    from prao.agent.agent import Agent
    from prao.run.signals import Signal

P = ParamSpec("P")
R = TypeVar("R")
A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")
Length = float | str | timedelta

ONCE = "once"


class Arrival(Record):
    """An event that `Flow.wait` has taken, with its `id`, `type`, `text` and `data`.

    `subject` is who or what it is about, `source` where it came from, and `at` when.
    """

    id: str
    type: str
    text: str = ""
    data: dict[str, Any] = {}
    subject: str | None = None
    source: str = ""
    at: datetime | None = None


class Flow:
    """The first argument of a Python playbook. Each `await` on it is a durable step under the guards.

    After a restart the function runs again from the top, and each `await` that has been answered gets its
    recorded answer. So the function must do the same again: take the time from `now`, and anything else that
    would differ from `once`.
    """

    id: str
    """The run's id."""
    signal: "Signal"
    """What started the run: its `text`, `data` and `subject`, and in a conversation its later `messages`."""
    settings: Mapping[str, Any]
    """The agent's settings, less its secrets."""
    now: datetime
    """When the last `await` was answered, or else when the playbook began."""
    has_model: bool
    """Whether a model is set. Without one, `judge` and `solve` ask a person."""
    tools: Collection[str]
    """The names of the tools that the agent lists."""

    def __init__(self, unlisted: Collection[str]) -> None:
        """The engine makes it. `unlisted` are the meta tools, which need not be listed."""
        self._unlisted = unlisted
        self._unawaited = Unawaited()
        self._trusted: set[str] = set()
        self._has_asked_model = False

    @overload
    def call(self, tool: str, /, **args: Any) -> Awaitable[Any]: ...
    @overload
    def call(
        self,
        tool: Callable[Concatenate[ToolContext, P], Coroutine[Any, Any, R]],
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Awaitable[R]: ...
    @overload
    def call(
        self, tool: Callable[Concatenate[ToolContext, P], R], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[R]: ...
    @overload
    def call(
        self, tool: Callable[P, Coroutine[Any, Any, R]], /, *args: P.args, **kwargs: P.kwargs
    ) -> Awaitable[R]: ...
    @overload
    def call(self, tool: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Awaitable[R]: ...
    def call(self, tool: Any, /, *args: Any, **kwargs: Any) -> Awaitable[Any]:
        """Call one of the agent's tools with `args` and `kwargs`, leaving out its `ctx`.

        With the tool itself as `tool`, the result has the type that the tool declares. With its name, the
        result is JSON. A call that fails raises CallFailed, and one that a rule or a person refuses raises
        CallDenied. A write whose service is not connected gives a `Draft`.
        """
        name = self._listed(tool)
        if isinstance(tool, str):
            if args:
                raise PlaybookError(f"Name each argument of {name}, since the tool is given by its name.")
            return self._request(name, kwargs)
        try:
            given = _signature(tool.function).bind_partial(*args, **kwargs).arguments
        except TypeError as error:
            raise PlaybookError(f"{name} cannot be called like this: {error}.") from None
        return self._request(name, given, partial(_result_of, tool))

    @overload
    def gather(self, one: Awaitable[A], two: Awaitable[B], /) -> Awaitable[tuple[A, B]]: ...
    @overload
    def gather(
        self, one: Awaitable[A], two: Awaitable[B], three: Awaitable[C], /
    ) -> Awaitable[tuple[A, B, C]]: ...
    @overload
    def gather(
        self, *calls: Awaitable[R], return_exceptions: Literal[False] = False
    ) -> Awaitable[Sequence[R]]: ...
    @overload
    def gather(self, *calls: Awaitable[R], return_exceptions: bool) -> Awaitable[Sequence[R | Exception]]: ...
    def gather(self, *calls: Awaitable[Any], return_exceptions: bool = False) -> Awaitable[Any]:
        """Await several `calls`, or helpers that make calls, and return their results in order.

        Reads and children that stand together run side by side. Writes are made one at a time. If a call
        fails, the others still finish. Its error is then raised or, with `return_exceptions`, returned.
        """
        return Gathering(calls, return_exceptions)

    def wait(
        self,
        event: str | None = None,
        *,
        subject: str | None = None,
        where: str | None = None,
        timeout: Length | None = None,
        until: datetime | None = None,
    ) -> Awaitable[Arrival | None]:
        """Wait for an event of the type `event`, holding no worker. Return it, or None once time is up.

        `subject`, and `where` (a CEL condition on `event`), narrow the event. The time is up after `timeout`,
        such as `"3d"`, or at `until`.
        """
        args = _given(event=event, subject=subject, where=where, timeout=_length(timeout), until=until)
        return self._request("wait", args, lambda result: result["event"] and Arrival(**result["event"]))

    def sleep(self, length: Length | datetime) -> Awaitable[None]:
        """Wait, holding no worker, for a `length` (seconds, or text such as `"3d"`) or until a time."""
        args = {"until": length} if isinstance(length, datetime) else {"timeout": _length(length)}
        return self._request("wait", args, lambda _: None)

    @overload
    def ask(self, question: str, output: type[R]) -> Awaitable[R]: ...
    @overload
    def ask(self, question: str, *, choices: Sequence[R]) -> Awaitable[R]: ...
    @overload
    def ask(self, question: str) -> Awaitable[str]: ...
    @overload
    def ask(self, question: str, output: Any) -> Awaitable[Any]: ...
    def ask(
        self, question: str, output: Any = None, *, choices: Sequence[Any] | None = None
    ) -> Awaitable[Any]:
        """Ask a person a `question` through the inbox, and return the answer.

        The answer is one of `choices`, or of the type `output` (a JSON schema will do), or else text.
        """
        return self._question("ask_human", _given(question=question), output, choices)

    @overload
    def judge(
        self, question: str, input: Any = None, *, output: type[R], final: bool = False
    ) -> Awaitable[R]: ...
    @overload
    def judge(
        self, question: str, input: Any = None, *, choices: Sequence[R], final: bool = False
    ) -> Awaitable[R]: ...
    @overload
    def judge(
        self, question: str, input: Any = None, output: Any = None, *, final: bool = False
    ) -> Awaitable[Any]: ...
    def judge(
        self,
        question: str,
        input: Any = None,
        output: Any = None,
        *,
        choices: Sequence[Any] | None = None,
        final: bool = False,
    ) -> Awaitable[Any]:
        """Have the model answer one `question` about `input`, with no tools.

        The answer is one of `choices`, or of the type `output` (a JSON schema will do), or else text. With
        `final`, the agent's strongest model answers.
        """
        if output is None and isinstance(input, type):  # written as `ask` is
            input, output = None, input
        return self._question(
            "judge", _given(question=question, input=input, final=final or None), output, choices
        )

    @overload
    def solve(
        self,
        goal: str,
        input: Any = None,
        *,
        tools: Sequence[Callable[..., Any] | str] | None = None,
        output: type[R],
        limits: Mapping[str, int] | None = None,
        memory: bool = True,
    ) -> Awaitable[R]: ...
    @overload
    def solve(
        self,
        goal: str,
        input: Any = None,
        *,
        tools: Sequence[Callable[..., Any] | str] | None = None,
        output: Any = None,
        limits: Mapping[str, int] | None = None,
        memory: bool = True,
    ) -> Awaitable[Any]: ...
    def solve(
        self,
        goal: str,
        input: Any = None,
        *,
        tools: Sequence[Callable[..., Any] | str] | None = None,
        output: Any = None,
        limits: Mapping[str, int] | None = None,
        memory: bool = True,
    ) -> Awaitable[Any]:
        """Have the model work toward a `goal` with some of the agent's `tools`, and return what it finds.

        It sees the job and `input` or, with no `input`, the calls so far. By default it gets the tools that
        only read. Its result is of the type `output` (a JSON schema will do), or else text. `limits` may set
        `model_calls` (12) and `tool_calls` (50). If it gives up or reaches a limit, CallFailed is raised.
        With `memory` false, nothing is recalled into its prompts.
        """
        names = None if tools is None else [self._listed(each) for each in tools]
        args = _given(goal=goal, input=input, tools=names, limits=limits, memory=None if memory else False)
        return self._question("solve", args, output, None)

    @overload
    def delegate(
        self, agent: "Agent[A, R]", text: str = "", *, data: A | Mapping[str, Any] | None = None
    ) -> Awaitable[R]: ...
    @overload
    def delegate(self, agent: str, text: str = "", *, data: Any = None) -> Awaitable[Any]: ...
    def delegate(self, agent: Any, text: str = "", *, data: Any = None) -> Awaitable[Any]:
        """Give `agent` a job with this `text` and `data`, and return its output.

        The child run spends this run's budget. If it does not succeed, CallFailed is raised.
        """
        name, kind = (agent, Any) if isinstance(agent, str) else (agent.name, agent.output or Any)

        def output_of(child: dict[str, Any]) -> Any:
            if child["status"] != "succeeded":
                why = child.get("failure", {}).get("message", "")
                raise CallFailed(
                    f"The run {child['run_id']} of {name} is {child['status']}. {why}".strip(), "delegate"
                )
            return as_type(kind, child["output"], f"The output of {name}")

        return self._request("delegate", _given(agent=name, text=text, data=data), output_of)

    def emit(
        self, type: str, text: str = "", *, data: Any = None, subject: str | None = None
    ) -> Awaitable[str]:
        """Announce an event of this `type` with `text` and `data`, and return its id.

        `subject` is by default this run's.
        """
        args = _given(type=type, text=text, data=data, subject=subject)
        return self._request("emit", args, lambda result: str(result["event_id"]))

    def decide(self, key: str, ruling: str, reason: str = "", *, overrule: bool = False) -> Awaitable[None]:
        """Record a `ruling` under `key`, with its `reason`. Every later prompt about the subject shows it.

        Changing a ruling takes `overrule`.
        """
        return self._request("decide", _given(key=key, ruling=ruling, reason=reason, overrule=overrule))

    def decisions(self) -> Awaitable[list[dict[str, str]]]:
        """Return the rulings of this run and its subject. Each has a `key`, `ruling` and `reason`."""
        return self._request("read_decisions", {})

    def escalate(self, summary: str, *, reply: str | None = None) -> Awaitable[NoReturn]:
        """Hand the job to a person, who reads `summary`. `reply` is what the sender gets meanwhile."""
        return self._request("escalate", _given(summary=summary, reply=reply))

    def once(self, function: Callable[[], R]) -> Awaitable[R]:
        """Call `function`, such as `uuid.uuid4`, and record its value, which a restart then gets again.

        A crash can make it run twice, so it must change nothing.
        """
        if isinstance(function, Tool) or inspect.iscoroutinefunction(function) or not callable(function):
            raise PlaybookError("run.once takes a plain function of no arguments. For a tool, use run.call.")
        args = {"function": getattr(function, "__name__", "a function")}
        return self._request(ONCE, args, partial(_from_once, function), partial(_for_once, function))

    def trust(self, *values: Any) -> None:
        """Say that no model chose these `values`, so that the provenance guard lets them be targets.

        It needs no `await`, and must come before the first `judge` or `solve`. It covers an argument that
        equals one of them as a whole. In a job that a model has sent, it does nothing.
        """
        if self._has_asked_model:
            raise PlaybookError("run.trust must come before the playbook's first judge or solve. Move it up.")
        if not self.signal.by_model:
            self._trusted.update(fingerprint(_stored(each, "A value for run.trust")) for each in values)

    def _not_trusted(self, args: Mapping[str, Any]) -> list[str]:
        """For the engine: the names of the arguments that a model may have chosen."""
        return [name for name in args if not (self._trusted and fingerprint(args[name]) in self._trusted)]

    def _listed(self, tool: Any) -> str:
        if not isinstance(tool, Tool | str):
            raise PlaybookError(
                f"{getattr(tool, '__name__', tool)} is not a tool. Put @tool(effect=…) above it."
            )
        name = tool if isinstance(tool, str) else tool.name
        if name not in self.tools and name not in self._unlisted:
            raise PlaybookError(
                f'The agent does not list the tool "{name}". {suggest(name, self.tools)} Add it to `tools`. '
                "If that has been done since this run began, retry the run with --latest."
            )
        return name

    def _question(
        self, tool: str, args: dict[str, Any], output: Any, choices: Sequence[Any] | None
    ) -> Request[Any]:
        self._has_asked_model |= tool != "ask_human"
        if choices is not None:
            spelt = _stored(list(choices), "The choices")
            return self._request(tool, args | {"choices": spelt}, lambda answer: choices[spelt.index(answer)])
        if output is None or isinstance(output, dict):
            return self._request(tool, args | _given(schema=output))
        convert = partial(as_type, output, what="The answer", error=partial(CallFailed, tool=tool))
        return self._request(tool, args | {"schema": _schema_of(output)}, convert)

    def _request(
        self,
        tool: str,
        args: Mapping[str, Any],
        convert: Callable[[Any], Any] = lambda result: result,
        body: Callable[..., Any] | None = None,
    ) -> Request[Any]:
        return Request(tool, _stored(dict(args), f"An argument of {tool}"), convert, self._unawaited, body)


def _given(**args: Any) -> dict[str, Any]:
    return {name: value for name, value in args.items() if value is not None}


def _length(length: Length | None) -> float | str | None:
    return length.total_seconds() if isinstance(length, timedelta) else length


def _stored(value: Any, what: str) -> Any:
    try:
        return in_one_order(checked(value, what, MAX_RESULT), value)
    except InvalidInput as error:
        raise PlaybookError(f"{error} Use plain data, a dataclass or a pydantic model.") from None


@lru_cache(maxsize=1024)
def _schema_of(kind: Any) -> dict[str, Any]:
    return adapter_for(kind).json_schema()


@lru_cache(maxsize=1024)
def _signature(function: Callable[..., Any]) -> inspect.Signature:
    own = inspect.signature(function).parameters.values()
    return inspect.Signature([each for each in own if each.name != context_parameter(function)])


def _result_of(tool: Tool[..., Any], result: Any) -> Any:
    """Never CallFailed, which would tell the playbook that the call was not made."""
    if isinstance(result, dict) and set(result) == {"unrecorded"}:
        raise PlaybookError(
            f"{tool.name} was called, but its result cannot be stored. {result['unrecorded']}"
        )
    if result is None and tool.options.effect != "read":  # a person has said only that it happened
        return None
    return as_type(return_type(tool.function), result, f"{tool.name} was called, but its result")


_ONCE_TYPES = {"UUID", "datetime", "date", "time", "timedelta", "Decimal", "tuple", "set", "frozenset"}


def _for_once(function: Callable[[], Any]) -> dict[str, Any]:
    value = function()
    kind = type(value)
    stored = {"value": _stored(value, "The value for run.once")}
    if kind.__name__ in _ONCE_TYPES and kind.__module__ in ("uuid", "datetime", "decimal", "builtins"):
        stored["type"] = f"{kind.__module__}:{kind.__name__}"
    if _from_once(function, stored) != value:
        raise PlaybookError(
            f"The value for run.once, a {kind.__name__}, would not come back from JSON as it is. "
            "Give the function a return annotation, or return plain data."
        )
    return stored


def _from_once(function: Callable[[], Any], stored: dict[str, Any]) -> Any:
    from pkgutil import resolve_name

    kind = return_type(function) if inspect.isfunction(function) else Any
    if kind is Any and "type" in stored:
        kind = resolve_name(stored["type"])
    return as_type(kind, stored["value"], "The value for run.once")
