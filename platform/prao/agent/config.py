"""What `agent.yaml` may say."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema

from prao.agent.plans import REFERENCE, Playbook
from prao.agent.schedules import check_cron, check_timezone
from prao.base.durations import Duration
from prao.base.errors import suggest
from prao.base.records import Config
from prao.base.schemas import Schema

NAME = r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"
DEFAULT_CONTEXT = 50_000

Name = Annotated[str, Field(pattern=NAME)]
Share = Annotated[float, Field(ge=0, le=1)]
Count = Annotated[int, Field(ge=0, strict=True)]
Period = Annotated[Duration, Field(gt=0)]
Dollars = Annotated[float, Field(ge=0)]


def _short_for(key: str, whole: type[Config]) -> BeforeValidator:
    """Lets a plain string stand for `{key: string}`."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value, whole | str)


_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value], str | list[str])


class ModelSettings(Config):
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """Lower is more predictable. By default, the provider's."""
    max_tokens: Annotated[Count, Field(ge=1)] | None = None
    """The most that one reply may take, thinking included."""
    thinking: bool | Literal["minimal", "low", "medium", "high", "xhigh"] | None = None
    """How hard a model that can think should do so. By default, as the provider has it."""
    timeout: Period = 600
    """For one call."""
    stream: bool = True
    """`false` asks for each reply in one piece, for a server that cannot stream."""


class Models(Config):
    loop: str | None = None
    """Plans and judges, as `provider:name`. By default, `PRAO_MODEL`."""
    final: str | None = None
    """Answers `judge` steps that say `final: true`."""
    fallback: Annotated[list[str], _ONE_OR_MORE] = []
    """Tried in order when a provider is unavailable."""
    settings: ModelSettings = Field(default_factory=ModelSettings)
    """For every call to any of these models."""


class FunctionRule(Config):
    """A rule that is a Python function. It names the tool's arguments that it needs, and may name `ctx`."""

    function: Annotated[str, Field(pattern=REFERENCE)]
    """`module:function`, in a module beside the file or an importable one."""
    code: SkipJsonSchema[str] = ""
    """A hash of the function, filled in as the agent loads."""

    def __str__(self) -> str:
        return self.function


class Approvers(Config):
    count: Annotated[Count, Field(ge=1)] = 1
    """How many different people must approve the same arguments."""
    among: list[str] = Field(default=[], alias="from")
    """The names of those who may. By default, anyone who may approve."""

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if self.among and len({name.strip().casefold() for name in self.among}) < self.count:
            raise ValueError(f"`from` must name at least {self.count} different people")
        return self


_COUNT_OR_MORE = BeforeValidator(
    lambda value: {"count": value} if isinstance(value, int) else value, Approvers | int
)


class Quota(Config):
    max: Annotated[float, Field(ge=0)]
    """The most that all runs together may use."""
    per: Period | None = None
    """The period. Without it, the quota is never given back."""
    sum: str | FunctionRule | None = None
    """An expression for what a call uses. Without it, calls are counted."""
    by: str | FunctionRule | None = None
    """An expression whose every value has a quota of its own."""
    over: Literal["deny", "ask"] = "deny"
    """What becomes of a call past the quota."""


class McpServer(Config):
    command: list[str] = []
    """A server over stdio. It runs in the agent's folder, and ends with the worker."""
    url: str | None = None
    """A server over streamable HTTP."""
    env: dict[str, Any] = {}
    """For `command`, which otherwise gets little more than `PATH` and `HOME`."""
    headers: dict[str, Any] = {}
    """For `url`."""
    only: list[str] = []
    """The server's tools to take. Empty takes all."""
    read: list[str] = []
    """Tools that only read. Any that is named nowhere is irreversible, whatever the server hints."""
    reversible: list[str] = []
    """Tools whose writes can be taken back."""
    targets: dict[str, list[str]] = {}
    """By tool, the arguments that say who or what is affected."""
    vouches: dict[str, list[str]] = {}
    """By tool, the arguments that it checks. When a call succeeds, their values are trusted."""
    trusted: list[str] = []
    """Tools whose results no outsider can write."""
    timeout: Period = 60
    """For each call."""

    @model_validator(mode="after")
    def _has_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server needs either `command` or `url`")
        return self


class ToolRule(Config):
    """A tool that the agent may call, or an MCP server's tools, and on what terms."""

    name: str | None = None
    """The tool. A plain string in the list means the same."""
    mcp: McpServer | None = None
    """A server whose tools all get these rules."""
    needs_approval: bool | str | FunctionRule | None = None
    """True, false or a condition. By default, true for an irreversible tool."""
    deny_when: bool | str | FunctionRule = False
    """A condition under which the call is refused."""
    quota: Quota | None = None
    """A limit across all of the agent's runs."""
    approvers: Annotated[Approvers | None, _COUNT_OR_MORE] = None
    """How many people approve a call that needs it, and who they may be. By default, any one."""
    queue: Annotated[str, Field(min_length=1, max_length=255)] | None = None
    """Only workers that serve this queue make the call. With `task`, it is a queue of your own app."""
    task: str | None = None
    """The name of a task of your own Celery app, which your own workers run."""
    effect: Literal["read", "reversible", "irreversible"] | None = None
    """For `task`. By default, irreversible."""
    description: str = ""
    """For `task`: what the model reads."""
    parameters: Schema | None = None
    """For `task`: a JSON schema of its keyword arguments."""
    targets: list[str] | None = None
    """For `task`: the arguments that say who or what is affected."""
    timeout: Period | None = None
    """For `task`: how long its result is waited for, after which it may no longer start. By default, 5m."""

    @property
    def functions(self) -> list[FunctionRule]:
        rules = [
            self.needs_approval,
            self.deny_when,
            *((self.quota.sum, self.quota.by) if self.quota else ()),
        ]
        return [rule for rule in rules if isinstance(rule, FunctionRule)]

    @property
    def worker_queue(self) -> str | None:
        """The queue of prao's own on which the call is made, if it is not the agent's."""
        return None if self.task else self.queue

    @model_validator(mode="after")
    def _names_a_tool(self) -> Self:
        if bool(self.name) == bool(self.mcp):
            raise ValueError("a tool needs either `name` or `mcp`")
        if self.task and self.mcp:
            raise ValueError("`task` goes with `name`, and not with `mcp`")
        for key in ("effect", "description", "parameters", "targets", "timeout"):
            if getattr(self, key) and not self.task:
                raise ValueError(f"`{key}` is for a `task`. For a function, set it in @tool")
        if self.worker_queue and not re.fullmatch(NAME, self.worker_queue):
            raise ValueError('write `queue` with up to 64 of a-z, A-Z, 0-9, "-", "_" and "."')
        return self


class RunRate(Config):
    max: Annotated[Count, Field(ge=1)]
    """How many runs may begin."""
    per: Period
    """In any period of this length."""


class Limits(Config):
    model_calls: Count = 50
    """For a run and its children together."""
    tool_calls: Count = 1_000
    """For a run and its children together."""
    replans: Count = 3
    """In one cycle, before the circuit breaker opens."""
    repeats: Annotated[Count, Field(ge=1)] = 3
    """Like calls by a model in one cycle, before the run is `stuck`."""
    tokens: Count | None = None
    """For a run and its children together. By default, 200,000 plus `context` for each of `model_calls`."""
    context: Annotated[Count, Field(ge=1)] | None = None
    """Tokens in one request. By default 50,000, or less where the model's window is smaller."""
    usd: Dollars | None = None
    """For a run and its children. Each model then needs a price."""
    time: Period = 15 * 60
    """Of work, not of waiting."""
    usd_per_day: Dollars | None = None
    """For all of the agent's runs. Each model then needs a price."""
    concurrency: Annotated[Count, Field(ge=1)] | None = None
    """Runs at work at once, across the fleet."""
    concurrency_per_tenant: Annotated[Count, Field(ge=1)] | None = None
    """Runs of one tenant at work at once."""
    runs_per_tenant: RunRate | None = None
    """How fast one tenant's runs begin. Beyond it, jobs wait."""
    on_limit: Literal["fail", "escalate"] = "fail"
    """What becomes of a run at a limit."""

    @property
    def token_limit(self) -> int:
        """Each request repeats the transcript, so the default has room for that."""
        default = 200_000 + self.model_calls * (self.context or DEFAULT_CONTEXT)
        return default if self.tokens is None else self.tokens


class Perception(Config):
    goals: Annotated[list[str], _ONE_OR_MORE] = []
    """Signals that are near one of these score higher."""
    threshold: Share = 0
    """An event that scores below it is ignored."""
    bounds: tuple[Share, Share] | None = None
    """How far `set_threshold` may move the threshold. By default, 0.2 either way."""
    ignore: bool | str = False
    """A condition under which an event is ignored."""

    @property
    def allowed(self) -> tuple[float, float]:
        return self.bounds or (max(0, round(self.threshold - 0.2, 6)), min(1, round(self.threshold + 0.2, 6)))


class Trigger(Config):
    event: str | None = None
    """The type of event that starts a run."""
    when: bool | str = True
    """A condition on the signal."""
    cron: Annotated[str, AfterValidator(check_cron)] | None = None
    """Five fields, as in a crontab."""
    timezone: Annotated[str, AfterValidator(check_timezone)] = "UTC"
    """For `cron`."""
    every: Period | None = None
    """The time between runs."""
    for_each: str | list[Any] | None = None
    """For a timer: a run for each item, which is `signal.data.item`."""
    overlap: Literal["skip", "allow"] = "skip"
    """For a timer whose last run is unfinished."""
    text: str = ""
    """A timed run's text."""
    data: dict[str, Any] = {}
    """A timed run's data."""
    tenant: str | None = None
    """A timed run's tenant."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(kind is not None for kind in (self.event, self.cron, self.every)) != 1:
            raise ValueError("a trigger needs exactly one of `event`, `cron` and `every`")
        if self.event and (self.for_each or self.text or self.data or self.tenant or self.overlap != "skip"):
            raise ValueError("`for_each`, `overlap`, `text`, `data` and `tenant` are for `cron` and `every`")
        if self.timezone != "UTC" and not self.cron:
            raise ValueError("`timezone` is for `cron`")
        return self


_RECIPIENT_KEYS = ("slack", "email", "approvers")


class Recipient(Config):
    """One notifier's name as a key, with whom it tells. Installed packages can add to `slack` and `email`."""

    model_config = ConfigDict(json_schema_extra={"additionalProperties": {"type": "string"}})

    slack: str | None = None
    """A channel."""
    email: str | None = None
    """One address."""
    approvers: list[str] | dict[str, str] = []
    """The ids of the Slack users who may use the message's buttons, or a map from each id to a person's name.
    """

    # Not pydantic's extra keys, which are dropped when a stored definition is read leniently.
    others: SkipJsonSchema[dict[str, Any]] = Field(default_factory=dict, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _gather_others(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        known = {key: value for key, value in written.items() if key in _RECIPIENT_KEYS}
        return known | {"others": {key: value for key, value in written.items() if key not in known}}

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {**dump(self), **self.others}

    @property
    def notifier(self) -> str:
        return next(iter(self.others), "slack" if self.slack else "email")

    @model_validator(mode="after")
    def _is_one_address(self) -> Self:
        others = self.others
        for key, to in others.items():
            if self.slack or self.email or len(others) > 1:
                hint = suggest(key, _RECIPIENT_KEYS)
                raise ValueError(f'unknown key "{key}", or a second notifier in one entry. {hint}')
            if not (isinstance(to, str) and to):
                raise ValueError(f"`{key}` takes text, in quotes if it begins with # or looks like a number")
        if not others and bool(self.slack) == bool(self.email):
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
    """How long a person has. By default, and for an uncertain write, for ever."""
    on_expire: Literal["fail", "reject"] = "fail"
    """Whether the run then fails, or goes on as if rejected."""
    notify: list[Recipient] = []
    """Who is told of each escalation."""
    remind: Annotated[Duration, Field(ge=1)] | None = None
    """How often they are told again while it is open. By default, never."""
    reply: str | None = None
    """What the sender is told when the run first needs a person, unless `escalate` has given a reply."""


class MemoryPolicy(Config):
    budget: Count = 6_000
    """Tokens of memory in each prompt."""
    scope: Literal["subject", "agent"] = "subject"
    """Whether a run sees its own subject's memory, or every subject's."""
    share: list[Name] = []
    """Pools of memory that this agent has in common with others."""
    half_lives: dict[str, Period] = {}
    """How fast a fact's confidence decays, by predicate."""
    replay: Literal["off", "review", "accept"] = "review"
    """What becomes of a plan learned from repeated runs."""


def _memory_switch(value: Any) -> Any:
    return {} if value is True else None if value is False else value


# For editors. The loader has put the type's JSON schema in place of its name by the time this is checked.
_OR_A_TYPE = BeforeValidator(lambda value: value, Schema | str | None)


class AgentConfig(Config):
    name: Name
    """What jobs are submitted to."""
    description: str = ""
    """Shown in listings."""
    instructions: str = ""
    """What the model is told, before `instructions.md`."""
    extends: str | None = None
    """Another agent, or the built-in one of the same name."""
    model: Annotated[Models, _short_for("loop", Models)] = Field(default_factory=Models)
    """`provider:name`, or several models."""
    input_schema: Annotated[Schema | None, _OR_A_TYPE] = None
    """For `signal.data`: a JSON schema, or a pydantic model as `module:Name`."""
    output_schema: Annotated[Schema | None, _OR_A_TYPE] = None
    """For the output, in the same way."""
    settings: dict[str, Any] = {}
    """Values for tools and expressions. `{env: NAME}` is a secret, which only tools can read."""
    tenant_settings: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")] | None = None
    """`module:function`, which gives a tenant's own settings."""
    tools: list[Annotated[ToolRule, _short_for("name", ToolRule)]] = []
    """All that the agent may call, besides the meta tools."""
    playbook: Playbook | None = None
    """Fixed steps, or a Python function. Without one, a model plans."""
    done_when: bool | str = True
    """A condition that must hold before a run may succeed."""
    limits: Limits = Field(default_factory=Limits)
    """Bounds on a run."""
    perceive: Perception = Field(default_factory=Perception)
    """Which events deserve a run."""
    triggers: list[Trigger] = []
    """Events and timers that start runs."""
    cancel_on: Annotated[list[str], _ONE_OR_MORE] = []
    """Events that cancel the agent's live runs on their subject."""
    conversation: bool = False
    """One live run for each subject, which further jobs join as messages."""
    escalation: EscalationPolicy = Field(default_factory=EscalationPolicy)
    """What happens while a person is needed."""
    memory: Annotated[MemoryPolicy | None, BeforeValidator(_memory_switch, MemoryPolicy | bool | None)] = (
        Field(default_factory=MemoryPolicy)
    )
    """`false` turns it off."""
    queue: Name | None = None
    """Only workers that serve this queue take the agent's steps."""
