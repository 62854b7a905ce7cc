"""`Agent`: the definition that `agent.yaml` gives, written in Python."""

import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, Literal, ParamSpec, overload

from typing_extensions import TypeVar

from prao.agent.awaits import users_line
from prao.agent.plans import Location
from prao.agent.tools import Effect, Tool, tool
from prao.base.errors import InvalidInput

if TYPE_CHECKING:
    from pydantic_ai.agent import AbstractAgent

    from prao.agent.flow import Flow

P = ParamSpec("P")
R = TypeVar("R")
In = TypeVar("In", default=Any)
Out = TypeVar("Out", default=Any)
Playbook = TypeVar("Playbook", bound=Callable[..., Coroutine[Any, Any, Any]])
Rule = bool | str | Callable[..., bool | Awaitable[bool]]


class Agent(Generic[In, Out]):
    """An agent, with its tools and its playbook. With no playbook, a model plans.

    Put it in the `agent.py` of an agent's folder, or in a module that `PRAO_IMPORTS` names.

    Args:
        name: What jobs are submitted to.
        input: The type of a job's `data`, such as a pydantic model.
        output: The type of a run's output.
        **keys: Any key of `agent.yaml`. An entry of `tools`, or its `name`, may also be the tool itself, and
            a tool's rule may be a function.
    """

    def __init__(
        self, name: str, *, input: type[In] | None = None, output: type[Out] | None = None, **keys: Any
    ) -> None:
        self.name, self.input, self.output = name, input, output
        self.place = _callers_place()
        """The file and the line where it is defined."""
        self.places: dict[Location, tuple[Path, int]] = {}
        self.tools: dict[str, Tool[..., Any]] = {}
        self.objects: dict[str, Any] = {}
        """The functions and types that `keys` refers to, by their references."""
        self.added_tools: list[dict[str, Any]] = []
        """The entries that `tool` has made. They come on top of `tools`, even where that is inherited."""
        self.keys: dict[str, Any] = {"name": name} | keys
        if isinstance(keys.get("tools"), list | tuple):
            self.keys["tools"] = [self._entry(each) for each in keys["tools"]]
        for key, kind in (("input_schema", input), ("output_schema", output)):
            kind = kind or keys.get(key)
            if not isinstance(kind, dict | str | None):
                self.keys[key] = self._refer(f"agent:{key}", kind)
        playbook = keys.get("playbook")
        if callable(playbook):
            self.keys["playbook"] = {}
            self.playbook(playbook)
        elif isinstance(playbook, dict) and callable(playbook.get("function")):
            self.keys["playbook"] = {key: value for key, value in playbook.items() if key != "function"}
            self.playbook(playbook["function"])

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"

    def tool(
        self,
        *,
        effect: Effect,
        needs_approval: Rule | None = None,
        deny_when: Rule = False,
        quota: Mapping[str, Any] | None = None,
        approvers: int | Mapping[str, Any] | None = None,
        queue: str | None = None,
        **options: Any,
    ) -> Callable[[Callable[P, R]], Tool[P, R]]:
        """Make a function a tool, and give it to this agent.

        A rule is true, false, CEL, or a function that names the tool's arguments that it needs, and `ctx`.

        Args:
            effect: `read`, `reversible` or `irreversible`.
            needs_approval: The rule for when a person must approve. By default, if it is irreversible.
            deny_when: The rule for when a call is refused.
            quota: A limit across all runs, such as `{"max": 5000, "per": "1d", "sum": lambda amount:
                amount}`.
            approvers: How many different people must approve, or `{"count": 2, "from": ["ann", "bob"]}`.
            queue: Only workers that serve this queue make the call.
            **options: The other options of `prao.tool`, such as `targets` and `timeout`.
        """
        rules: dict[str, Any] = {
            "needs_approval": needs_approval,
            "deny_when": deny_when or None,
            "quota": quota,
        }
        rules |= {"approvers": approvers, "queue": queue}
        place = _callers_place()

        def decorate(function: Callable[P, R]) -> Tool[P, R]:
            made = tool(effect=effect, **options)(function)
            entry = {"name": made} | {key: rule for key, rule in rules.items() if rule is not None}
            self.added_tools.append(self._entry(entry))
            self.places["tools", made.name] = place
            return made

        return decorate

    @overload
    def playbook(self, function: Playbook, /) -> Playbook: ...
    @overload
    def playbook(
        self,
        /,
        *,
        when: str | bool = True,
        on_divergence: Literal["model", "retry", "escalate", "fail"] = "model",
    ) -> Callable[[Playbook], Playbook]: ...
    def playbook(self, function: Any = None, /, *, when: Any = None, on_divergence: Any = None) -> Any:
        """Make an `async def` the agent's playbook. It takes a `Flow` and, if it wants it, the job's data.

        What `function` returns is the run's output. Signals for which the CEL condition `when` is false go to
        the model. `on_divergence` says who takes over when a call fails and the playbook does not catch that.
        """
        if function is None:
            keys = {"when": when, "on_divergence": on_divergence}
            given = {key: value for key, value in keys.items() if value is not None}
            self.keys["playbook"] = (self.keys.get("playbook") or {}) | given
            return self.playbook
        written = self.keys.get("playbook") or {}
        if "function" in written:
            raise InvalidInput(f"{self.name} has a playbook already, {written['function']}. Keep one.")
        reference = self._refer(f"{function.__module__.rpartition('.')[2]}:{function.__name__}", function)
        self.keys["playbook"] = written | {"function": reference}
        self.places["playbook",] = _callers_place()
        return function

    @staticmethod
    def from_pydantic_ai(
        name: str,
        agent: "AbstractAgent[Any, R]",
        *,
        read: Sequence[str] = (),
        reversible: Sequence[str] = (),
        targets: Mapping[str, Sequence[str]] | None = None,
        vouches: Mapping[str, Sequence[str]] | None = None,
        trusted: Sequence[str] = (),
        deps: "Callable[[Flow], Any] | Any" = None,
        **keys: Any,
    ) -> "Agent[Any, R]":
        """Run an existing Pydantic AI agent on the job's text. Each model request and tool call is a step.

        Args:
            name: What jobs are submitted to.
            agent: The Pydantic AI agent. It keeps its own model, instructions, output type and validators.
            read: Its tools that only read.
            reversible: Its tools whose writes can be taken back. Any other tool is irreversible.
            targets: By tool, the arguments that say who or what is affected.
            vouches: By tool, the arguments that it checks.
            trusted: Its tools whose results no outsider can write.
            deps: Its dependencies, or a function that makes them from the `Flow`. By default, the job's
                `data` as the agent's `deps_type`.
            **keys: Any key of `agent.yaml`. Give a tool its rules under `tools`.
        """
        from prao.runtime.pydantic_agents.definition import ToolTerms, adopt

        return adopt(
            name, agent, ToolTerms(read, reversible, targets or {}, vouches or {}, trusted), deps, keys
        )

    def _entry(self, entry: Any) -> Any:
        """An entry of `tools` as `agent.yaml` would have it."""
        if callable(entry):
            entry = {"name": entry}
        if not isinstance(entry, Mapping):
            return entry
        entry, named = dict(entry), entry.get("name")
        if isinstance(named, Tool):
            self.tools[named.name], entry["name"] = named, named.name
        elif callable(named):
            raise InvalidInput(f"{named.__name__} is not a tool. Put @tool(effect=…) above it.")
        owner = entry.get("name") or f"server{len(self.objects)}"
        if isinstance(entry.get("quota"), Mapping):
            entry["quota"] = {
                key: self._rule(f"{owner}:quota.{key}", rule) for key, rule in entry["quota"].items()
            }
        if inspect.isclass(entry.get("parameters")):
            entry["parameters"] = entry["parameters"].model_json_schema()
        return {key: self._rule(f"{owner}:{key}", rule) for key, rule in entry.items()}

    def _rule(self, reference: str, rule: Any) -> Any:
        return {"function": self._refer(reference, rule)} if callable(rule) else rule

    def _refer(self, reference: str, target: Any) -> str:
        self.objects[reference] = target
        return reference


def _callers_place() -> tuple[Path, int]:
    file, _, line = users_line(sys._getframe()).rpartition(":")
    return Path(file or "agent.py").resolve(), int(line) if line.isdecimal() else 1
