"""What meta tools return. They do no I/O: the loop folds each directive into its Transition."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from prao.base.schemas import Schema
from prao.run.decisions import Decision


@dataclass(frozen=True)
class Wait:
    timeout: float | None
    until: datetime | None
    event: str | None
    subject: str | None
    where: str | None


@dataclass(frozen=True)
class Ask:
    question: str
    choices: list[Any] | None
    schema: Schema | None

    @property
    def answer_schema(self) -> Schema:
        return {"enum": self.choices} if self.choices else self.schema or {"type": "string"}


@dataclass(frozen=True)
class Judge(Ask):
    input: Any
    final: bool = False


@dataclass(frozen=True)
class Solve:
    goal: str
    input: Any
    tools: list[str] | None
    schema: Schema | None
    model_calls: int
    tool_calls: int


@dataclass(frozen=True)
class Once:
    pass


@dataclass(frozen=True)
class ReadDecisions:
    pass


@dataclass(frozen=True)
class HandOver:
    summary: str
    reply: str | None


@dataclass(frozen=True)
class Finish:
    output: Any


@dataclass(frozen=True)
class Delegate:
    agent: str
    text: str
    data: dict[str, Any]


@dataclass(frozen=True)
class Emit:
    type: str
    text: str
    data: dict[str, Any]
    subject: str | None


@dataclass(frozen=True)
class Decide:
    decision: Decision
    overrule: bool
    merges: list[str]


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class ReadResult:
    call: str
    offset: int


@dataclass(frozen=True)
class SetThreshold:
    threshold: float


Directive = (
    Wait
    | Ask
    | Solve
    | Once
    | ReadDecisions
    | HandOver
    | Finish
    | Delegate
    | Emit
    | Decide
    | Note
    | ReadResult
    | SetThreshold
)
