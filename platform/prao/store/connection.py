"""The connection to Redis, and the scripts that run there."""

import json
import logging
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from pydantic_core import to_json
from redis.backoff import ExponentialBackoff
from redis.commands.core import Script
from redis.exceptions import NoScriptError
from redis.retry import Retry

from prao.base.errors import NewerFormat, RedisUnavailable
from prao.base.records import FORMAT
from prao.base.secrets import hide_password
from prao.store.keys import Keys
from prao.store.redis_urls import RedisUrl
from prao.store.sentinels import PrimaryWatch

Command = Sequence[str | int | float]
"""A Redis command that a script runs as part of its own atomic change."""

log = logging.getLogger(__name__)

WORKER_TIMEOUT = 5
"""Seconds of silence after which a worker gives a connection up, and makes another."""

_USES = re.compile(r"^-- uses: (.+)$", re.MULTILINE)
_REFUSALS = (redis.OutOfMemoryError, redis.ReadOnlyError)
_REFUSED = re.compile(r"\b(MISCONF|NOREPLICAS|MASTERDOWN|READONLY|BUSY|UNBLOCKED)\b|'maxmemory'")
_LONGEST_WAIT = 3_600
_REPLICA_WAIT = 2
_NEVER_GROW = re.compile(
    r"[A-Z]*(GET|RANGE|CARD|LEN|EXISTS|SCORE|MEMBER|COUNT|REM|DEL|UNLINK|KEYS|VALS|TTL|TIME)[A-Z]*"
)


class NotReplicated(RedisUnavailable):
    """The primary has made the change, but a failover could lose it."""


class Connection:
    def __init__(self, url: str, namespace: str, *, patient: bool = False, min_replicas: int = 0) -> None:
        """A `patient` connection, a worker's, rides out a restart of Redis. Another fails fast."""
        self.url, self.namespace, self._patient = url, namespace, patient
        self.min_replicas = min_replicas
        self.clock_offset = 0.0
        """Added to Redis's time. Only the test harness moves it."""
        # Untyped, because redis-py declares every reply as possibly awaitable.
        self.redis: Any = RedisUrl.parse(url).client(
            socket_timeout=WORKER_TIMEOUT if patient else 20,
            socket_connect_timeout=3,
            max_connections=10_000,
            retry=Retry(ExponentialBackoff(cap=0.5, base=0.02), 120 if patient else 2),
        )
        self._watch = PrimaryWatch(self.redis.connection_pool)
        self._scripts: dict[tuple[str, bool], Script] = {}
        self._kept: dict[int, list[Any]] = defaultdict(list)
        """By process, since a forked child must not use its parent's sockets."""

    def keys(self, tenant: str | None = None) -> Keys:
        return Keys(self.namespace, tenant)

    @contextmanager
    def reaching(self) -> Iterator[Any]:
        """The Redis client, with its errors turned into RedisUnavailable."""
        try:
            self._watch.look()
            yield self.redis
        except NoScriptError as error:  # it was loaded a moment ago
            raise RedisUnavailable("Redis has just restarted or failed over. Try again.") from error
        except (redis.ConnectionError, redis.TimeoutError) as error:
            advice = "Check that it is running, and that PRAO_REDIS_URL is right"
            raise RedisUnavailable(
                f"Redis at {hide_password(self.url)} did not answer ({error}). {advice}."
            ) from error
        except redis.ResponseError as error:
            if not (isinstance(error, _REFUSALS) or _REFUSED.search(str(error))):
                raise
            why = str(error).partition(" script: ")[0]
            raise RedisUnavailable(f"Redis refuses writes: {why} Run `prao doctor`.") from error

    def call(self, *command: Any) -> Any:
        with self.reaching() as client:
            return client.execute_command(*command)

    def batch(self, commands: Sequence[Sequence[Any]]) -> list[Any]:
        """Several commands in one round trip, and as one change."""
        with self.reaching():
            try:
                return self._pipelined(commands, transaction=True)
            except redis.ResponseError as error:
                # Over maxmemory, Redis refuses every transaction, even one that only reads or deletes.
                if "'maxmemory'" not in str(error) or not all(
                    _NEVER_GROW.fullmatch(each[0]) for each in commands
                ):
                    raise
                return self._pipelined(commands, transaction=False)

    def _pipelined(self, commands: Sequence[Sequence[Any]], *, transaction: bool) -> list[Any]:
        with self.redis.pipeline(transaction=transaction) as pipeline:
            for command in commands:
                pipeline.execute_command(*command)
            return list(pipeline.execute())

    def batch_over_limit(self, commands: Sequence[Command]) -> list[Any]:
        """For the few small writes without which a full Redis could not be looked at or emptied."""
        as_text = [[str(part) for part in command] for command in commands]
        return list(self.script("commands", commands=as_text, over_limit=True, for_backups=True))

    def script(self, name: str, /, *blobs: bytes | str, **given: Any) -> Any:
        """Run lua/NAME.lua. It reads `given.x`, where None is nil, and the blobs from ARGV[4] on.

        With `over_limit`, it also runs when Redis is full. With `wait`, a worker holds on while Redis refuses
        writes. With `replicated`, it has succeeded only once `min_replicas` replicas have its change.
        redis-py repeats a command after a connection error, so a script must be safe to run twice.
        """
        over_limit, wait = given.pop("over_limit", False), given.pop("wait", False)
        run = self._run_replicated if given.pop("replicated", False) and self.min_replicas else self._run
        if (name, over_limit) not in self._scripts:
            self._scripts[name, over_limit] = self.redis.register_script(_source(name, over_limit))
        arguments = to_json({key: value for key, value in given.items() if value is not None})
        script, args = self._scripts[name, over_limit], [self.namespace, self.clock_offset, arguments, *blobs]
        began = None
        while True:
            try:
                return run(script, args)
            except RedisUnavailable as error:
                if not (wait and self._patient) or (began and time.monotonic() - began > _LONGEST_WAIT):
                    raise
                if began is None:
                    log.warning("A step waits for Redis to take its %s. %s", name, error)
                    began = time.monotonic()
                time.sleep(0.2)

    def _run(self, script: Script, args: list[Any]) -> Any:
        with self.reaching():
            try:
                return self._directly("EVALSHA", script.sha, 0, *args)
            except (redis.ConnectionError, redis.TimeoutError, NoScriptError):
                return script(args=args)  # which loads it, and retries

    def _run_replicated(self, script: Script, args: list[Any]) -> Any:
        """WAIT speaks only of its own connection's writes, so all three commands share one."""
        with self.reaching() as client, client.pipeline(transaction=False) as pipeline:
            script(args=args, client=pipeline)
            # A script that is run again may write nothing. Replicas get this after all that came before it.
            pipeline.publish(self.keys().fleet("replicated"), "")
            pipeline.wait(self.min_replicas, _REPLICA_WAIT * 1000)
            replies = pipeline.execute(raise_on_error=False)  # whose errors would quote the user's data
            for error in (each for each in replies if isinstance(each, Exception)):
                if "replica instances" in str(error):
                    raise redis.ReadOnlyError("It has become a replica.") from error
                raise error
        reply, _, replicas = replies
        if replicas < self.min_replicas:
            self._drop_idle_links()  # this primary may have been replaced, and new links ask the Sentinels
            raise NotReplicated(
                f"Only {replicas} of the {self.min_replicas} replicas that PRAO_MIN_REPLICAS asks for have "
                f"confirmed this within {_REPLICA_WAIT} seconds. It takes effect unless Redis fails over. "
                "Send it again to be sure, and a job or an event with the same key. Run `prao doctor`."
            )
        return reply

    def _drop_idle_links(self) -> None:
        pool, kept = self.redis.connection_pool, self._kept[os.getpid()]
        with suppress(IndexError):
            while True:
                link = kept.pop()
                link.disconnect()
                pool.release(link)
        pool.disconnect(inuse_connections=False)

    def _directly(self, *command: Any) -> Any:
        """On a connection that is kept out of the pool, whose bookkeeping was a quarter of a step's time."""
        pool, kept = self.redis.connection_pool, self._kept[os.getpid()]
        try:
            link = kept.pop()
        except IndexError:
            link = pool.get_connection()
        try:
            if not pool.owns_connection(link):
                raise redis.ConnectionError("The Sentinels have named another primary.")
            link.send_command(*command)
            reply = link.read_response()
        except BaseException as error:
            link.disconnect()
            pool.release(link)
            if isinstance(error, redis.TimeoutError):
                # What cut this one has likely cut the idle ones too, and each would cost a timeout.
                self._drop_idle_links()
            raise
        kept.append(link)
        return reply

    def now(self) -> float:
        seconds, microseconds = self.call("TIME")
        return float(seconds + microseconds / 1e6 + self.clock_offset)

    def close(self) -> None:
        self.redis.close()


@cache
def _source(name: str, over_limit: bool) -> str:
    """A script, after the two libraries that all use and those that its `-- uses:` line names."""
    folder = files("prao.store") / "lua"
    body = (folder / f"{name}.lua").read_text()
    libraries = ["prelude", "backups", *(used for line in _USES.findall(body) for used in line.split(", "))]
    flags = ["#!lua flags=allow-oom"] if over_limit else []
    return "\n".join([*flags, *((folder / "lib" / f"{used}.lua").read_text() for used in libraries), body])


def check_format(version: bytes | int | str, what: str, newest: int = FORMAT) -> None:
    if int(version) > newest:
        raise NewerFormat(
            f"{what} is in format {int(version)}, and this prao reads up to {newest}. Upgrade it."
        )


def versioned(record: str) -> str:
    """For a record that has no hash around it to carry its format."""
    return f"{FORMAT} {record}"


def unversioned(stored: bytes, what: str) -> bytes:
    version, _, record = stored.partition(b" ")
    check_format(version, what)
    return record


def loads(raw: bytes | None) -> Any:
    return None if raw is None else json.loads(raw)
