"""An agent as workers publish it and runs pin it: its configuration, and its tools' descriptions."""

from functools import cached_property, lru_cache
from typing import Any

from prao.agent.config import AgentConfig, ToolRule
from prao.agent.tools import ToolSpec
from prao.base.records import FORMAT, Record
from prao.base.secrets import without_secrets
from prao.base.values import fingerprint


@lru_cache(maxsize=256)
def _no_rule(tool: str) -> ToolRule:
    return ToolRule(name=tool or "?")


class Definition(Record):
    format: int = FORMAT
    agent: AgentConfig
    tools: dict[str, ToolSpec] = {}
    """The tools that the agent lists."""
    rules: dict[str, ToolRule] = {}
    """By tool."""

    @cached_property
    def version(self) -> str:
        return fingerprint(self.model_dump(mode="json", exclude_defaults=True))[:12]

    @cached_property
    def open_settings(self) -> dict[str, Any]:
        return dict(without_secrets(self.agent.settings))

    @cached_property
    def has_tool_queues(self) -> bool:
        return any(rule.worker_queue for rule in self.rules.values())

    def rule(self, tool: str) -> ToolRule:
        return self.rules.get(tool) or _no_rule(tool)

    def may_run_together(self, one: str, other: str) -> bool:
        both_plain = self.is_plain_read(one) and self.is_plain_read(other)
        return both_plain and self.rule(one).queue == self.rule(other).queue

    def is_plain_read(self, tool: str) -> bool:
        """It changes nothing and can wait for nobody, so it may run beside others."""
        spec = self.tools.get(tool)
        if spec is None or spec.effect != "read" or spec.kind == "meta":
            return False
        rule = self.rule(tool)
        return not (rule.needs_approval or rule.quota or rule.task or rule.functions or spec.in_playbook)


class AgentInfo(Record):
    """An agent as `Client.agents()` lists it."""

    name: str
    version: str
    description: str
    tools: list[ToolSpec]
    config: dict[str, Any]

    @classmethod
    def of(cls, definition: Definition) -> "AgentInfo":
        agent, tools = definition.agent, list(definition.tools.values())
        config = agent.model_dump(mode="json", exclude_defaults=True)
        return cls(
            name=agent.name,
            version=definition.version,
            description=agent.description,
            tools=tools,
            config=config,
        )
