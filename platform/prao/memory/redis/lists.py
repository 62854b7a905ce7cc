"""Seen and learned lists."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any

from prao.base.records import FORMAT
from prao.base.values import as_json, fingerprint
from prao.memory.records.scope import visible
from prao.memory.records.writes import AddRails, Entry, Learn, ListName, MarkSeen, Unlearn
from prao.store.connection import Command, Connection, check_format, loads
from prao.store.keys import Keys

_AT_ONCE = 2_000


def _pieces(values: Sequence[Any]) -> Iterator[Sequence[Any]]:
    return (values[start : start + _AT_ONCE] for start in range(0, len(values), _AT_ONCE))


def _seen_key(keys: Keys, of: ListName, subject: str | None) -> str:
    """Marks, scored by when they expire."""
    return keys.of("seen", of.agent, of.name, fingerprint(subject) if subject else "none")


def _pooled_key(keys: Keys, of: ListName) -> str:
    """A copy of every subject's marks, for readers across subjects."""
    return keys.of("seen", of.agent, of.name, "any")


def mark_seen(keys: Keys, run_id: str, write: MarkSeen, now: float) -> Iterator[Command]:
    lists = [
        _seen_key(keys, write.of, write.subject),
        *([_pooled_key(keys, write.of)] if write.subject else []),
    ]
    # A microsecond apart, so that of one batch the first are the first to go.
    last = now + write.keep - len(write.marks) / 1e6
    scored = [part for place, mark in enumerate(write.marks) for part in (repr(last + place / 1e6), mark)]
    for key in lists:
        yield from (["ZADD", key, *piece] for piece in _pieces(scored))
        yield ["ZREMRANGEBYSCORE", key, "-inf", repr(now)]
        yield ["ZREMRANGEBYRANK", key, 0, -write.most - 1]
        yield from _last_at_least(key, write.keep)
    yield ["SADD", keys.of("lists", "seen"), write.of.model_dump_json()]
    first_seen = sorted(set(write.marks) - set(write.again))
    if run_id and first_seen:
        receipts = keys.of("seen-by", write.of.agent, run_id)
        yield from (["RPUSH", receipts, as_json([lists, piece])] for piece in _pieces(first_seen))
        yield from _last_at_least(receipts, write.keep)


def _last_at_least(key: str, length: float) -> list[Command]:
    return [["EXPIRE", key, int(length) + 1, condition] for condition in ("NX", "GT")]


def _learned_key(keys: Keys, of: ListName) -> str:
    """Entries as JSON arrays that begin with value and subject, so that a prefix finds them."""
    return keys.of("learned", of.agent, of.name)


def _starting(*parts: str | None) -> tuple[str, str]:
    prefix = as_json(parts).removesuffix("]")
    return f"[{prefix},", f"({prefix}-"


def learn(keys: Keys, write: Learn | Unlearn) -> Iterator[Command]:
    key, entry = _learned_key(keys, write.of), write.entry
    if isinstance(write, Unlearn):
        yield ["ZREMRANGEBYLEX", key, *_starting(entry.value, entry.subject)]
    else:
        yield from _dropping(key, write.replaces)
        yield ["ZADD", key, 0, _member(entry, FORMAT)]
        yield ["SADD", keys.of("lists", "learned"), write.of.model_dump_json()]


def _member(entry: Entry, version: int) -> str:
    return as_json([entry.value, entry.subject, version, entry])


def _dropping(key: str, entries: Iterable[Entry]) -> list[Command]:
    return [["ZREM", key, *(_member(entry, v) for v in range(1, FORMAT + 1))] for entry in entries]


def add_rails(keys: Keys, write: AddRails) -> Iterator[Command]:
    return (
        ["SADD", keys.of("rails", write.of.agent, write.of.name), *piece] for piece in _pieces(write.rails)
    )


class Lists:
    def __init__(self, connection: Connection, keys: Keys) -> None:
        self._connection, self._keys = connection, keys

    def seen(self, of: ListName, reader: str | None, marks: Sequence[str]) -> set[str]:
        if not marks:
            return set()
        own = _seen_key(self._keys, of, reader) if reader else _pooled_key(self._keys, of)
        asked = [["ZMSCORE", key, *marks] for key in (own, _seen_key(self._keys, of, None))]
        expiries, now = zip(marks, *self._connection.batch(asked), strict=True), self._connection.now()
        return {mark for mark, *times in expiries if any(time and float(time) > now for time in times)}

    def entries(self, of: ListName, reader: str | None, values: Sequence[str] | None) -> list[Entry]:
        ranges = [("-", "+")] if values is None else [_starting(value) for value in values]
        found = self._connection.batch([["ZRANGEBYLEX", _learned_key(self._keys, of), *r] for r in ranges])
        entries = (_entry(raw) for members in found for raw in members)
        shown = (entry for entry in entries if visible(entry.subject, reader))
        return sorted(shown, key=lambda entry: (entry.value, entry.at))

    def rails(self, of: ListName, among: Sequence[str]) -> set[str]:
        key = self._keys.of("rails", of.agent, of.name)
        held = self._connection.call("SMISMEMBER", key, *among) if among else []
        return {rail for rail, there in zip(among, held, strict=True) if there}

    def names(self, kind: str, agent: str | None = None) -> list[ListName]:
        known = map(
            ListName.model_validate_json, self._connection.call("SMEMBERS", self._keys.of("lists", kind))
        )
        return sorted((of for of in known if agent in (None, of.agent)), key=lambda of: of.name)

    def forget(self, agent: str, run_ids: Collection[str]) -> None:
        receipts = [self._keys.of("seen-by", agent, run_id) for run_id in run_ids]
        found = self._connection.batch([["LRANGE", key, 0, -1] for key in receipts])
        marked = (loads(receipt) for of_a_run in found for receipt in of_a_run)
        commands: list[Command] = [["ZREM", key, *marks] for lists, marks in marked for key in lists]
        for of in self.names("learned", agent):
            key = _learned_key(self._keys, of)
            members = self._connection.call("ZRANGE", key, 0, -1)
            commands += [["ZREM", key, raw] for raw in members if _entry(raw).run_id in run_ids]
        self._connection.batch([*commands, ["DEL", *receipts]])

    def erase(self, subject: str) -> None:
        commands: list[Command] = []
        for of in self.names("seen"):
            own = _seen_key(self._keys, of, subject)
            marks = _pieces(self._connection.call("ZRANGE", own, 0, -1))
            commands += [*(["ZREM", _pooled_key(self._keys, of), *piece] for piece in marks), ["DEL", own]]
        for of in self.names("learned"):
            commands += self._unlearn(of, [e for e in self.entries(of, None, None) if e.subject == subject])
        self._connection.batch(commands)

    def _unlearn(self, of: ListName, entries: list[Entry]) -> list[Command]:
        return [command for entry in entries for command in learn(self._keys, Unlearn(of=of, entry=entry))]


def _entry(raw: bytes) -> Entry:
    _, _, version, entry = loads(raw)
    check_format(version, "An entry of a learned list")
    return Entry.model_validate(entry)
