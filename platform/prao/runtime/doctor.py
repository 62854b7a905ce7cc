"""The settings in force, and a try of each service."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from typing import Any, Literal

from prao.agent.loading import load_catalog
from prao.base import secrets
from prao.base.durations import format_duration
from prao.base.errors import PraoError, described
from prao.base.settings import Settings
from prao.client.client import Client
from prao.run.chat import Prompt
from prao.runtime.embedded import attached
from prao.runtime.embedded.home import token_place
from prao.runtime.embedded.ownership import Seat
from prao.store.archive.link import ArchiveLink, read_state
from prao.store.connection import Connection, NotReplicated
from prao.store.redis_urls import RedisUrl

_NEARLY_FULL = 0.8
_ARCHIVE_BEHIND = 900
_PROMISES = "The promises that no job is lost and no write repeated"
_SECRET = ("_key", "_password", "_secret", "_token")


@dataclass(frozen=True)
class Finding:
    service: str
    status: Literal["ok", "warning", "failed"]
    detail: str


def settings_in_force(settings: Settings) -> dict[str, Any]:
    """By variable, with secrets hidden."""
    shown = settings.model_dump(mode="json")
    for name, value in shown.items():
        if value and name.endswith(_SECRET):
            shown[name] = secrets.MASK
        elif value and name.endswith("_url"):
            shown[name] = _without_credentials(value)
    shown |= {"retention": format_duration(settings.retention), "lease": format_duration(settings.lease)}
    if settings.archive_retention is not None:
        shown["archive_retention"] = format_duration(settings.archive_retention)
    return {f"PRAO_{name.upper()}": value for name, value in shown.items()}


def _without_credentials(url: str) -> str:
    """Also of a URL that is mistyped, or that has a key in its query."""
    return re.sub(r"(?<==)[^&]+", "***", re.sub(r"^([\w+]+://)?.*@", r"\1***@", secrets.hide_password(url)))


def examine(settings: Settings, only: Collection[str] = ()) -> Iterator[Finding]:
    """Try each service, or `only` these."""
    own = [value for name, value in settings if name.endswith(_SECRET)]
    mask = secrets.Masker.of([*secrets.in_environment(), *filter(None, own)])
    trials: dict[str, Callable[[Settings], Iterator[Finding]]] = {
        "redis": _redis,
        "broker": _broker,
        "archive": _archive,
        "celery": _users_app,
        "episodes": _episodes,
        "facts": _facts,
        "embeddings": _embeddings,
        "model": _model,
        "agents": _agents,
    }
    for service in only or trials:
        try:
            findings = list(trials[service](settings))
        except Exception as error:  # whatever one service does, the others are tried
            cause = described(error)
            findings = [Finding(service, "failed", secrets.hide_password(cause))]
        yield from (Finding(each.service, each.status, mask(each.detail)) for each in findings)


def _redis(settings: Settings) -> Iterator[Finding]:
    embedded = not settings.redis_url
    up = Seat(settings.home, "redis").holder()
    with ExitStack() as stack:
        settings = stack.enter_context(attached(settings, worker=False))
        connection = Connection(
            str(settings.redis_url), settings.namespace, min_replicas=settings.min_replicas
        )
        stack.callback(connection.close)
        info = connection.call("INFO")
        where = _without_credentials(str(settings.redis_url))
        if embedded:
            where = f"embedded, run by {up}" if up else "embedded, started for this check"
        yield Finding("redis", "ok", f"version {info.get('redis_version')}, {where}")
        yield from _redis_faults(info, _setting(connection, "appendfsync"), embedded)
        yield from _failover(connection, info)
        yield from _sentinels(RedisUrl.parse(connection.url))
        with Client(settings=settings) as client:
            workers = len(client.workers())
    if workers:
        yield Finding("workers", "ok", f"{workers} up. Flower's password is in {token_place(settings)}.")
    else:
        advice = "`prao run` starts one for the while, and `prao up` keeps one running"
        yield Finding("workers", "warning", f"None is up, so submitted jobs wait. {advice}.")


def _setting(connection: Connection, name: str) -> str | None:
    from redis import ResponseError

    try:
        return str(connection.redis.config_get(name)[name])
    except (ResponseError, KeyError):  # hosted servers turn CONFIG off
        return None


def _redis_faults(info: dict[str, Any], appendfsync: str | None, embedded: bool) -> Iterator[Finding]:
    if info.get("cluster_enabled"):
        yield Finding(
            "redis", "failed", "This is Redis Cluster, which Celery cannot use. Use a single primary."
        )
    if info.get("role") == "slave":
        yield Finding("redis", "failed", "This is a replica. Point PRAO_REDIS_URL at the primary.")
    if "err" in (info.get("aof_last_write_status"), info.get("rdb_last_bgsave_status")):
        yield Finding("redis", "failed", "It cannot write to its disk. Free some space, and see its log.")
    if not info.get("aof_enabled"):
        yield Finding("redis", "warning", "appendonly is off: a restart loses runs. Set `appendonly yes`.")
    if (policy := info.get("maxmemory_policy")) != "noeviction":
        advice = "a full Redis drops runs. Set `maxmemory-policy noeviction`"
        yield Finding("redis", "warning", f"maxmemory-policy is {policy}: {advice}.")
    if info.get("maxmemory") and (used := info["used_memory"] / info["maxmemory"]) > _NEARLY_FULL:
        advice = "Raise maxmemory, or lower PRAO_RETENTION"
        yield Finding(
            "redis", "warning", f"It is {used:.0%} full, and near the limit jobs are refused. {advice}."
        )
    if appendfsync != "always":
        how = " (`prao up --appendfsync always`)" if embedded else ""
        need = f"{_PROMISES} need `appendfsync always` to hold through a power cut{how}."
        yield Finding(
            "durability", "warning", f"appendfsync is {appendfsync or 'hidden by the server'}. {need}"
        )


def _failover(connection: Connection, info: dict[str, Any]) -> Iterator[Finding]:
    wanted, replicas = connection.min_replicas, info.get("connected_slaves", 0)
    if not wanted:
        caveat = f"{_PROMISES} do not survive failover to a lagging replica, unless PRAO_MIN_REPLICAS is set."
        yield Finding("failover", "warning" if replicas else "ok", caveat)
        return
    counted = f"PRAO_MIN_REPLICAS is {wanted}, and the primary has {replicas} connected"
    try:
        connection.script("commands", commands=[], replicated=True)
    except NotReplicated:
        outcome = "Too few confirm a write, so no job is accepted and no write is begun"
        yield Finding("failover", "failed", f"{counted}. {outcome}. Mend the replicas, or lower the setting.")
        return
    if replicas > wanted:
        yield Finding("failover", "ok", f"{counted}.")
    else:
        yield Finding("failover", "warning", f"{counted}. Work stops if one server is lost: add a replica.")
    if int(_setting(connection, "min-replicas-to-write") or wanted) < wanted:
        outcome = "a primary that has been replaced goes on taking jobs that it cannot keep"
        yield Finding(
            "failover", "warning", f"Set `min-replicas-to-write {wanted}` on each server, or {outcome}."
        )


def _sentinels(url: RedisUrl) -> Iterator[Finding]:
    if not url.sentinels:
        return
    from redis import Redis, RedisError
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    master, able = url.sentinels.master, 0
    for host, port in url.sentinels.addresses:
        try:
            with Redis(host, port, retry=Retry(NoBackoff(), 0), **url.sentinel_options) as sentinel:
                sentinel.sentinel_ckquorum(master)
            able += 1
        except RedisError as error:
            yield Finding("sentinels", "warning", f"{host}:{port} could not replace the primary: {error}")
    if able >= 3:
        yield Finding("sentinels", "ok", f"{able} watch {master}, and can agree to replace its primary.")
    else:
        advice = "Run three, on different machines, and name them all in the URL"
        yield Finding("sentinels", "warning", f"Only {able} in the URL could replace the primary. {advice}.")


def _broker(settings: Settings) -> Iterator[Finding]:
    if not settings.broker_url:
        yield Finding("broker", "ok", "the same Redis")
        return
    from prao.client.broker import celery_app

    with celery_app(settings).connection_for_write(connect_timeout=3) as broker:
        broker.ensure_connection(max_retries=0).channel()
    yield Finding("broker", "ok", _without_credentials(settings.broker_url))


def _archive(settings: Settings) -> Iterator[Finding]:
    with ExitStack() as stack:
        settings = stack.enter_context(attached(settings, worker=False))
        connection = stack.enter_context(closing(Connection(str(settings.redis_url), settings.namespace)))
        link = stack.enter_context(closing(ArchiveLink(connection, settings.archive_url)))
        archive, known = link.required(), read_state(connection)
        if archive is None:
            kept = format_duration(settings.retention)
            yield Finding(
                "archive", "ok", f"None, so a run is gone {kept} after its end. See PRAO_ARCHIVE_URL."
            )
            return
        archive.check_writable()
    yield Finding("archive", "ok", _without_credentials(str(settings.archive_url)))
    if known is None:
        yield Finding(
            "archive", "warning", "No worker has started with PRAO_ARCHIVE_URL, so nothing is copied."
        )
        return
    state, fault = known
    if fault or (state.waiting and (not state.up or state.oldest_seconds > _ARCHIVE_BEHIND)):
        why = f"A worker last said: {fault}" if fault else "Is a worker with PRAO_ARCHIVE_URL up?"
        yield Finding("archive", "warning", f"Ended runs that wait for it: {state.waiting:,}. {why}")


def _users_app(settings: Settings) -> Iterator[Finding]:
    if settings.celery_app:
        from prao.runtime.celery import users_app

        users_app.find(settings.celery_app)
        yield Finding("celery", "ok", f"Your own app is {settings.celery_app}.")


def _episodes(settings: Settings) -> Iterator[Finding]:
    if not settings.qdrant_url:
        import qdrant_edge  # noqa: F401  # it is native code, which may not load here

        yield Finding("episodes", "ok", f"Qdrant Edge, in {settings.home}")
        return
    from prao.memory.episodes import open_episode_store

    with closing(open_episode_store(settings)) as store:
        store.vector_names()
    yield Finding("episodes", "ok", _without_credentials(settings.qdrant_url))


def _facts(settings: Settings) -> Iterator[Finding]:
    if not settings.neo4j_url:
        import sqlite3

        yield Finding("facts", "ok", f"SQLite {sqlite3.sqlite_version}, in {settings.home}")
        return
    from prao.memory.facts.facts import open_fact_store

    with closing(open_fact_store(settings)) as store:
        store.model()
    yield Finding("facts", "ok", _without_credentials(settings.neo4j_url))


def _embeddings(settings: Settings) -> Iterator[Finding]:
    from prao.models.embeddings import Embedder

    try:
        dimensions = len(Embedder(settings).embed(["prao doctor"])[0])
    except PraoError as error:
        yield Finding("embeddings", "warning", f"{error} Until then, runs go on without recall.")
    else:
        yield Finding("embeddings", "ok", f"{settings.embedding_model}, {dimensions} dimensions")


def _model(settings: Settings) -> Iterator[Finding]:
    if not settings.model:
        outcome = "Playbooks run, and what needs a model's judgement goes to the inbox"
        yield Finding("model", "warning", f"PRAO_MODEL is not set. {outcome}.")
        return
    from prao.models.providers import Providers

    prompt = Prompt(system="This is a connection test.", user="Reply with the word OK.")
    reply = Providers(settings).ask(settings.model, prompt, timeout=60)
    yield Finding("model", "ok", f"{settings.model} answered a test prompt")
    if reply.usd is None:
        yield Finding("model", "warning", "Its price is unknown, so costs are too. Give it in PRAO_PRICES.")


def _agents(settings: Settings) -> Iterator[Finding]:
    catalog = load_catalog(settings)
    yield Finding("agents", "ok", f"{len(catalog.agents)} loaded")
    for name, problems in catalog.problems.items():
        yield Finding("agents", "failed", f"{name}: {problems[0]}")
