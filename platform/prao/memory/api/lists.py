"""Lists: ids that have been seen, and values that have been learned."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from prao.base.errors import InvalidInput
from prao.base.values import MIB, checked, fingerprint
from prao.memory.records.writes import AddRails, Entry, Learn, ListName, MarkSeen, MemoryWrite, Unlearn
from prao.run.signals import check_label

Id = TypeVar("Id")

_MOST_LABELS = 16
_MOST_TEACHERS = 20
"""For each learned value, how many of the runs that taught it are remembered: the latest."""


class ListStore(Protocol):
    def seen(self, of: ListName, reader: str | None, marks: Sequence[str]) -> set[str]: ...

    def entries(self, of: ListName, reader: str | None, values: Sequence[str] | None) -> list[Entry]:
        """Those with one of these values, or else all. A value has one for each teacher, oldest first."""

    def names(self, kind: str, agent: str | None = None) -> list[ListName]: ...

    def rails(self, of: ListName, among: Sequence[str]) -> set[str]:
        """Those of these rails that the list has."""


class Writer(Protocol):
    writes: list[MemoryWrite]

    def write(self, *writes: MemoryWrite) -> None: ...

    def entry(self, value: str, subject: str | None) -> Entry: ...


@dataclass(frozen=True)
class _List:
    _store: ListStore
    _writer: Writer
    _of: ListName
    _subject: str | None
    _reader: str | None


def _many(values: Iterable[Id]) -> list[Id]:
    """One string is one value, not its letters."""
    return [values] if isinstance(values, str | bytes | int) else list(values)  # type: ignore[list-item]


@dataclass(frozen=True)
class SeenList(_List):
    """The ids that an agent has already dealt with. Get one from `Memory.seen`."""

    _keep: float
    _most: int

    def new(self, ids: Iterable[Id]) -> list[Id]:
        """Return those of `ids` that have not been added, in their order and once each."""
        by_mark = {_mark(one): one for one in _many(ids)}
        known = self._store.seen(self._of, self._reader, list(by_mark))
        for write in self._writer.writes:
            if isinstance(write, MarkSeen) and (write.of, write.subject) == (self._of, self._subject):
                known.update(write.marks)
        return [one for mark, one in by_mark.items() if mark not in known]

    def add(self, ids: Iterable[Any]) -> None:
        """Mark `ids` as seen."""
        if marks := [_mark(one) for one in _many(ids)]:
            again = list(self._store.seen(self._of, self._subject, marks))
            limits = {"keep": self._keep, "most": self._most}
            self._writer.write(
                MarkSeen(of=self._of, subject=self._subject, marks=marks, again=again, **limits)
            )


def _mark(one: object) -> str:
    return fingerprint(str(one))


@dataclass(frozen=True)
class LearnedList(_List):
    """Values that an agent has learned, such as senders to ignore. Get one from `Memory.learned`.

    Values match exactly, whatever their case. A domain also matches its subdomains and addresses. `never` and
    `exempt` set rules that are stored with the list and tried at every match, so they also override what was
    learned before them.
    """

    def add(self, value: str) -> bool:
        """Learn `value`. Return False, and learn nothing, if `never` forbids it."""
        value = _normal(value)
        check_label(value, "A learned value")
        if self._rails(_refusing(value)):
            return False
        entry = self._writer.entry(value, self._subject)
        held = [
            e for e in self._store.entries(self._of, self._subject, [value]) if e.subject == self._subject
        ]
        others = [e for e in held if e.run_id not in (None, entry.run_id)]
        replaces = [e for e in held if e.run_id == entry.run_id] + others[: 1 - _MOST_TEACHERS]
        self._writer.write(Learn(of=self._of, entry=entry, replaces=replaces))
        return True

    def match(self, value: str, *, scope: str | None = None) -> bool:
        """Return whether the list covers `value`, unless it is exempt in `scope` (with none, in any)."""
        return self.why(value, scope=scope) is not None

    def why(self, value: str, *, scope: str | None = None) -> Entry | None:
        """Return the entry that covers `value`, or None. `scope` is as for `match`."""
        covering = _covering(_normal(value))
        entries = {entry.value: entry for entry in self._entries(covering)}
        if not entries:
            return None
        scopes = [_ANY_SCOPE] if scope is None else [_EVERY_SCOPE, f"in {scope}"]
        exemptions = [_exemption(name, one) for name in covering for one in scopes]
        rails = self._rails([*exemptions, *(rail for name in covering for rail in _refusing(name))])
        if rails.intersection(exemptions):
            return None
        for name in covering:
            # Nothing above a protected domain reaches through it: learning `com` must not hit `gmail.com`.
            if rails.intersection(_refusing(name)):
                return None
            if name in entries:
                return entries[name]
        return None

    def remove(self, value: str) -> None:
        """Take `value` out of the list, for the subjects that the caller can read."""
        self._writer.write(*(Unlearn(of=self._of, entry=entry) for entry in self._entries([_normal(value)])))

    def entries(self) -> list[Entry]:
        """Return the entries that are in force, each with its value, its time and the run that taught it."""
        entries = self._entries(None)
        rails = self._rails([rail for entry in entries for rail in _refusing(entry.value)])
        return [entry for entry in entries if rails.isdisjoint(_refusing(entry.value))]

    def never(self, values: Iterable[str]) -> None:
        """Forbid `values` and their subdomains, for good. A single address there can still be learned."""
        self._add_rails([_ban(_normal(value)) for value in _many(values)])

    def exempt(self, values: Iterable[str], *, scope: str | None = None) -> None:
        """Stop `values` from matching in `scope`, such as a campaign, for good. With none, in every scope."""
        scopes = [_ANY_SCOPE, _EVERY_SCOPE if scope is None else f"in {scope}"]
        self._add_rails([_exemption(_normal(value), one) for value in _many(values) for one in scopes])

    def _add_rails(self, rails: list[str]) -> None:
        if missing := sorted(set(rails) - self._rails(rails)):
            self._writer.write(AddRails(of=self._of, rails=missing))

    def _rails(self, among: list[str]) -> set[str]:
        pending = (w.rails for w in self._writer.writes if isinstance(w, AddRails) and w.of == self._of)
        return self._store.rails(self._of, among).union(*pending).intersection(among)

    def _entries(self, values: list[str] | None) -> list[Entry]:
        found = {(e.value, e.subject): e for e in self._store.entries(self._of, self._reader, values)}
        for write in self._writer.writes:
            if isinstance(write, Learn | Unlearn) and write.of == self._of:
                entry = write.entry
                if isinstance(write, Unlearn):
                    found.pop((entry.value, entry.subject), None)
                elif entry.subject == self._subject and (values is None or entry.value in values):
                    found[entry.value, entry.subject] = entry
        return list(found.values())


_ANY_SCOPE, _EVERY_SCOPE = "somewhere", "everywhere"


def _normal(value: str) -> str:
    if not isinstance(value, str):
        raise InvalidInput(f"A learned list holds text, and this is {type(value).__name__}. Use str().")
    plain = str(checked(value, "A learned value", MIB)).strip().casefold()
    return plain.removeprefix("*.").removeprefix("@").strip(".") or plain


def _covering(value: str) -> list[str]:
    """The value, then each domain above it: `ann@mail.acme.com`, `mail.acme.com`, `acme.com`, `com`."""
    labels = value.rpartition("@")[2].split(".")[-_MOST_LABELS:]
    if not all(label.replace("-", "").replace("_", "").isalnum() for label in labels) or labels[-1].isdigit():
        return [value]
    return list(dict.fromkeys([value, *(".".join(labels[start:]) for start in range(len(labels)))]))


def _refusing(value: str) -> list[str]:
    return [_ban(name) for name in ([value] if "@" in value else _covering(value))]


def _ban(value: str) -> str:
    return fingerprint("never", value)


def _exemption(value: str, scope: str) -> str:
    return fingerprint("exempt", value, scope)
