"""The mistakes in an agent that its keys and types do not show, found before any run meets them."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from prao.agent.config import AgentConfig, Trigger
from prao.agent.definitions import Definition
from prao.agent.expressions import ExpressionError, items_of
from prao.agent.loading.expression_checks import IN_A_RUN, Visible
from prao.agent.loading.listed_tools import ListedTools
from prao.agent.loading.playbook_checks import playbook_faults
from prao.agent.loading.problems import Fault
from prao.agent.loading.tenant_settings import settings_function
from prao.agent.plans import Location
from prao.base.entry_points import plugin_names
from prao.base.errors import PraoError, suggest
from prao.base.schemas import schema_fault
from prao.base.settings import Settings
from prao.models.prices import is_priced
from prao.models.providers import check_model_name
from prao.runtime.notices.escalations import NOTIFIERS, notifier_named


def agent_faults(definition: Definition, toolbox: ListedTools, settings: Settings) -> Iterator[Fault]:
    agent = definition.agent
    secrets = agent.settings.keys() - definition.open_settings.keys()
    steps = agent.playbook.steps if agent.playbook else []
    visible = Visible(IN_A_RUN, secrets, [step.id for step in steps if step.id])
    yield from _rule_faults(definition, toolbox, visible.plus("args"))
    if agent.playbook:
        yield from playbook_faults(agent.playbook, definition.tools, visible)
    yield from visible.plus("output").check_condition(("done_when",), agent.done_when)
    yield from replace(visible, steps=()).check_condition(("perceive", "ignore"), agent.perceive.ignore)
    for index, trigger in enumerate(agent.triggers):
        yield from _trigger_faults(("triggers", index), trigger, visible)
    for key, schema in (("input_schema", agent.input_schema), ("output_schema", agent.output_schema)):
        if schema and (fault := schema_fault(schema)):
            yield (key,), fault
    yield from _model_faults(agent, settings)
    yield from _notifier_faults(agent)
    yield from _secret_faults(("settings",), agent.settings)
    if agent.tenant_settings:
        try:
            settings_function(agent.tenant_settings)
        except PraoError as error:
            yield ("tenant_settings",), str(error)


def agent_warnings(definition: Definition) -> Iterator[Fault]:
    """Triggers and notices that cannot work as they are set up. The agent can take jobs all the same."""
    agent = definition.agent
    for index, trigger in enumerate(agent.triggers):
        if not trigger.event and agent.tenant_settings and not trigger.tenant:
            yield ("triggers", index), "with `tenant_settings`, a timed trigger must name its `tenant`"
        if trigger.for_each is not None:
            yield from _item_faults(("triggers", index, "for_each"), trigger.for_each, definition)
    yield from _notice_faults(agent)


def _rule_faults(definition: Definition, toolbox: ListedTools, visible: Visible) -> Iterator[Fault]:
    for index, rule in enumerate(definition.agent.tools):
        schemas = [definition.tools[name].parameters for name in toolbox.by_entry[index]]
        names = {name for schema in schemas for name in schema.get("properties", {})}
        takes_any = not schemas or any(schema.get("additionalProperties") for schema in schemas)
        visible = replace(visible, arguments=None if takes_any else names)
        yield from visible.check_condition(("tools", index, "needs_approval"), rule.needs_approval)
        yield from visible.check_condition(("tools", index, "deny_when"), rule.deny_when)
        if rule.quota:
            yield from visible.check_condition(("tools", index, "quota", "sum"), rule.quota.sum)
            yield from visible.check_condition(("tools", index, "quota", "by"), rule.quota.by)


def _trigger_faults(here: Location, trigger: Trigger, visible: Visible) -> Iterator[Fault]:
    visible = replace(visible, variables=frozenset({"settings", "now"}))
    yield from visible.plus("signal").check_condition((*here, "when"), trigger.when)
    yield from visible.check_condition((*here, "for_each"), trigger.for_each)


def _item_faults(location: Location, written: str | list[Any], definition: Definition) -> Iterator[Fault]:
    try:
        items_of(written, {"settings": definition.open_settings, "now": datetime.now(UTC)})
    except ExpressionError as error:
        yield location, str(error)


def _model_faults(agent: AgentConfig, settings: Settings) -> Iterator[Fault]:
    named: dict[Location, str | None] = {("loop",): agent.model.loop, ("final",): agent.model.final}
    named |= {("fallback", index): model for index, model in enumerate(agent.model.fallback)}
    for location, model in named.items():
        try:
            if model is not None:
                check_model_name(model)
        except PraoError as error:
            yield ("model", *location), str(error)
    for limit in ("usd", "usd_per_day"):
        if getattr(agent.limits, limit) is None:
            continue
        for model in (agent.model.loop or settings.model, *named.values()):
            if model and not is_priced(model, settings.prices):
                remedy = "Put its price in PRAO_PRICES, or limit `tokens` instead"
                yield ("limits", limit), f"the price of {model} is unknown, so this cannot be kept. {remedy}"


def _notifier_faults(agent: AgentConfig) -> Iterator[Fault]:
    for index, recipient in enumerate(agent.escalation.notify):
        name, known = recipient.notifier, plugin_names(NOTIFIERS)
        location = ("escalation", "notify", index, name)
        if name not in known:
            yield location, f'unknown key "{name}": no such notifier is installed. {suggest(name, known)}'
            continue
        try:
            notifier_named(name)
        except PraoError as error:
            yield location, str(error)


def _notice_faults(agent: AgentConfig) -> Iterator[Fault]:
    for index, recipient in enumerate(agent.escalation.notify):
        for needed in notifier_named(recipient.notifier).requires:
            if needed not in agent.settings and not agent.tenant_settings:
                yield ("escalation", "notify", index), f"this notice needs `{needed}` in the agent's settings"


def _secret_faults(location: Location, value: Any) -> Iterator[Fault]:
    if isinstance(value, dict) and set(value) == {"env"}:
        if not (isinstance(value["env"], str) and value["env"]):
            yield location, "`env` must be the name of an environment variable"
    elif isinstance(value, dict | list):
        for key, part in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _secret_faults((*location, key), part)
