"""Jobs: runs that are about to begin, whether submitted, triggered or delegated."""

import logging
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from prao.domain.agents import Trigger
from prao.domain.definitions import Definition
from prao.domain.expressions import ExpressionError, holds
from prao.domain.schemas import mismatch
from prao.domain.scratchpad import RunState
from prao.domain.signals import Event, Signal

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    definition: Definition | None
    """None for a job that names no known agent, and so can only fail."""
    run: RunState
    files: Mapping[str, bytes] = field(default_factory=dict)


def new_id(*seed: str) -> str:
    """Random, or always the same for one seed."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, "\0".join(seed)) if seed else uuid.uuid4())


def job_for(definition: Definition, signal: Signal, tenant: str | None, **fields: Any) -> Job:
    named = {"id": new_id(), "agent": definition.agent.name, "version": definition.version} | fields
    return Job(definition, RunState(signal=signal, tenant=tenant, **named))


def refusal(definition: Definition, signal: Signal, tenant: str | None) -> str | None:
    """Why the agent cannot take this signal, or None."""
    agent = definition.agent
    if agent.tenant_settings and tenant is None:
        return f"{agent.name} takes its settings by tenant, so the job needs one. Pass a tenant."
    fault = mismatch(signal.data, agent.input_schema, "data")
    return fault and f"The data does not match the input_schema of {agent.name}. {fault}"


def fires(trigger: Trigger, definition: Definition, signal: Signal) -> bool:
    scope = {
        "signal": lambda _: signal.for_expressions(),
        "settings": definition.open_settings,
        "now": datetime.now(UTC),
    }
    try:
        return holds(trigger.when, scope)
    except ExpressionError as error:
        log.warning("A trigger of %s is taken as false: %s", definition.agent.name, error)
        return False


def triggered_by(event: Event, definitions: Iterable[Definition], tenant: str | None) -> Iterator[Job]:
    """One job for each agent that has a trigger for the event."""
    for definition in definitions:
        triggers = (trigger for trigger in definition.agent.triggers if trigger.event == event.type)
        if any(fires(trigger, definition, event) for trigger in triggers):
            signal = Signal(**dict(event) | {"source": "event"})
            yield job_for(definition, signal, tenant, id=new_id(event.id, definition.agent.name))
