"""The `@tool` decorator."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from decimal import Decimal
from functools import cached_property, lru_cache, update_wrapper
from typing import Annotated, Any, Generic, Literal, ParamSpec, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_json

from prao.agent.arguments import Arguments
from prao.agent.code_hashes import code_hash
from prao.agent.tool_context import ToolContext
from prao.base.durations import Duration
from prao.base.errors import InvalidInput, PlaybookError, described, suggest
from prao.base.records import Record
from prao.base.schemas import Schema, schema_mismatch
from prao.base.values import MIB, checked, shortened, validation_message

Effect = Literal["read", "reversible", "irreversible"]
Kind = Literal["information", "action", "analysis", "meta"]
P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

_CACHE_FOR = 300

inside_playbook: ContextVar[bool] = ContextVar("inside_playbook", default=False)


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
    in_playbook: bool = False
    """Its code is reached through the suspended playbook, as that of a Pydantic AI agent's tool is."""


class Tool(Generic[P, R]):
    """A function that an agent may call. It stays callable as it was."""

    def __init__(self, function: Callable[P, R], options: ToolOptions, name: str) -> None:
        update_wrapper(self, function)
        self.function, self.options, self.name = function, options, name
        self.reconciler: Callable[..., Any] | None = None
        self.undoer: Callable[..., Any] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if inside_playbook.get():
            raise PlaybookError(
                f"{self.name} was called directly, which would pass every guard and be repeated after a "
                f"restart. Write `await run.call({self.name}, …)`."
            )
        return self.function(*args, **kwargs)

    @cached_property
    def code(self) -> str:
        """A hash of the function, which each call's record keeps."""
        return code_hash(self.function)

    def reconcile(self, function: F) -> F:
        """Register `function`, which finds out whether a write with no known result happened.

        It takes the tool's arguments, and returns the call's result, or None if the service has no sign of
        it.
        """
        self.reconciler = function
        return function

    def undo(self, function: F) -> F:
        """Register `function`, which reverses a call. It takes the tool's arguments, plus `result`."""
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
            why = described(error)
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


class SchemaTool(Tool[..., Any]):
    """A tool whose arguments a JSON schema describes, because its code is somewhere else."""

    def __init__(self, function: Callable[..., Any], spec: ToolSpec) -> None:
        super().__init__(function, spec, spec.name)
        self.spec = spec
        known = spec.parameters.get("properties")
        for name in (*(spec.targets or []), *spec.vouches):
            if known is not None and name not in known:
                raise InvalidInput(f'{spec.name} has no argument "{name}". {suggest(name, known)}')

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        properties = self.spec.parameters.get("properties", {})
        defaults = {
            name: of["default"] for name, of in properties.items() if isinstance(of, dict) and "default" in of
        }
        given = checked(dict(args), f"The arguments for {self.name}", MIB)
        fault = schema_mismatch(given, self.spec.parameters, "args")
        if fault:
            raise InvalidInput(f"Invalid arguments for {self.name}: {fault}")
        shown = defaults | given
        return Arguments(given, shown, amounts_in(shown, self.spec.parameters))


def amounts_in(args: Mapping[str, Any], parameters: Schema) -> dict[str, Decimal]:
    """The arguments that the schema lets be a number or its text, which is how it describes a Decimal."""
    amounts = {}
    for name, schema in parameters.get("properties", {}).items():
        forms = schema.get("anyOf", []) if isinstance(schema, dict) else []
        if [form.get("type") for form in forms[:2]] == ["number", "string"] and args.get(name) is not None:
            with suppress(ArithmeticError):
                amounts[name] = Decimal(str(args[name]))
    return amounts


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

    Args:
        effect: `read` changes nothing. `reversible` and `irreversible` are writes, and the second needs a
            person's approval unless a rule says otherwise.
        name: What agents call it. By default, the function's name.
        kind: A label for listings. By default `information` for a read, and `action` for a write.
        cost: What a call costs, in dollars or as a map such as `{"attention": "high"}`. The model is told,
            and dollars count toward `limits.usd`.
        latency: How long a call usually takes. The model is told.
        timeout: How long a call may take, in seconds or as text such as `5m`.
        retries: How often it is tried again after it has raised `RetryLater`.
        cache: For a read, how long its result is reused. `True` is five minutes.
        idempotent: The service ignores a second call with the same `ctx.idempotency_key`, so a write whose
            result was lost may be sent again.
        repeatable: Two equal calls in one run are both meant. Otherwise the second gets the first's result.
        trusted: No outsider can write what it returns, so a write may take its target from the result.
        targets: The arguments that say who or what a write affects.
        vouches: The arguments that it checks. When a call succeeds, their values are trusted.
        subprocess: Run it in a process of its own, which is killed at the timeout.
        requires: The settings that connect a write to its service. While one is unset, a call is only kept
            as a draft.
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
