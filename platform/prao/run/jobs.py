"""Jobs: runs that are about to begin, whether submitted, triggered or delegated."""

import logging
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlsplit

from prao.agent.config import AgentConfig, Trigger
from prao.agent.definitions import Definition
from prao.agent.expressions import ExpressionError, condition_holds, items_of
from prao.base.durations import moment
from prao.base.errors import InvalidInput
from prao.base.schemas import schema_mismatch
from prao.base.values import fingerprint
from prao.run.signals import Event, Signal, check_label
from prao.run.state import RunState
from prao.run.views import Failure

log = logging.getLogger(__name__)

NO_AGENT = Definition(agent=AgentConfig(name="none", memory=None))


@dataclass(frozen=True)
class Job:
    definition: Definition
    run: RunState
    files: Mapping[str, bytes] = field(default_factory=dict)
    callback_url: str | None = None
    carried: Sequence[str] = ()
    """For a job that a run starts: those of that run's files that go with it."""
    continuations: Sequence[str] = ()
    """For a job that came as a Celery task: what follows its run. See runtime/celery/continuations.py."""
    undoes: str | None = None
    """For an undo: the id of the run that it reverses."""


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
    fault = schema_mismatch(signal.data, agent.input_schema, "data")
    return fault and f"The data does not match the input_schema of {agent.name}. {fault}"


def _fires(trigger: Trigger, definition: Definition, signal: Signal, now: datetime) -> bool:
    scope = {"signal": lambda _: signal.for_expressions(), "settings": definition.open_settings, "now": now}
    try:
        return condition_holds(trigger.when, scope)
    except ExpressionError as error:
        log.warning("A trigger of %s is taken as false: %s", definition.agent.name, error)
        return False


def triggered_by(event: Event, definitions: Iterable[Definition], tenant: str | None) -> Iterator[Job]:
    """One job for each agent that has a trigger for the event."""
    for definition in definitions:
        triggers = (trigger for trigger in definition.agent.triggers if trigger.event == event.type)
        if any(_fires(trigger, definition, event, datetime.now(UTC)) for trigger in triggers):
            signal = Signal(**dict(event) | {"source": "event"})
            yield job_for(definition, signal, tenant, id=new_id(event.id, definition.agent.name))


def ticks(trigger: Trigger, definition: Definition, now: float) -> Iterator[tuple[str, Job]]:
    """The jobs of one tick of a timed trigger, each with a name that is the same at every tick."""
    each: list[dict[str, Any]] = [{}]
    if trigger.for_each is not None:
        try:
            items = items_of(trigger.for_each, {"settings": definition.open_settings, "now": moment(now)})
        except ExpressionError as error:
            log.warning("A timed trigger of %s starts nothing: %s", definition.agent.name, error)
            return
        each = [{"item": item} for item in items]
    for data in each:
        signal = Signal(type="tick", source="timer", text=trigger.text, data=trigger.data | data)
        if _fires(trigger, definition, signal, moment(now)):
            yield fingerprint(data), job_for(definition, signal, trigger.tenant)


def refused_job(run_id: str, agent: str, signal: Signal, tenant: str | None, failure: Failure) -> Job:
    """For a sender that gets no reply: a run that only fails, and so says why."""
    return Job(NO_AGENT, RunState(id=run_id, agent=agent, signal=signal, tenant=tenant, failure=failure))


def checked_job(
    definition: Definition,
    signal: Signal,
    tenant: str | None,
    *,
    key: str | None,
    files: Mapping[str, bytes] | None = None,
    callback_url: str | None = None,
    **fields: Any,
) -> Job:
    """A job from outside. Raises InvalidInput."""
    check_label(key, "The key")
    if callback_url is not None and not is_web_address(callback_url):
        raise InvalidInput(
            "Write callback_url as https://host/path, with no user name, in at most 2,000 characters."
        )
    if fault := refusal(definition, signal, tenant):
        raise InvalidInput(fault)
    return Job(
        definition, job_for(definition, signal, tenant, key=key, **fields).run, files or {}, callback_url
    )


def is_web_address(url: object) -> bool:
    """Only its form. Where it leads is checked by the worker, each time that it posts."""
    if isinstance(url, str) and len(url) <= 2_000 and url.isprintable() and " " not in url:
        with suppress(ValueError):
            parts = urlsplit(url)
            reachable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            return bool(reachable) and parts.username is None
    return False
