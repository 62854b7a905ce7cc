"""Plans. A playbook is a plan written down, and a model submits the same steps."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from prao.agent.expressions import Expression, expressions_in, parse_condition
from prao.base.records import Config

MAX_STEPS = 100
REFERENCE = r"^[\w.-]+:[\w.<>]+$"

Location = tuple[str | int, ...]


class Step(Config):
    id: Annotated[str, Field(pattern=r"^[A-Za-z_][\w-]{0,63}$")] | None = None
    """Lets later steps read `steps.ID`."""
    tool: str | None = None
    """A listed tool, or a meta tool."""
    args: dict[str, Any] = {}
    """Values, or text with `${…}` in it."""
    when: str | bool = True
    """If false, it is skipped, as is any step whose arguments read its result. With `item`, it filters."""
    expect: str | bool | None = None
    """A condition on `result`. If it is false, the run diverges."""
    confidence: Annotated[float, Field(ge=0, le=1)] | None = None
    """The chance that `expect` holds, which is scored."""
    on_error: Literal["diverge", "continue"] = "diverge"
    """With `continue`, later steps read the failure."""
    on_denied: Literal["diverge", "continue"] = "diverge"
    """The same, but only where a rule or a person has refused the call."""
    for_each: str | list[Any] | None = None
    """Repeats the step for at most 1,000 items. The result is a list."""
    steps: list["Step"] = []
    """Repeated under `for_each`, in place of `tool`."""

    @model_validator(mode="after")
    def _has_one_job(self) -> Self:
        if bool(self.tool) == bool(self.steps):
            raise ValueError("a step needs either `tool`, or `for_each` with its own `steps`")
        if self.steps and self.for_each is None:
            raise ValueError("`steps` inside a step needs `for_each`")
        if self.steps and (self.args or self.expect is not None or self.confidence is not None):
            raise ValueError("`args`, `expect` and `confidence` belong on the inner steps")
        if self.steps and self.on_denied == "continue":
            raise ValueError("`on_denied` belongs on the inner steps")
        return self

    @property
    def name(self) -> str:
        return self.id or self.tool or "for_each"

    def expressions(self, key: str) -> list[Expression]:
        """Those under one key: `args`, `when`, `expect` or `for_each`. Raises ExpressionError."""
        written = getattr(self, key)
        return [parse_condition(written)] if isinstance(written, str) else expressions_in(written)


EXPRESSION_KEYS = ("when", "for_each", "args", "expect")


def walk(steps: Sequence[Step], location: Location = ("steps",)) -> Iterator[tuple[Location, Step]]:
    for index, step in enumerate(steps):
        yield (*location, index), step
        yield from walk(step.steps, (*location, index, "steps"))


class Plan(Config):
    steps: list[Step]
    """At most 100."""

    @model_validator(mode="after")
    def _is_sound(self) -> Self:
        steps = [step for _, step in walk(self.steps)]
        if len(steps) > MAX_STEPS:
            raise ValueError(f"the plan has {len(steps)} steps, and the limit is {MAX_STEPS}")
        ids = [step.id for step in steps if step.id]
        if twice := next((name for name in ids if ids.count(name) > 1), None):
            raise ValueError(f'two steps have the id "{twice}". Rename one')
        return self


class Playbook(Plan):
    steps: list[Step] = []
    """At most 100."""
    function: Annotated[str, Field(pattern=REFERENCE)] | None = None
    """An `async def` in place of `steps`, as `module:function`: beside the file, or importable."""
    when: str | bool = True
    """Signals for which this is false go to the model."""
    on_divergence: Literal["model", "retry", "escalate", "fail"] = "model"
    """Who takes over when a step goes wrong."""
    output: Any = None
    """The run's output, once the steps are done."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if self.function and (self.steps or self.output is not None):
            raise ValueError("a playbook with `function` has no `steps`, and returns its own `output`")
        return self
