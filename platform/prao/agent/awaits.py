"""What a Python playbook awaits, and what it gets back. The engine drives these, and no event loop does."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Generator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any, Generic, NamedTuple, NoReturn, TypeVar, get_type_hints

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_json

from prao.base.errors import CallDenied, CallFailed, NothingFound, PlaybookError
from prao.base.values import shortened, validation_message

R = TypeVar("R")

_OURS = tuple(f"{Path(__file__).parents[1] / name}/" for name in ("agent", "engine", "base", "runtime"))
_LIBRARY = str(Path(inspect.__file__).with_name("asyncio"))
_ASYNC = ("anyio", "sniffio", "httpx", "httpx2", "httpcore", "httpcore2", "aiohttp")
ONLY_FLOW = (
    "A playbook may await only what `run` gives it, or its own `async def` helpers. Use `run.sleep` for "
    "asyncio.sleep and `run.gather` for asyncio.gather, and put any other I/O into a tool, for `run.call`."
)


class Draft:
    """What `run.call` gives for a write that was not made, because its service is not connected.

    It is false in an `if`. `tool` and `args` are the call's, and `note` says which settings are missing.
    """

    def __init__(self, tool: str, args: dict[str, Any], note: str) -> None:
        self.tool, self.args, self.note = tool, args, note

    def __bool__(self) -> bool:
        return False

    def __getitem__(self, key: object) -> NoReturn:
        raise CallFailed(f"{self.tool} has no result. {self.note}", self.tool)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        raise CallFailed(f"{self.tool} has no result. {self.note}", self.tool)


class _FoundNothing(CallFailed, NothingFound):
    """So that a playbook can catch it under either name."""


class Answer(NamedTuple):
    status: str
    result: Any
    error: str | None
    nothing_found: bool
    position: int
    """In the run's journal."""
    edit: str | None = None
    """What a person changed before approving it, in words."""


class Unawaited(dict["Request[Any]", None]):
    """A playbook's calls that have been made up, and not yet awaited."""

    closed = False
    """The function is being thrown away, so the awaits in its `finally` blocks must come to nothing."""


@dataclass(eq=False)
class Request(Generic[R]):
    """One call. Nothing happens until it is awaited."""

    tool: str
    args: dict[str, Any]
    convert: Callable[[Any], R]
    """Makes the playbook's value from the stored JSON."""
    unawaited: Unawaited
    body: Callable[..., Any] | None = None
    """For a call whose code is the playbook's own."""
    by_model: bool = False
    """A model chose the call, as in a Pydantic AI agent."""
    line: str = field(default_factory=lambda: users_line(sys._getframe()))

    def __post_init__(self) -> None:
        self.unawaited[self] = None

    def __await__(self) -> Generator[Any, Any, R]:
        if self.unawaited.closed:
            raise GeneratorExit
        if self not in self.unawaited:
            raise PlaybookError(
                f"This call of {self.tool} was awaited before. Keep its result in a variable."
            )
        del self.unawaited[self]
        answer: Answer
        try:
            (answer,) = yield Round([self])
        except GeneratorExit:
            self.unawaited.closed = True
            raise
        try:
            value: R = self._value(answer)
        except CallFailed as error:
            vars(error)["position"] = answer.position
            raise
        return value

    def _value(self, answer: Answer) -> Any:
        if answer.status == "drafted":
            return Draft(self.tool, answer.result["draft"], answer.result["note"])
        if answer.error is not None:
            kind = CallDenied if answer.status == "denied" else CallFailed
            raise (_FoundNothing if answer.nothing_found else kind)(answer.error, self.tool)
        return self.convert(answer.result)


class Round(list[Request[Any]]):
    """The calls that a playbook waits for together."""


class Gathered(Round):
    """A round that comes from a `gather`, however few its calls."""


@dataclass
class Gathering:
    """Takes several awaitables forward side by side, always in the same order."""

    awaitables: Sequence[Awaitable[Any]]
    return_exceptions: bool

    def __await__(self) -> Generator[Any, Any, Any]:
        for each in self.awaitables:
            if not inspect.isawaitable(each):
                raise PlaybookError(
                    f"run.gather got {shortened(repr(each), 60)}. Give it calls with no `await`."
                )
        branches = dict(enumerate(each.__await__() for each in self.awaitables))
        results: list[Any] = [None] * len(branches)
        errors: dict[int, Exception] = {}
        answers: dict[int, Any] = dict.fromkeys(branches)
        while answers:
            rounds: dict[int, Round] = {}
            for place, answer in answers.items():
                try:
                    rounds[place] = branches[place].send(answer)
                except StopIteration as end:
                    results[place] = end.value
                except Exception as error:
                    # The others go on, so that none is left with half of its writes made.
                    if not isinstance(error, CallFailed) and not self.return_exceptions:
                        raise
                    results[place] = errors[place] = error
            if not all(isinstance(each, Round) for each in rounds.values()):
                raise PlaybookError(ONLY_FLOW)
            try:
                given = iter(
                    (yield Gathered(call for each in rounds.values() for call in each)) if rounds else ()
                )
            except GeneratorExit:
                for branch in branches.values():
                    branch.close()
                raise
            answers = {place: [next(given) for _ in each] for place, each in rounds.items()}
        if errors and not self.return_exceptions:
            raise errors[min(errors)]
        return results


def is_users(filename: str) -> bool:
    library = filename.startswith(_LIBRARY) or any(f"site-packages/{name}/" in filename for name in _ASYNC)
    return not (library or filename.startswith((*_OURS, "<frozen", "<string")))


def users_line(frame: FrameType | None) -> str:
    """The innermost place that is not prao's own, as `file:line`."""
    while frame and not is_users(frame.f_code.co_filename):
        frame = frame.f_back
    return f"{frame.f_code.co_filename}:{frame.f_lineno}" if frame else "the playbook"


@lru_cache(maxsize=1024)
def adapter_for(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


@lru_cache(maxsize=1024)
def return_type(function: Callable[..., Any]) -> Any:
    """Any, where the function states none that pydantic can read."""
    try:
        kind = get_type_hints(function, include_extras=True).get("return", Any)
        adapter_for(kind).json_schema()
    except (NameError, TypeError, PydanticUserError):
        return Any
    return kind


@lru_cache(maxsize=1024)
def data_type(playbook: Callable[..., Any]) -> Any:
    """The type that a playbook states for its second argument, or Any."""
    names = list(inspect.signature(playbook).parameters)[1:]
    try:
        return get_type_hints(playbook, include_extras=True).get(names[0], Any) if names else Any
    except NameError:
        return Any


def as_type(kind: Any, value: Any, what: str, error: Callable[[str], Exception] = PlaybookError) -> Any:
    """Return stored JSON as a value of type `kind`."""
    if kind is Any:
        return value
    try:
        return adapter_for(kind).validate_json(to_json(value))
    except ValidationError as refusal:
        name = getattr(kind, "__name__", kind)
        raise error(f"{what}, {shortened(value, 200)}, is no {name}. {validation_message(refusal)}") from None
