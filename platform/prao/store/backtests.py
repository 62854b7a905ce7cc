"""Finished backtests, which are kept for a week, and the setting up of a replay."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from pydantic import TypeAdapter

from prao.base.errors import NotFound
from prao.base.values import shortened
from prao.run.backtests import Backtest, Comparison
from prao.run.decisions import Decision
from prao.run.state import RunState
from prao.store.connection import Command, Connection, unversioned, versioned
from prao.store.keys import Keys
from prao.store.runs import decisions
from prao.store.search import batches
from prao.store.tenants import keys_like

KEPT_FOR = 7 * 86_400
_SUMMARY = "summary"


def _field(subject: str) -> str:
    """A report keeps each subject's runs together, so that erasing the subject is one command."""
    return hashlib.sha256(subject.encode(errors="surrogatepass")).hexdigest()


def save(connection: Connection, keys: Keys, report: Backtest) -> None:
    key, index, at = keys.of("backtest", report.id), keys.of("backtests"), report.created_at.timestamp()
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for each in report.runs:
        groups[_field(each.subject) if each.subject else each.run_id].append(each.model_dump_json())
    for some in batches(iter(groups.items())):
        fields = [part for name, runs in some for part in (name, versioned(f"[{','.join(runs)}]"))]
        connection.batch([("HSET", key, *fields), ("EXPIRE", key, KEPT_FOR)])
    connection.batch(
        [
            ("HSET", key, _SUMMARY, versioned(report.model_dump_json(exclude={"runs"}))),
            ("EXPIRE", key, KEPT_FOR),
            ("ZADD", index, at, report.id),
            ("ZREMRANGEBYSCORE", index, "-inf", at - KEPT_FOR),
            ("EXPIRE", index, KEPT_FOR),
        ]
    )


def _keys_of_all(connection: Connection, keys: Keys) -> list[str]:
    ids = connection.call("ZRANGE", keys.of("backtests"), 0, -1)
    return [keys.of("backtest", each.decode()) for each in reversed(ids)]


def summaries(connection: Connection, keys: Keys) -> list[Backtest]:
    """Newest first."""
    stored = connection.batch([("HGET", key, _SUMMARY) for key in _keys_of_all(connection, keys)])
    return [Backtest.model_validate_json(unversioned(each, "A backtest")) for each in stored if each]


def read(connection: Connection, keys: Keys, report_id: str) -> Backtest:
    with connection.reaching() as redis:
        fields = dict(redis.hscan_iter(keys.of("backtest", report_id), count=200))
    summary = fields.pop(_SUMMARY.encode(), None)
    if summary is None:
        raise NotFound(
            f'There is no backtest "{shortened(report_id, 80)}" in this tenant. A report is kept for a week, '
            "and `prao backtests` lists them."
        )
    parse = TypeAdapter(list[Comparison]).validate_json
    runs = [each for group in fields.values() for each in parse(unversioned(group, "A backtest"))]
    report = Backtest.model_validate_json(unversioned(summary, "A backtest"))
    return report.model_copy(update={"runs": sorted(runs, key=lambda each: each.created_at)})


def erase_subject(connection: Connection, keys: Keys, subject: str) -> None:
    connection.batch([("HDEL", key, _field(subject)) for key in _keys_of_all(connection, keys)])


def set_up_replay(
    connection: Connection, run: RunState, standing: Sequence[Decision], threshold: float | None, waits: bool
) -> None:
    """In a backtest's private Redis, put in place what the real run found when it began."""
    keys = connection.keys(run.tenant)
    commands: list[Command] = [*decisions.commands(keys, run, {each.key: each for each in standing})]
    if threshold is not None:
        commands.append(("HSET", keys.of("thresholds"), run.agent, threshold))
    if waits:  # the clock goes back for each replay, so the events of the last would be in its future
        for kind in ("log", "event"):
            commands += [("UNLINK", key) for key in keys_like(connection, f"{keys.of(kind)}:*")]
    connection.batch(commands)
