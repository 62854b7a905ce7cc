"""Accepting jobs and events."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

from prao.base.durations import format_duration
from prao.base.errors import Conflict
from prao.base.records import FORMAT
from prao.base.values import MIB, as_json, fingerprint, shortened
from prao.run import priority
from prao.run.jobs import Job, triggered_by
from prao.run.queries import run_search_text, words_of
from prao.run.signals import MAX_CHAIN, Emitted, Event, Message
from prao.store.capacity import Capacity
from prao.store.connection import versioned
from prao.store.keys import Keys, part
from prao.store.registry import Registry
from prao.store.scheduling.scheduler import Scheduler

_WINDOW = 16
"""How many of one agent's new runs stand in their tenant's line, so that its backlog starves no other agent.
"""
_MESSAGES, _MESSAGE_BYTES = 1_000, 10 * MIB
"""The most that may join one run of a conversation."""


def queue_name(namespace: str, queue: str | None) -> str:
    """The broker's name for an agent's `queue`. Installations that share a broker share no queue."""
    if queue in (None, namespace):
        return namespace
    return str(queue) if namespace == "prao" else f"{namespace}.{queue}"


def event_log(keys: Keys, event_type: str, subject: str | None) -> str:
    return keys.of("log", event_type, subject)


@dataclass(frozen=True)
class Intake:
    scheduler: Scheduler
    registry: Registry
    capacity: Capacity
    retention: float

    def submit(self, job: Job, *, keep_alias: bool = False) -> str:
        """Returns the id of the job's run, which for a repeated key or a conversation is an earlier one."""
        self.capacity.check()
        given = {"job": self.job(job), "files": list(job.files), "keep_alias": keep_alias}
        # A worker waits, since a Redis that refuses the job would also refuse to take its task back.
        outcome, run_id = self.scheduler.run(
            "start", *job.files.values(), wait=True, replicated=True, **given
        )
        if outcome == b"full":
            raise Conflict(
                f"Run {run_id.decode()} has taken as many messages as one run may: {_MESSAGES:,}, or "
                f"{_MESSAGE_BYTES // MIB} MiB. Send this one again once that run has ended, or cancel it."
            )
        if outcome == b"conflict":
            raise Conflict(
                f'The key "{job.run.key}" was used for run {run_id.decode()} of {job.run.agent}, with other '
                "input. Send the same input to get that run, or use a new key."
            )
        return str(run_id.decode())

    def emit(self, event: Event, tenant: str | None, key: str | None) -> Emitted:
        self.capacity.check()
        event_id, reached = self.scheduler.run("emit", event=self.event(event, tenant, key), replicated=True)
        run_ids = [run_id.decode() for run_id in reached]
        return Emitted(id=event_id.decode(), duplicate=event_id.decode() != event.id, run_ids=run_ids)

    def job(self, job: Job) -> dict[str, Any]:
        """A job as lua/lib/starting.lua takes it."""
        run, agent, signal = job.run, job.definition.agent, job.run.signal
        keys = self.scheduler.connection.keys(run.tenant)
        level = priority.level(priority.score(signal), new=run.parent_id is None)
        indexes = ["runs", f"runs:agent:{part(run.agent)}"]
        links: dict[str, str] = {}
        if run.parent_id:
            links["parent"] = keys.run(run.parent_id)
        if signal.subject:
            indexes.append(f"runs:subject:{part(signal.subject)}")
            links["live"] = keys.of("live", run.agent, signal.subject)
            stands_alone = run.parent_id or run.planner or run.failure or signal.origin.depth > MAX_CHAIN
            if agent.conversation and not stands_alone:
                links["talk"] = keys.of("talk", run.agent, signal.subject)
        queue = queue_name(keys.namespace, agent.queue)
        limits = agent.limits
        if limits.concurrency:
            gate = {"gate": keys.fleet("slots", run.agent), "slots": limits.concurrency}
            gate |= {"tenant_slots": limits.concurrency_per_tenant} if limits.concurrency_per_tenant else {}
        elif limits.concurrency_per_tenant:
            gate = {"gate": keys.of("slots", run.agent), "slots": limits.concurrency_per_tenant}
        else:
            gate = {"gate": keys.of("window", run.agent, queue, str(level)), "slots": _WINDOW, "window": 1}
        fields = (
            links
            | gate
            | {
                "format": FORMAT,
                "id": run.id,
                "tenant": run.tenant or "",
                "home": keys.home,
                "agent": run.agent,
                "queue": queue,
                "priority": level,
                "indexes": " ".join(indexes),
                "state": run.model_dump_json(exclude_defaults=True),
                "signal": signal.model_dump_json(exclude_defaults=True),
                "search": run_search_text(run.id, signal),
            }
        )
        summary = {"type": signal.type, "source": signal.source, "text": shortened(signal.text, 200)}
        described: dict[str, Any] = links | {
            "id": run.id,
            "run": keys.run(run.id),
            "alias": keys.of("alias", run.id),
            "home": keys.home,
            "queue": queue,
            "indexes": indexes,
            "fields": [str(item) for pair in fields.items() for item in pair],
            "summary": as_json(summary),
        }
        if "talk" in links:
            at = self.scheduler.connection.now()
            message = Message.model_validate(dict(signal) | {"at": at})
            described["words"] = " ".join(words_of(signal.text))
            described["most"] = {"messages": _MESSAGES, "bytes": _MESSAGE_BYTES}
            described["message"] = message.model_dump_json(exclude_defaults=True)
        if job.undoes:
            described["undoes"] = keys.run(job.undoes)
        rate = limits.runs_per_tenant
        if rate and not (run.planner or run.failure):  # an undo, or a job that was refused, does no new work
            why = (
                f"its turn: a tenant may begin {rate.max:,} in {format_duration(rate.per)} "
                "(limits.runs_per_tenant)"
            )
            described["rate"] = dict(rate) | {"key": keys.of("begun", run.agent), "waiting_for": why}
        if job.carried:
            described["carried"] = job.carried
        if job.callback_url:
            described["callback"] = job.callback_url
        if job.continuations:
            described["continuations"] = {fingerprint(each): each for each in job.continuations}
        if run.key:
            digests = {name: hashlib.sha256(content).hexdigest() for name, content in job.files.items()}
            described["key"] = keys.of("key", run.agent, run.key)
            described["fingerprint"] = fingerprint(signal.text, signal.data, signal.subject, digests)
        return described

    def event(self, event: Event, tenant: str | None, key: str | None = None) -> dict[str, Any]:
        """An event as lua/lib/starting.lua takes it, with the runs that it starts and cancels."""
        keys = self.scheduler.connection.keys(tenant)
        definitions = self.registry.all_current()
        described: dict[str, Any] = {
            "id": event.id,
            "record": keys.of("event", event.id),
            "body": versioned(event.model_dump_json(exclude_defaults=True)),
            "keep": math.ceil(self.retention),
            "logs": [event_log(keys, event.type, None)],
            "jobs": [self.job(job) for job in triggered_by(event, definitions, tenant)],
            "cancels": [],
        }
        if key:
            described["key"] = keys.of("event-key", event.type, key)
        if event.subject:
            cancelled = (each.agent.name for each in definitions if event.type in each.agent.cancel_on)
            described["logs"].append(event_log(keys, event.type, event.subject))
            described["subject_keys"] = keys.of("events-of", event.subject)
            described["cancels"] = [keys.of("live", name, event.subject) for name in cancelled]
            described["why"] = f"The event {event.type} came for its subject."
        return described
