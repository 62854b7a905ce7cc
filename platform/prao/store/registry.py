"""Agents' definitions, by content hash, and the workers that are up."""

import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from prao.agent.config import Trigger
from prao.agent.definitions import Definition
from prao.agent.schedules import next_by_cron, next_by_period
from prao.base.durations import moment
from prao.base.errors import NewerFormat, UnknownAgent, suggest
from prao.base.values import encodable, fingerprint, shortened, validation_message
from prao.store.connection import Command, Connection, check_format

log = logging.getLogger(__name__)

_SILENCE = 15
_MISSED_FOR = 3_600


def timers_of(definition: Definition) -> dict[str, Trigger]:
    """Timed triggers by a name that outlasts edits to the rest of the agent."""
    timed = (trigger for trigger in definition.agent.triggers if not trigger.event)
    name = definition.agent.name
    return {f"{name}:{fingerprint(trigger.model_dump(exclude_defaults=True))}": trigger for trigger in timed}


def next_tick(trigger: Trigger, last: float, now: float) -> float:
    if trigger.cron:
        return next_by_cron(trigger.cron, trigger.timezone, now)
    return next_by_period(trigger.every or 0, last, now)


def _as_far_as_known(stored: dict[str, Any]) -> Definition:
    """A newer definition, less what this release cannot read. Enough to start runs, not to run them."""
    while True:
        try:
            return Definition.model_validate(stored, extra="ignore")
        except ValidationError as error:
            holder: Any = None
            part: Any = stored
            for step in error.errors()[0]["loc"]:
                with suppress(LookupError, TypeError):  # a union's member is in the path, but not in the data
                    if not isinstance(part, str):
                        holder, key, part = part, step, part[step]
            if holder is None or (holder is stored and key == "agent"):
                raise
            del holder[key]


class Registry:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._keys = connection.keys()
        self._loaded: dict[tuple[str, bool], Definition] = {}

    def publish(self, definition: Definition, *, promote: bool = False) -> bool:
        """Returns whether the definition is now the agent's current one."""
        now = self._connection.now()
        timers = {name: next_tick(trigger, now, now) for name, trigger in timers_of(definition).items()}
        stored = {"format": definition.format} | definition.model_dump(mode="json", exclude_defaults=True)
        named = {"name": definition.agent.name, "version": definition.version}
        current = self._connection.script(
            "publish_agent", json.dumps(stored), promote=promote, timers=timers, over_limit=True, **named
        )
        return bool(current.decode() == definition.version)

    def retire(self, name: str) -> None:
        """Its timers go as they next come due."""
        version = self.versions().get(name)
        if version:
            moves: list[Command] = [
                ("HSET", self._keys.fleet("retired"), name, version),
                ("HDEL", self._keys.fleet("agents"), name),
            ]
            self._connection.batch_over_limit(moves)

    def bring_back(self, name: str) -> None:
        version = self.retired().get(name)
        if version:
            definition = self.pinned(version, strict=False)
            self._connection.call("HDEL", self._keys.fleet("retired"), name)
            self.publish(definition, promote=True)

    def retired(self) -> dict[str, str]:
        """The latest version of each agent that a person has retired."""
        stored = self._connection.call("HGETALL", self._keys.fleet("retired"))
        return {name.decode(): version.decode() for name, version in sorted(stored.items())}

    def retire_all_but(self, names: Iterable[str]) -> None:
        if gone := set(self.versions()) - set(names):
            self._connection.call("HDEL", self._keys.fleet("agents"), *gone)

    def versions(self) -> dict[str, str]:
        current = self._connection.call("HGETALL", self._keys.fleet("agents"))
        return {name.decode(): version.decode() for name, version in sorted(current.items())}

    def every_name(self) -> list[str]:
        """Of agents past and present, whose data may still be there."""
        return sorted(name.decode() for name in self._connection.call("SMEMBERS", self._keys.fleet("names")))

    def all_current(self) -> list[Definition]:
        found = []
        for name, version in self.versions().items():
            try:
                found.append(self.pinned(version, strict=False))
            except NewerFormat as error:  # one agent must not stop all the others
                log.warning(
                    "This process cannot read the agent %s, so its triggers do not fire here. %s", name, error
                )
        return found

    def current(self, agent: str, *, strict: bool = False) -> Definition:
        name = encodable(str(agent))
        if version := self._connection.call("HGET", self._keys.fleet("agents"), name):
            return self.pinned(version.decode(), strict=strict)
        if agent in self.retired():
            raise UnknownAgent(
                f"{agent} has been retired, and takes no jobs. `prao resume {agent}` brings it back."
            )
        known = self.versions()
        advice = suggest(name, known) if known else "No worker has published any: start one with `prao up`."
        raise UnknownAgent(f'There is no agent "{shortened(name, 80)}". {advice}')

    def latest(self, agent: str, *, strict: bool = False) -> Definition:
        """Also of a retired agent, whose live runs and memory are still there."""
        try:
            return self.current(agent, strict=strict)
        except UnknownAgent:
            if version := self.retired().get(agent):
                return self.pinned(version, strict=strict)
            raise

    def pinned(self, version: str, *, strict: bool = True) -> Definition:
        """Whoever runs a definition is `strict`: a key that it does not know might be a guard."""
        if (version, strict) not in self._loaded:
            stored = json.loads(self._connection.call("HGET", self._keys.fleet("definitions"), version))
            if strict:
                check_format(stored["format"], "The agent's definition")
            try:
                definition = Definition.model_validate(stored) if strict else _as_far_as_known(stored)
            except ValidationError as error:
                raise NewerFormat(
                    f"The agent needs a newer prao than this one. {validation_message(error)}"
                ) from None
            definition.__dict__["version"] = version  # whatever was passed over, it is this version
            self._loaded[version, strict] = definition
        return self._loaded[version, strict]

    def announce(self, worker: dict[str, Any]) -> None:
        now, workers = self._connection.now(), self._keys.fleet("workers")
        heard = self._keys.fleet("workers", "heard")
        self._connection.batch_over_limit(
            [
                ("ZADD", workers, now, json.dumps(worker)),
                ("ZREMRANGEBYSCORE", workers, "-inf", now - _SILENCE),
                ("ZADD", heard, now, json.dumps(worker)),
                ("ZREMRANGEBYSCORE", heard, "-inf", now - _MISSED_FOR),
                ("EXPIRE", heard, _MISSED_FOR),
            ]
        )

    def withdraw(self, worker: dict[str, Any]) -> None:
        lists = (self._keys.fleet("workers"), self._keys.fleet("workers", "heard"))
        self._connection.batch([("ZREM", each, json.dumps(worker)) for each in lists])

    def workers(self) -> list[dict[str, Any]]:
        since = self._connection.now() - _SILENCE
        heard = self._connection.call("ZRANGEBYSCORE", self._keys.fleet("workers"), since, "+inf")
        return [json.loads(worker) for worker in heard]

    def lost_workers(self) -> list[dict[str, Any]]:
        """Those that fell silent in the last hour without signing off, each with when it was `last_heard`."""
        now, up = self._connection.now(), {worker["name"] for worker in self.workers()}
        span = (now - _MISSED_FOR, f"({now - _SILENCE}")
        silent = self._connection.call(
            "ZRANGEBYSCORE", self._keys.fleet("workers", "heard"), *span, "WITHSCORES"
        )
        workers = (
            json.loads(each) | {"last_heard": moment(float(at))}
            for each, at in zip(silent[::2], silent[1::2], strict=True)
        )
        return list({each["name"]: each for each in workers if each["name"] not in up}.values())
