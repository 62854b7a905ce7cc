"""An archived run as rows, and a query as conditions on them."""

import hashlib
from collections.abc import Iterator
from typing import Any

from pydantic_core import to_json
from sqlalchemy import ColumnElement, Table, and_, or_

from prao.run.queries import Query, escalation_search_text, run_search_text
from prao.store.archive import tables
from prao.store.archive.records import ArchivedRun
from prao.store.keys import Keys, part


def ref(key: str) -> str:
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:32]


def rows_of(keys: Keys, archived: ArchivedRun) -> Iterator[tuple[Table, dict[str, Any]]]:
    run, (ended, amended) = archived.run, archived.version
    key, subject = keys.run(run.id), run.signal.subject
    own = {"run_ref": ref(key)}
    shared = {"namespace": keys.namespace, "scope": ref(keys.home), "agent": _agent(run.agent)}
    yield (
        tables.runs,
        shared
        | _searchable(run_search_text(run.id, run.signal))
        | {
            "ref": ref(key),
            "key": key,
            "status": run.status,
            "subject_ref": subject and ref(subject),
            "created": run.created_at.timestamp(),
            "ended": ended,
            "amended": amended,
            "writes": sum(entry.type == "write" for entry in archived.trace),
        },
    )
    parts = {"run": run, "trace": archived.trace, "calls": archived.calls, "kept_values": archived.values}
    yield (
        tables.records,
        own | {"format": archived.format} | {name: _json(each) for name, each in parts.items()},
    )
    for name, content in archived.files.items():
        yield tables.files, own | {"name": name, "content": content}
    for name in archived.names:
        yield tables.names, own | {"ref": ref(keys.home + name), "name": name}
    for each in archived.escalations:
        assert each.closed_at
        its_key = keys.of("escalation", each.id)
        facts = {"ref": ref(its_key), "key": its_key, "status": each.status, "reason": each.reason}
        times = {"created": each.created_at.timestamp(), "closed": each.closed_at.timestamp()}
        searchable = _searchable(escalation_search_text(each, run.signal))
        yield tables.escalations, own | shared | facts | times | searchable | {"record": _json(each)}


def conditions(table: Table, keys: Keys, query: Query) -> list[ColumnElement[bool]]:
    """For the table of runs or that of escalations."""
    column = table.c
    found = [column.namespace == keys.namespace if query.all_tenants else column.scope == ref(keys.home)]
    if query.subject is not None:
        # Joined to nothing, so that SQLite takes the subject's index and not the tenant's.
        owner, name = (
            (column.namespace, keys.namespace) if query.all_tenants else (column.scope, ref(keys.home))
        )
        found = [column.subject_ref == ref(query.subject), owner + "" == name]
    if query.agent is not None:
        found.append((column.agent if query.subject is None else column.agent + "") == _agent(query.agent))
    if query.statuses:
        found.append((column.status if query.subject is None else column.status + "").in_(query.statuses))
    if query.reason is not None:
        found.append(column.reason == query.reason)
    if query.since is not None:
        found.append(column.created >= query.since)
    if query.until is not None:
        found.append(column.created < query.until)
    if query.wrote_since is not None:
        found += [column.writes > 0, column.ended >= query.wrote_since]
    if query.words:
        has_words = and_(*(column.words.contains(word, autoescape=True) for word in query.words))
        found.append(or_(has_words, column.ids.contains(query.id_start, autoescape=True)))
    return found


def _agent(name: str) -> str:
    """A job for an unknown agent fails as a run, so the name may be any text."""
    return part(name)[:200]


def _searchable(search_text: str) -> dict[str, str]:
    head, _, words = search_text.partition("\n")
    return {"ids": head[head.index("\t") :], "words": words}


def _json(value: Any) -> str:
    return to_json(value, by_alias=True).decode()
