"""Runs and escalations as clients read them: from Redis and, for those that have left it, from the archive.

A run may be in both. Redis then has the truth, since the run may have been retried.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING, TypeVar

from prao.base.errors import ArchiveUnavailable, NotFound
from prao.run.chat import Prompt
from prao.run.escalations import Escalation
from prao.run.queries import Query
from prao.run.views import ENDED, Run
from prao.store.archive.link import NOT_SET, ArchiveLink
from prao.store.inbox.escalations import Inbox
from prao.store.keys import Keys
from prao.store.runs.reader import Runs
from prao.store.runs.run_data import RunData, RunParts
from prao.store.runs.transcripts import Transcripts
from prao.store.search import Place, batches, merged

if TYPE_CHECKING:
    from prao.store.archive.database import Archive

_AT_ONCE = 100
_Item = TypeVar("_Item")
_Load = Callable[[list[Place]], list[_Item]]


@dataclass(frozen=True)
class History:
    _runs: Runs
    _inbox: Inbox
    _transcripts: Transcripts
    _link: ArchiveLink
    _retention: float

    def get(self, keys: Keys, run_id: str) -> Run:
        try:
            return self._runs.get(keys, run_id)
        except NotFound as error:
            key = self._archived_key(keys, run_id, error)
            for run in self._link.open().runs([key]).values():
                return run
            raise

    def run_data(self, keys: Keys, run_id: str) -> RunParts:
        try:
            return RunData(self._runs.connection, self._runs.locate(keys, run_id))
        except NotFound as error:
            key = self._archived_key(keys, run_id, error)
            return self._link.open().run_data(key)

    def only_archived(self, keys: Keys, run_id: str) -> bool:
        """Whether the run has left Redis, and the archive has it."""
        if self._link.url:
            try:
                self._runs.locate(keys, run_id)
            except NotFound as error:
                # It may be a job that has yet to arrive, and waiting for that needs no archive.
                with suppress(NotFound, ArchiveUnavailable):
                    return bool(self._archived_key(keys, run_id, error))
        return False

    def by_key(self, keys: Keys, agent: str, key: str, *, archived: bool) -> Run | None:
        run = self._runs.by_key(keys, agent, key)
        if run is None and archived:
            found = self._link.open().named(keys.of("key", agent, key))
            return self._link.open().runs([found]).get(found) if found else None
        return run

    def prompts(self, keys: Keys, run_id: str) -> list[Prompt]:
        @cache
        def archived(earlier_run: str) -> RunParts:
            return self._link.open().run_data(keys.run(earlier_run))

        return self._transcripts.prompts(
            keys, self.run_data(keys, run_id), archived if self._link.url else None
        )

    def escalation(self, keys: Keys, escalation_id: str) -> Escalation:
        try:
            return self._inbox.get(keys, escalation_id)
        except NotFound:
            key = keys.of("escalation", escalation_id)
            for found in self._link.open().escalations([key]).values() if self._link.url else ():
                return found
            raise

    def runs(self, keys: Keys, query: Query) -> Iterator[Run]:
        """Newest first."""
        return _listed(self._run_places(keys, query, None, _AT_ONCE), lambda some: self._runs_at(some, query))

    def runs_page(
        self, keys: Keys, query: Query, cursor: str | None, limit: int
    ) -> tuple[list[Run], str | None]:
        places = self._run_places(keys, query, Place.of(cursor), limit + 1)
        return _page(places, limit, lambda some: self._runs_at(some, query))

    def escalations(self, keys: Keys, query: Query) -> Iterator[Escalation]:
        places = self._escalation_places(keys, query, None, _AT_ONCE)
        return _listed(places, lambda some: self._escalations_at(some, query))

    def escalations_page(
        self, keys: Keys, query: Query, cursor: str | None, limit: int
    ) -> tuple[list[Escalation], str | None]:
        places = self._escalation_places(keys, query, Place.of(cursor), limit + 1)
        return _page(places, limit, lambda some: self._escalations_at(some, query))

    def count_escalations(self, keys: Keys, query: Query) -> int:
        if not self._link.url or "open" in query.statuses:
            return self._inbox.count(keys, query)
        in_redis = [place.key for place in self._inbox.places(keys, query, None, 4 * _AT_ONCE)]
        try:
            return self._link.open().count_escalations(keys, query, in_redis)
        except ArchiveUnavailable:
            if (query.since or 0) < self._horizon():
                raise
            return len(in_redis)

    def erase_archived(self, keys: Keys, subject: str) -> list[str]:
        """Returns the keys of the subject's runs that the archive had."""
        archive = self._link.required()
        if archive is None:
            return []
        found = [place.key for place in archive.run_places(keys, Query(subject=subject), None, _AT_ONCE)]
        archive.delete(found)
        return found

    def _archived_key(self, keys: Keys, run_id: str, not_in_redis: NotFound) -> str:
        if not self._link.url:
            raise NotFound(f"{not_in_redis} {NOT_SET}") if self._link.is_attached() else not_in_redis
        archive = self._link.open()
        key = archive.locate(keys.run(run_id)) or archive.named(keys.of("alias", run_id))
        if key is None:
            raise not_in_redis
        return key

    def _run_places(self, keys: Keys, query: Query, after: Place | None, at_once: int) -> Iterator[Place]:
        places = self._runs.places(keys, query, after, at_once)
        ended = tuple(status for status in query.statuses if status in ENDED)
        if not (self._link.url and query.archived) or (query.statuses and not ended):
            return places
        wanted = replace(query, statuses=ended)
        return self._with_archived(places, query, lambda each: each.run_places(keys, wanted, after, at_once))

    def _escalation_places(
        self, keys: Keys, query: Query, after: Place | None, at_once: int
    ) -> Iterator[Place]:
        places = self._inbox.places(keys, query, after, at_once)
        if not self._link.url or "open" in query.statuses:
            return places
        return self._with_archived(
            places, query, lambda each: each.escalation_places(keys, query, after, at_once)
        )

    def _with_archived(
        self, in_redis: Iterator[Place], query: Query, find: "Callable[[Archive], Iterator[Place]]"
    ) -> Iterator[Place]:
        """While the archive is down, a list goes as far back as Redis has it all. A gap marks that place."""

        def archived() -> Iterator[Place]:
            try:
                yield from find(self._link.open())
            except ArchiveUnavailable as error:
                horizon = self._horizon()
                if (query.since or query.wrote_since or 0) < horizon:
                    yield _Gap(horizon, f"Older ones cannot be listed now. {error}")

        return merged([in_redis, archived()], backwards=True)

    def _horizon(self) -> float:
        """Whatever is newer than this is still in Redis."""
        return self._runs.connection.now() - self._retention

    def _runs_at(self, places: list[Place], query: Query) -> list[Run]:
        """Less those that have changed status since they were found."""
        keys = self._runs.connection.keys
        found = {
            keys(run.tenant).run(run.id): run for run in self._runs.load([place.key for place in places])
        }
        missing = [place.key for place in places if place.key not in found]
        if missing and self._link.url and query.archived:
            found |= self._link.open().runs(missing)
        runs = (found[place.key] for place in places if place.key in found)
        return [run for run in runs if not query.statuses or run.status in query.statuses]

    def _escalations_at(self, places: list[Place], query: Query) -> list[Escalation]:
        wanted = [place.key for place in places]
        found = dict(zip(wanted, self._inbox.load(wanted), strict=True))
        missing = [key for key, each in found.items() if each is None]
        if missing and self._link.url and "open" not in query.statuses:
            found |= self._link.open().escalations(missing)
        return [each for each in found.values() if each and each.status in query.statuses]


class _Gap(Place):
    """Where a list cannot go on. Its `member` says why."""


def _before_gap(places: list[Place]) -> tuple[list[Place], Place | None]:
    for number, place in enumerate(places):
        if isinstance(place, _Gap):
            return places[:number], place
    return places, None


def _listed(places: Iterator[Place], load: _Load[_Item]) -> Iterator[_Item]:
    for some in batches(places):
        readable, gap = _before_gap(some)
        yield from load(readable)
        if gap:
            raise ArchiveUnavailable(gap.member)


def _page(places: Iterator[Place], limit: int, load: _Load[_Item]) -> tuple[list[_Item], str | None]:
    """And the cursor of the next, if there is more."""
    found, gap = _before_gap(list(islice(places, limit + 1)))
    if gap and not found:
        raise ArchiveUnavailable(gap.member)
    shown = found[:limit]
    return load(shown), shown[-1].cursor if gap or len(found) > limit else None
