"""What a file in an agent's `evals/` may say. docs/testing.md describes it."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prao.agent.config import Count
from prao.agent.expressions import ExpressionError, parse_condition
from prao.agent.flow import ONCE
from prao.agent.loading import Catalog, LoadedAgent, examples
from prao.agent.loading.documents import Document, read_document
from prao.agent.loading.own_tools import META_TOOLS
from prao.agent.loading.problems import Fault, Problems
from prao.base import fault_points
from prao.base.durations import Duration
from prao.base.errors import suggest
from prao.base.records import Config
from prao.run.views import STATUSES
from prao.testing.scripts import Call, Finish, Line

RECORDED = "# Recorded from a real run"


def _one_of(known: tuple[str, ...], what: str) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise ValueError(f'there is no {what} "{name}". {suggest(name, known)}')
        return name

    return AfterValidator(check)


def _parses(rule: str) -> str:
    try:
        parse_condition(rule)
    except ExpressionError as error:
        raise ValueError(str(error)) from None
    return rule


class CallPattern(Config):
    """Every key is spelled out, so that a slip under `never` cannot pass for a call that was not made."""

    id: Any = None
    step: Any = None
    tool: Any = None
    args: Any = None
    status: Any = None
    ok: Any = None
    result: Any = None
    error: Any = None


_Calls = list[Annotated[CallPattern, BeforeValidator(lambda c: {"tool": c} if isinstance(c, str) else c)]]


class Expectation(Config):
    status: Annotated[str, _one_of(STATUSES, "status")] | None = None
    output: Any = None
    calls: _Calls = []
    never: _Calls = []
    writes: _Calls | None = None
    """Every write that the run and its children attempted, in any order."""
    escalations: Any = None
    prompt: dict[str, Any] | None = None
    files: dict[str, Any] | None = None
    run: dict[str, Any] | None = None
    max_usd: Annotated[float, Field(ge=0)] | None = None
    holds: list[Annotated[str, AfterValidator(_parses)]] = []

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if self.model_fields_set <= ({"writes"} if self.writes is None else set()):
            raise ValueError("this expects nothing. Add at least a `status`")
        return self


class Job(Config):
    agent: str | None = None
    example: str | None = None
    text: str = ""
    data: dict[str, Any] = {}
    subject: str | None = None
    files: list[str] = []


class Answer(Config):
    action: str
    by: str = "a-person"
    note: str | None = None
    value: Any = None
    args: dict[str, Any] | None = None


class Event(Config):
    type: str
    text: str = ""
    data: dict[str, Any] | None = None
    subject: str | None = None
    key: str | None = None
    urgency: float | None = None
    impact: float | None = None


class Happening(Config):
    expect: Expectation | None = None
    resolve: Answer | None = None
    submit: Job | None = None
    emit: Event | None = None
    advance: Duration | None = None
    crash_at: Annotated[str, _one_of(fault_points.POINTS, "fault point")] | None = None

    @model_validator(mode="after")
    def _is_one_thing(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"give exactly one of {', '.join(type(self).model_fields)}")
        return self


class StandIn(Config):
    args: dict[str, Any] = {}
    times: Count | None = None
    result: Any = None
    error: str | None = None
    nothing_found: str | None = None
    retry_later: str | None = None
    crash: str | None = None


class Remembered(Config):
    episodes: list[dict[str, Any]] = []
    facts: list[dict[str, Any]] = []


def _line(written: Any) -> Line:
    match written:
        case str():
            return written
        case [*calls] if all(isinstance(call, dict) and "call" in call for call in calls):
            return [_call(call) for call in calls]
        case {"finish": output, **rest} if not rest:
            return Finish(output)
    return _call(written)


def _call(written: Any) -> Call:
    match written:
        case {"call": str(tool), **rest} if not rest:
            return Call(tool)
        case {"call": str(tool), "args": dict(args), **rest} if not rest:
            return Call(tool, **args)
    raise ValueError("a reply is text, {call: TOOL, args: {…}}, a list of such calls, or {finish: OUTPUT}")


class Written(Config):
    description: str = ""
    settings: dict[str, Any] = {}
    agent: dict[str, Any] = {}
    tenant: str | None = None
    triggers: bool = False
    memory: Remembered = Field(default_factory=Remembered)
    tools: dict[
        str, Annotated[list[StandIn], BeforeValidator(lambda s: s if isinstance(s, list) else [s])]
    ] = {}
    model: list[Annotated[Any, AfterValidator(_line)]] | None = None
    only: Literal["scripted", "real"] | None = None
    input: Job | None = None
    then: list[Happening] = []
    expect: Expectation

    @property
    def uses_a_model(self) -> bool:
        return self.model is not None or self.only == "real"

    @property
    def expectations(self) -> list[Expectation]:
        return [*(each.expect for each in self.then if each.expect), self.expect]


@dataclass(frozen=True)
class Case:
    file: Path
    agent: LoadedAgent
    catalog: Catalog
    document: Document
    written: Written

    @property
    def agent_name(self) -> str:
        return self.agent.definition.agent.name

    @property
    def name(self) -> str:
        return f"{self.agent_name}/{self.file.stem}"

    @property
    def is_recorded(self) -> bool:
        described = re.fullmatch(r"As run \S+ went\.", self.written.description)
        return bool(described) or self.file.read_bytes().startswith(RECORDED.encode())


def case_files(agent: LoadedAgent) -> list[Path]:
    """Those in its own folder. An agent that extends another is meant to differ, so it inherits none."""
    return sorted(file for file in agent.folders[0].glob("evals/[!.]*") if file.suffix in (".yaml", ".yml"))


def read_cases(agents: Iterable[LoadedAgent], catalog: Catalog, pattern: str = "*") -> list[Case]:
    """Raises InvalidInput, with the mistakes of all the files at once."""
    cases: list[Case] = []
    mistakes: list[str] = []
    for agent in agents:
        for file in case_files(agent):
            try:
                if pattern == file.name or fnmatchcase(file.stem, pattern):
                    cases.append(read_case(file, agent, catalog))
            except Problems as problems:
                mistakes += problems.args
    if mistakes:
        raise Problems(*mistakes)
    return cases


def read_case(file: Path, agent: LoadedAgent, catalog: Catalog) -> Case:
    """Raises InvalidInput, with the file and line of each mistake."""
    document = read_document(file := file.absolute())
    case = Case(file, agent, catalog, document, document.parsed(Written))
    document.refuse([*_job_faults(case), *_tool_faults(case)])
    return case


def _job_faults(case: Case) -> Iterator[Fault]:
    jobs: dict[tuple[str | int, ...], Job | None] = {("input",): case.written.input}
    jobs |= {("then", number, "submit"): each.submit for number, each in enumerate(case.written.then)}
    for place, job in jobs.items():
        if job is None:
            continue
        agent = case.catalog.agents.get(job.agent) if job.agent else case.agent
        if agent is None:
            yield (*place, "agent"), f"no such agent loads. {suggest(str(job.agent), case.catalog.agents)}"
        elif job.example and job.example not in (names := [example.name for example in examples(agent)]):
            yield (*place, "example"), f'there is no example "{job.example}". {suggest(job.example, names)}'
        for number, name in enumerate(job.files):
            if not (path := case.file.parent / name).is_file():
                yield (*place, "files", number), f"there is no file {path}"


def _tool_faults(case: Case) -> Iterator[Fault]:
    if "tools" in case.written.agent:  # which tools there are shows only once the case is staged
        return
    listed = {ONCE, *(name for agent in case.catalog.agents.values() for name in agent.tools)}
    named: dict[tuple[str | int, ...], Any] = {("tools", tool): tool for tool in case.written.tools}
    expectations = {("then", number, "expect"): each.expect for number, each in enumerate(case.written.then)}
    for place, expected in [(("expect",), case.written.expect), *expectations.items()]:
        for number, call in enumerate(expected.never if expected else []):
            if isinstance(call.tool, str) and call.tool not in META_TOOLS:
                named[*place, "never", number] = call.tool
    for location, tool in named.items():
        if tool not in listed:
            yield location, f'no agent lists a tool "{tool}". {suggest(tool, case.agent.tools)}'
