"""How an assertion is filed. Its keys carry the rules, so that a back end has only to compare them.

Assertions are added and deleted, never changed. One *holds* unless a later one `replaces` its `claim`
or its `slot`. So the order of arrival does not matter, the past can be read, and deleting an assertion
brings back what it replaced.

Keys are digests: text of any length and content can be indexed, and none is ever read as syntax.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from prao.memory.facts.names import name_key
from prao.memory.records.facts import FactWrite, predicate_key

Row = Mapping[str, Any]


def _digest(*parts: object) -> str:
    return hashlib.blake2b(json.dumps(parts, sort_keys=True).encode(), digest_size=12).hexdigest()


def _instant(time: datetime) -> str:
    return time.isoformat(timespec="microseconds")


def ends(write: FactWrite) -> list[str]:
    """The keys of the names that a fact joins: its entity, and its value if that is text."""
    if isinstance(write.value, str) and write.value.strip():
        return [name_key(write.entity), name_key(write.value)]
    return [name_key(write.entity)]


def scope_key(namespace: str, space: str, subject: str | None) -> str:
    """It starts with the space's digest, so that one prefix covers all the subjects of a space."""
    return _digest(namespace, space) + _digest(subject)


def run_key(namespace: str, space: str, run_id: str) -> str:
    return _digest(namespace, space, run_id)


def to_row(namespace: str, write: FactWrite, arrival: int) -> Row:
    scope = scope_key(namespace, write.space, write.subject)
    entity, *named = ends(write)
    value = _digest(named[0]) if named else _digest("literal", write.value)
    slot = _digest(scope, entity, predicate_key(write.predicate))
    claim = _digest(slot, value)
    key = _digest(namespace, write.space, write.id)
    return dict(write) | {
        "value": json.dumps(write.value, ensure_ascii=False),
        "at": _instant(write.at),
        "key": key,
        "scope": scope,
        "run": None if write.run_id is None else run_key(namespace, write.space, write.run_id),
        "names": [name[:200] for name in (entity, *named)],
        "head": _digest(entity) + scope,
        "tail": value + scope,
        "slot": slot,
        "claim": claim,
        "replaces": slot if write.exclusive else claim,
        # Of two assertions dated alike, the second to arrive is the correction.
        "position": f"{_instant(write.at)} {arrival:020} {key[:6]}",
    }


def arrival_of(row: Row) -> int:
    return int(row["position"].split()[1])


def from_row(row: Row) -> FactWrite:
    return FactWrite.model_validate({**row, "value": json.loads(row["value"])})


@dataclass(frozen=True)
class View:
    """All that one reader may see."""

    scopes: list[str]
    """Prefixes of `scope`."""
    horizon: str
    """An assertion whose `position` is beyond this has not been made yet."""

    @classmethod
    def of(cls, namespace: str, spaces: Sequence[str], subject: str | None, until: datetime) -> "View":
        if subject is None:
            scopes = {_digest(namespace, space) for space in spaces}
        else:
            scopes = {scope_key(namespace, space, owner) for space in spaces for owner in (subject, None)}
        return cls(sorted(scopes), f"{_instant(until)}~")

    def entities(self, names: Iterable[str]) -> list[str]:
        """Prefixes of `head` and `tail` for these name keys."""
        return [digest + scope for digest in map(_digest, names) for scope in self.scopes]
