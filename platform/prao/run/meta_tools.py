"""The tools that steer the run itself. Each only checks its arguments and returns a directive."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, StrictBool

from prao.agent.tools import Tool, tool
from prao.base.durations import Duration
from prao.base.errors import ToolError
from prao.base.records import Config
from prao.base.schemas import Schema, schema_fault
from prao.base.values import as_text
from prao.run import directives
from prao.run.decisions import Decision
from prao.run.signals import Label

meta = tool(effect="read", kind="meta")

Text = Annotated[str, BeforeValidator(as_text)]


@meta
def wait(
    timeout: Duration | None = None,
    until: datetime | None = None,
    event: Label | None = None,
    subject: Label | None = None,
    where: str | None = None,
) -> directives.Wait:
    """Wait, holding no worker, for a `timeout` (such as 48h), `until` a time, or for an `event` of this type.

    `subject` and `where` (a condition on `event`) narrow the event. The result is {timed_out, event}.
    """
    if timeout is None and until is None and event is None:
        raise ToolError("wait needs something to wait for. Give a timeout, an until or an event.")
    if event is None and (subject or where):
        raise ToolError("`subject` and `where` narrow an event. Give the event's type too.")
    return directives.Wait(
        timeout, until and until.replace(tzinfo=until.tzinfo or UTC), event, subject, where
    )


def _check_answers(choices: list[Any] | None, schema: Schema | None) -> None:
    if choices is not None and (schema or not choices):
        raise ToolError("Give either `choices`, with at least one, or `schema`.")
    if fault := schema and schema_fault(schema):
        raise ToolError(f"`schema` is {fault}")


@meta
def judge(
    question: str,
    input: Any = None,
    choices: list[Any] | None = None,
    schema: Schema | None = None,
    final: bool = False,
) -> directives.Judge:
    """Have one question about `input` answered, with one of the `choices` or a value that fits `schema`.

    With `final`, the agent's strongest model answers.
    """
    _check_answers(choices, schema)
    return directives.Judge(question, choices, schema, input, final)


class SolveLimits(Config):
    model_calls: Annotated[int, Field(ge=1)] = 12
    tool_calls: Annotated[int, Field(ge=0)] = 50


@meta
def solve(
    goal: str,
    input: Any = None,
    tools: list[str] | None = None,
    schema: Schema | None = None,
    limits: SolveLimits | None = None,
    memory: StrictBool = True,
) -> directives.Solve:
    """Have the model work toward a goal with some of the `tools`, and give a result that fits `schema`.

    By default it gets the listed tools that only read. With `memory` false, nothing is recalled for it.
    """
    _check_answers(None, schema)
    return directives.Solve(goal, input, tools, schema, **dict(limits or SolveLimits()))


@meta
def once(function: str) -> directives.Once:
    """Record the value of a Python playbook's `function`. Only `Flow.once` calls this."""
    return directives.Once()


@meta
def read_decisions() -> directives.ReadDecisions:
    """Give the decision log. Only `Flow.decisions` calls this."""
    return directives.ReadDecisions()


@meta
def ask_human(
    question: str, choices: list[Any] | None = None, schema: Schema | None = None
) -> directives.Ask:
    """Ask a person, and wait for the answer. It can take hours: ask only what no tool can tell you."""
    _check_answers(choices, schema)
    return directives.Ask(question, choices, schema)


@meta
def escalate(summary: str, reply: str | None = None) -> directives.HandOver:
    """Hand the job to a person, when it needs doing and you cannot or may not do it.

    `summary` tells that person what you tried and what is missing. `reply` is what the sender gets meanwhile.
    """
    return directives.HandOver(summary, reply)


@meta
def finish(output: Any = None) -> directives.Finish:
    """End the job with this output. It is refused if the work is not done."""
    return directives.Finish(output)


@meta
def delegate(agent: str, text: str = "", data: dict[str, Any] | None = None) -> directives.Delegate:
    """Give a job to an agent, and wait for it. It sees only `text` and `data`, and spends your budget."""
    return directives.Delegate(agent, text, data or {})


@meta
def emit(
    type: Label, text: str = "", data: dict[str, Any] | None = None, subject: Label | None = None
) -> directives.Emit:
    """Announce an event, which other agents may act on. `subject` defaults to this job's."""
    if type in ("run.ended", "run.escalated"):
        raise ToolError(f"Only prao itself emits {type}. Choose another type.")
    return directives.Emit(type, text, data or {}, subject)


@meta
def decide(
    key: Label, ruling: Text, reason: str = "", overrule: bool = False, merges: list[str] | None = None
) -> directives.Decide:
    """Commit to a ruling, which stays in every later prompt about this subject. State the rule, not a story.

    Changing a ruling takes `overrule`. `merges` lists the keys of rulings that this one replaces.
    """
    return directives.Decide(Decision(key=key, ruling=ruling, reason=reason), overrule, merges or [])


@meta
def note(text: Annotated[str, Field(max_length=1_000)]) -> directives.Note:
    """Write a finding down for later in this job, since old results are cut down to a line."""
    return directives.Note(text)


@meta
def read_result(call: str, offset: Annotated[int, Field(ge=0)] = 0) -> directives.ReadResult:
    """Read on in a result that was cut short, from character `offset`, or look at an image or a PDF again.

    Give `call` as the note at the cut gives it, such as c3 or "signal", or give the file's name.
    """
    return directives.ReadResult(call, offset)


@meta
def set_threshold(threshold: Annotated[float, Field(ge=0, le=1)]) -> directives.SetThreshold:
    """Set the score below which later events are ignored. Raise it if too much noise gets through."""
    return directives.SetThreshold(threshold)


DIRECTING: dict[str, Tool[..., Any]] = {
    name: each for name, each in globals().items() if isinstance(each, Tool)
}

FOR_FLOW = ("once", "read_decisions")
"""The tools that only the methods of `Flow` call."""
FOR_PLAYBOOKS = (
    *(name for name in DIRECTING if name not in FOR_FLOW),
    "remember",
    "recall",
    "learn_procedure",
)
"""The tools that a playbook may call without listing them."""
IN_ANY_SOLVE = ("finish", "escalate", "read_result")
