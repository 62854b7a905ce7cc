"""Runs and escalations as clients read them."""

from collections.abc import Iterator
from dataclasses import dataclass

from prao.run.escalations import Escalation
from prao.run.queries import Query
from prao.run.views import Run
from prao.store.inbox.escalations import Inbox
from prao.store.keys import Keys
from prao.store.runs.reader import Runs
from prao.store.search import Place, batches, first_page

_AT_ONCE = 100


@dataclass(frozen=True)
class History:
    _runs: Runs
    _inbox: Inbox

    def runs(self, keys: Keys, query: Query) -> Iterator[Run]:
        """Newest first."""
        for places in batches(self._runs.places(keys, query, None, _AT_ONCE)):
            yield from self._runs_at(places, query)

    def runs_page(
        self, keys: Keys, query: Query, cursor: str | None, limit: int
    ) -> tuple[list[Run], str | None]:
        places, following = first_page(self._runs.places(keys, query, Place.of(cursor), limit + 1), limit)
        return self._runs_at(places, query), following

    def escalations(self, keys: Keys, query: Query) -> Iterator[Escalation]:
        for places in batches(self._inbox.places(keys, query, None, _AT_ONCE)):
            yield from self._escalations_at(places, query)

    def escalations_page(
        self, keys: Keys, query: Query, cursor: str | None, limit: int
    ) -> tuple[list[Escalation], str | None]:
        places, following = first_page(self._inbox.places(keys, query, Place.of(cursor), limit + 1), limit)
        return self._escalations_at(places, query), following

    def count_escalations(self, keys: Keys, query: Query) -> int:
        return self._inbox.count(keys, query)

    def _runs_at(self, places: list[Place], query: Query) -> list[Run]:
        """Less those that have changed status since they were found."""
        runs = self._runs.load([place.key for place in places])
        return [run for run in runs if not query.statuses or run.status in query.statuses]

    def _escalations_at(self, places: list[Place], query: Query) -> list[Escalation]:
        escalations = self._inbox.load([place.key for place in places])
        return [each for each in escalations if each and each.status in query.statuses]
