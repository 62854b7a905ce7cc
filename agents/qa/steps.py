"""What a check consists of. Steps are data, so settings, a job, a model or memory can each supply them."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self, get_args

from pydantic import AfterValidator, Discriminator, Field, Tag, model_validator

from prao import ToolError
from prao.kit import Config, ExpressionError, parse_condition, schema_fault, shortened, suggest

_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
_MOST_STEPS = 200


def _path(path: str) -> str:
    if not path.startswith("/") or path.startswith("//") or not path.isprintable():
        raise ValueError("give a path such as /login: checks go only to the base URL of the settings")
    return path


def _request_line(line: str) -> str:
    method, _, path = line.partition(" ")
    if method not in _METHODS:
        raise ValueError("give a method and a path, such as GET /api/orders")
    return f"{method} {_path(path.strip())}"


Words = Annotated[str, Field(pattern=r"\S", max_length=500, coerce_numbers_to_str=True)]
UrlPath = Annotated[Words, AfterValidator(_path)]
Status = Annotated[int, Field(ge=100, le=599)]


class _Step(Config):
    def __str__(self) -> str:
        """Its first field says what it does. What it types or sends is left out."""
        verb = next(iter(type(self).model_fields))
        return f"{verb.replace('_', ' ')} {getattr(self, verb)}"


class Open(_Step):
    open: UrlPath
    status: Status | None = None


class Click(_Step):
    click: Words


class Fill(_Step):
    fill: Words
    text: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    secret: Words | None = None

    @model_validator(mode="after")
    def _has_one_value(self) -> Self:
        if (self.text is None) == (self.secret is None):
            raise ValueError("give either `text`, or as `secret` a name from the setting `secrets`")
        return self


class Choose(_Step):
    choose: Words
    option: Words


class Press(_Step):
    press: Words


class See(_Step):
    see: Words


class NeverSee(_Step):
    never_see: Words


class At(_Step):
    at: UrlPath


class LooksLike(_Step):
    looks_like: Words
    ignore: list[Words] = []
    tolerance: Annotated[int, Field(ge=0)] = 10
    """How many pixels may differ."""


class Request(_Step):
    request: Annotated[Words, AfterValidator(_request_line)]
    send: Any = None
    status: Status | None = None
    shape: Annotated[dict[str, Any] | None, Field(alias="schema")] = None
    expect: Words | None = None

    @model_validator(mode="after")
    def _can_be_checked(self) -> Self:
        if self.shape and (fault := schema_fault(self.shape)):
            raise ValueError(fault)
        try:
            unknown = (
                parse_condition(self.expect).variables.isdisjoint({"body", "status"}) if self.expect else None
            )
        except ExpressionError as error:
            raise ValueError(str(error)) from None
        if unknown:
            raise ValueError("`expect` reads neither `body` nor `status`")
        return self


class Run(_Step):
    run: Words


def _verb(step: Any) -> str | None:
    fields = type(step).model_fields if isinstance(step, _Step) else step if isinstance(step, dict) else ()
    return next((verb for verb in _VERBS if verb in fields), None)


_Tagged = (
    Annotated[Open, Tag("open")]
    | Annotated[Click, Tag("click")]
    | Annotated[Fill, Tag("fill")]
    | Annotated[Choose, Tag("choose")]
    | Annotated[Press, Tag("press")]
    | Annotated[See, Tag("see")]
    | Annotated[NeverSee, Tag("never_see")]
    | Annotated[At, Tag("at")]
    | Annotated[LooksLike, Tag("looks_like")]
    | Annotated[Request, Tag("request")]
    | Annotated[Run, Tag("run")]
)
_VERBS = [get_args(kind)[1].tag for kind in get_args(_Tagged)]
_NO_VERB = f"a step is a map with one of these keys: {', '.join(_VERBS)}"
Step = Annotated[_Tagged, Discriminator(_verb, custom_error_type="no_verb", custom_error_message=_NO_VERB)]


class Written(Config):
    """A procedure as a person writes it. One with no triggers serves only as a part of others."""

    triggers: list[Words] = []
    steps: Annotated[list[Step], Field(min_length=1, max_length=49)]


def spelled_out(steps: Sequence[Step], written: Mapping[str, Written], *within: str) -> list[Step]:
    """With each `run` replaced by the steps that it names. Raises ToolError."""
    flat: list[Step] = []
    for step in steps:
        if not isinstance(step, Run):
            flat.append(step)
        elif step.run not in written:
            raise ToolError(f'There is no procedure "{step.run}" to run. {suggest(step.run, written)}')
        elif step.run in within:
            circle = shortened(" runs ".join([*within, step.run]), 300)
            raise ToolError(f"The procedures go in a circle: {circle}. Take out one `run`.")
        else:
            flat += spelled_out(written[step.run].steps, written, *within, step.run)
        if len(flat) > _MOST_STEPS:
            raise ToolError(f"A procedure comes to more than {_MOST_STEPS} steps, the limit. Split it.")
    return flat
