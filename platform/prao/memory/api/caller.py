"""Who uses memory: what subject they read and write under, and what marks their writes bear."""

import uuid
from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import count
from typing import Any

from prao.base.durations import moment
from prao.base.errors import InvalidInput
from prao.base.values import MIB, checked, fingerprint
from prao.memory.api.backing import Author, Backing
from prao.memory.records.episodes import EpisodeWrite
from prao.memory.records.facts import FactWrite
from prao.memory.records.scope import NOBODY
from prao.run.signals import check_label


class Default(Enum):
    SUBJECT = "the run's subject"


Subject = str | Default | None


class Caller:
    """A call's, or with no `author`, a client's."""

    def __init__(self, backing: Backing, author: Author | None, *, across_subjects: bool) -> None:
        self._backing, self._author, self._across_subjects = backing, author, across_subjects
        self._numbers = count()

    def episode(self, given: Mapping[str, Any], now: float) -> EpisodeWrite:
        stated = self._stated("An episode", given, ("text", "outcome", "fields", "id"), now)
        fields = checked(stated.get("fields", {}), "The episode's fields", 10 * MIB)
        return EpisodeWrite.model_validate(stated | {"fields": fields})

    def fact(self, given: Mapping[str, Any], now: float) -> FactWrite:
        own = ("entity", "predicate", "value", "confidence", "exclusive", "source")
        stated = self._stated("A fact", given, own, now)
        stated.setdefault("source", f"run {self._author.run_id}" if self._author else "client")
        return FactWrite.model_validate(
            stated | {"value": checked(given.get("value"), "The value", 10 * MIB)}
        )

    def _stated(self, what: str, given: Mapping[str, Any], own: Sequence[str], now: float) -> dict[str, Any]:
        known = (*own, "subject", "at")
        if not isinstance(given, Mapping) or set(given) - set(known):
            raise InvalidInput(f"{what} may have no keys but {', '.join(known)}.")
        stated = {"id": self._new_id(), "at": moment(now), "space": self._backing.scope.space}
        stated |= {key: value for key, value in given.items() if value is not None}
        return stated | self.origin(given.get("subject", Default.SUBJECT))

    def written_under(self, subject: Subject) -> str | None:
        if isinstance(subject, Default):
            return self._author.subject if self._author else None
        check_label("" if subject == NOBODY else subject, "A subject")
        return subject

    def read_as(self, subject: Subject) -> str | None:
        """None reads across subjects. In a run, only `scope: agent` does."""
        if self._author is None or self._across_subjects:
            return None if isinstance(subject, Default) else self.written_under(subject)
        return self.written_under(subject) or NOBODY

    def origin(self, subject: Subject) -> dict[str, Any]:
        by = {"run_id": self._author.run_id, "untrusted": self._author.untrusted} if self._author else {}
        return {"subject": self.written_under(subject), **by}

    def _new_id(self) -> str:
        if self._author is None:
            return uuid.uuid4().hex
        return fingerprint(self._author.run_id, self._author.call_id, next(self._numbers))

    def now(self) -> float:
        return self._author.now if self._author else self._backing.now()
