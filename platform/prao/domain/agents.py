"""What `agent.yaml` may say."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from prao.domain.durations import Duration
from prao.domain.plans import Playbook
from prao.domain.records import Config
from prao.domain.schedules import check_cron, check_timezone
from prao.domain.schemas import Schema

NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"

Name = Annotated[str, Field(pattern=NAME)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, strict=True)]
Period = Annotated[Duration, Field(gt=0)]
Dollars = Annotated[float, Field(ge=0)]


def _short_for(key: str, whole: type[Config]) -> BeforeValidator:
    """Lets a plain string stand for `{key: string}`."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value, whole | str)


_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value], str | list[str])


class Models(Config):
    loop: str | None = None
    final: str | None = None
    fallback: Annotated[list[str], _ONE_OR_MORE] = []


class Quota(Config):
    max: Annotated[float, Field(ge=0)]
    per: Period | None = None
    """Without it, the quota is never given back."""
    sum: str | None = None
    by: str | None = None
    over: Literal["deny", "ask"] = "deny"


class McpServer(Config):
    command: list[str] = []
    url: str | None = None
    env: dict[str, Any] = {}
    headers: dict[str, Any] = {}
    only: list[str] = []
    """The server's tools to take. Empty takes all."""
    read: list[str] = []
    reversible: list[str] = []
    targets: dict[str, list[str]] = {}
    timeout: Period = 60

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either `command` or `url`")
        return self


class ToolRule(Config):
    """A tool that the agent may call, or an MCP server's tools, and on what terms."""

    name: str | None = None
    mcp: McpServer | None = None
    needs_approval: bool | str | None = None
    deny_when: bool | str = False
    quota: Quota | None = None

    @model_validator(mode="after")
    def _names_a_tool(self) -> Self:
        if bool(self.name) == bool(self.mcp):
            raise ValueError("a tool needs either `name` or `mcp`")
        return self


class Limits(Config):
    model_calls: Count = 50
    tool_calls: Count = 1_000
    replans: Count = 3
    repeats: Annotated[Count, Field(ge=1)] = 3
    tokens: Count = 200_000
    usd: Dollars | None = None
    time: Period = 15 * 60
    usd_per_day: Dollars | None = None
    concurrency: Annotated[Count, Field(ge=1)] | None = None
    on_limit: Literal["fail", "escalate"] = "fail"


class Perception(Config):
    goals: Annotated[list[str], _ONE_OR_MORE] = []
    threshold: Share = 0
    bounds: tuple[Share, Share] | None = None
    """How far `set_threshold` may move the threshold. By default, 0.2 either way."""
    ignore: bool | str = False

    @property
    def allowed(self) -> tuple[float, float]:
        return self.bounds or (max(0, round(self.threshold - 0.2, 6)), min(1, round(self.threshold + 0.2, 6)))


class Trigger(Config):
    event: str | None = None
    when: bool | str = True
    cron: Annotated[str, AfterValidator(check_cron)] | None = None
    timezone: Annotated[str, AfterValidator(check_timezone)] = "UTC"
    every: Period | None = None
    for_each: str | list[Any] | None = None
    overlap: Literal["skip", "allow"] = "skip"
    text: str = ""
    data: dict[str, Any] = {}
    tenant: str | None = None

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.event, self.cron, self.every)) != 1:
            raise ValueError("a trigger needs exactly one of `event`, `cron` and `every`")
        if self.event and (self.for_each or self.text or self.data or self.tenant or self.overlap != "skip"):
            raise ValueError("`for_each`, `overlap`, `text`, `data` and `tenant` are for `cron` and `every`")
        if self.timezone != "UTC" and not self.cron:
            raise ValueError("`timezone` is for `cron`")
        return self


class Recipient(Config):
    slack: str | None = None
    email: str | None = None
    approvers: list[str] = []
    """The ids of the Slack users who may answer with the message's buttons."""

    @model_validator(mode="after")
    def _is_one_address(self) -> Self:
        if bool(self.slack) == bool(self.email):
            raise ValueError('write either {slack: "#channel"}, with the quotes, or {email: ADDRESS}')
        if self.email and not re.fullmatch(r"[^\s@,;<>]+@[^\s@,;<>]+", self.email):
            raise ValueError("`email` takes one address, such as ops@example.com")
        if self.approvers and not self.slack:
            raise ValueError("`approvers` goes with `slack`")
        if not all(re.fullmatch(r"[UW][A-Z0-9]+", user) for user in self.approvers):
            raise ValueError("`approvers` takes Slack's member ids, such as U024BE7LH, and not names")
        return self


class EscalationPolicy(Config):
    expires: Period | None = None
    on_expire: Literal["fail", "reject"] = "fail"
    notify: list[Recipient] = []


class MemoryPolicy(Config):
    budget: Count = 6_000
    scope: Literal["subject", "agent"] = "subject"
    share: list[Name] = []
    half_lives: dict[str, Period] = {}
    """By predicate."""
    replay: Literal["off", "review", "accept"] = "review"
    """What becomes of a plan learned from repeated runs."""


def _memory_switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


class Agent(Config):
    name: Name
    description: str = ""
    instructions: str = ""
    extends: str | None = None
    model: Annotated[Models, _short_for("loop", Models)] = Field(default_factory=Models)
    input_schema: Schema | None = None
    output_schema: Schema | None = None
    settings: dict[str, Any] = {}
    tenant_settings: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")] | None = None
    tools: list[Annotated[ToolRule, _short_for("name", ToolRule)]] = []
    playbook: Playbook | None = None
    done_when: bool | str = True
    limits: Limits = Field(default_factory=Limits)
    perceive: Perception = Field(default_factory=Perception)
    triggers: list[Trigger] = []
    cancel_on: Annotated[list[str], _ONE_OR_MORE] = []
    conversation: bool = False
    escalation: EscalationPolicy = Field(default_factory=EscalationPolicy)
    memory: Annotated[MemoryPolicy | None, BeforeValidator(_memory_switch, MemoryPolicy | bool | None)] = (
        Field(default_factory=MemoryPolicy)
    )
    queue: Name | None = None
