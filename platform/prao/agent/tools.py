"""The `@tool` decorator."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, update_wrapper
from typing import Annotated, Any, Generic, Literal, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from prao.agent.arguments import Arguments
from prao.agent.tool_context import ToolContext
from prao.base.durations import Duration
from prao.base.errors import InvalidInput, suggest
from prao.base.records import Record
from prao.base.schemas import Schema
from prao.base.values import shortened, validation_message

Effect = Literal["read", "reversible", "irreversible"]
Kind = Literal["information", "action", "analysis", "meta"]
P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_CACHE_FOR = 300


class ToolOptions(Record):
    effect: Effect
    kind: Kind = "information"
    cost: dict[Literal["usd", "attention", "reputation"], float | str] = {}
    latency: float | str | None = None
    timeout: Annotated[Duration, Field(gt=0)] = 60
    retries: Annotated[int, Field(ge=0)] = 5
    cache: Duration = 0
    idempotent: bool = False
    repeatable: bool = False
    trusted: bool = False
    targets: list[str] | None = None
    vouches: list[str] = []
    subprocess: bool = False
    requires: list[str] = []

    @property
    def usd(self) -> float:
        """What a call counts toward the limits in dollars."""
        return stated if isinstance(stated := self.cost.get("usd"), int | float) else 0


class ToolSpec(ToolOptions):
    """All that is known of a tool without its code."""

    name: Annotated[str, Field(pattern=r"^[a-zA-Z0-9_-]{1,64}$")]
    description: str = ""
    parameters: Schema = {}
    undoable: bool = False


class Tool(Generic[P, R]):
    """A function that an agent may call. It stays callable as it was."""

    def __init__(self, function: Callable[P, R], options: ToolOptions, name: str) -> None:
        update_wrapper(self, function)
        self.function, self.options, self.name = function, options, name
        self.reconciler: Callable[..., Any] | None = None
        self.undoer: Callable[..., Any] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)

    def reconcile(self, function: F) -> F:
        """Register a function of the same arguments that returns the result of a call that did happen."""
        self.reconciler = function
        return function

    def undo(self, function: F) -> F:
        """Register a function of the same arguments, plus `result`, that reverses a call."""
        self.undoer = function
        return function

    @cached_property
    def spec(self) -> ToolSpec:
        parameters = self._signature.model_json_schema(schema_generator=_Untitled)
        parameters.pop("title")
        names, options = parameters["properties"], self.options.model_dump()
        for key, verb in (("targets", "target"), ("vouches", "vouch for")):
            options[key] = options[key] and [self._aliases.get(name, name) for name in options[key]]
            for name in set(options[key] or []) - set(names):
                raise InvalidInput(f'{self.name} has no argument "{name}" to {verb}. {suggest(name, names)}')
        return ToolSpec(
            **options,
            name=self.name,
            description=inspect.getdoc(self.function) or "",
            parameters=parameters,
            undoable=self.undoer is not None,
        )

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        """Validate a call's arguments. Raises InvalidInput, in words for whoever chose them."""
        given = {self._aliases.get(name, name): value for name, value in args.items()}
        try:
            # As JSON, which is where a strict model lets a string be a date.
            valid = self._signature.model_validate_json(to_json(given))
            plain = valid.model_dump(mode="json", by_alias=True)
        except ValidationError as error:
            raise InvalidInput(f"Invalid arguments for {self.name}: {validation_message(error)}") from None
        except Exception as error:  # pydantic passes on whatever else a validator raises
            why = f"{type(error).__name__}: {error}"
            raise InvalidInput(f"Invalid arguments for {self.name}: {shortened(why, 500)}") from None
        values = {key.removeprefix("arg_"): value for key, value in vars(valid).items()}
        return Arguments.of(values, plain, valid, self._aliases)

    @cached_property
    def _aliases(self) -> dict[str, str]:
        named = {
            key.removeprefix("arg_"): str(field.alias) for key, field in self._signature.model_fields.items()
        }
        return {name: alias for name, alias in named.items() if name != alias}

    @cached_property
    def _signature(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(self.function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise InvalidInput(f"{self.name} takes `{parameter}`. Give each argument a plain name.")
            if name != context_parameter(self.function):
                hint = hints.get(name, Any)
                default = ... if parameter.default is parameter.empty else parameter.default
                own = FieldInfo.from_annotated_attribute(hint, default).validation_alias
                # Behind an alias, an argument may be called `schema` or `copy` without shadowing pydantic.
                alias = Field(alias=own if isinstance(own, str) else name)
                fields[f"arg_{name}"] = (Annotated[hint, alias], default)
        return create_model(self.name, __config__=ConfigDict(extra="forbid", allow_inf_nan=False), **fields)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


@lru_cache(maxsize=4096)
def context_parameter(function: Callable[..., Any]) -> str | None:
    """The name under which a function takes its ToolContext, if it does."""
    for name, parameter in inspect.signature(function).parameters.items():
        if name == "ctx" or parameter.annotation in (ToolContext, "ToolContext", "prao.ToolContext"):
            return name
    return None


def tool(
    *,
    effect: Effect,
    name: str | None = None,
    kind: Kind | None = None,
    cost: Mapping[str, float | str] | float | None = None,
    latency: float | str | None = None,
    timeout: float | str = 60,
    retries: int = 5,
    cache: float | str | bool = False,
    idempotent: bool = False,
    repeatable: bool = False,
    trusted: bool = False,
    targets: Sequence[str] | None = None,
    vouches: Sequence[str] = (),
    subprocess: bool = False,
    requires: Sequence[str] = (),
) -> Callable[[Callable[P, R]], Tool[P, R]]:
    """Make a function a tool. Its signature is its schema, and its docstring is what the model reads.

    `subprocess` runs it in a process that is killed at the timeout. `requires` names the settings that
    connect a write to its service: while one is unset, the call is kept as a draft.
    """

    def decorate(function: Callable[P, R]) -> Tool[P, R]:
        called = name or function.__name__
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", called):
            raise InvalidInput(f'Providers refuse the tool name "{called}". Use letters, digits, _ and -.')
        if cache and effect != "read":
            raise InvalidInput(f"{called} is a write, so it cannot be cached. Remove `cache`.")
        options = {
            "effect": effect,
            "kind": kind or ("information" if effect == "read" else "action"),
            "cost": {"usd": cost} if isinstance(cost, int | float) else cost or {},
            "latency": latency,
            "timeout": timeout,
            "retries": retries,
            "cache": _CACHE_FOR if cache is True else cache or 0,
            "idempotent": idempotent,
            "repeatable": repeatable,
            "trusted": trusted,
            "targets": targets,
            "vouches": vouches,
            "subprocess": subprocess,
            "requires": requires,
        }
        try:
            return Tool(function, ToolOptions.model_validate(options), called)
        except ValidationError as error:
            raise InvalidInput(f"@tool on {called}: {validation_message(error)}") from None

    return decorate
