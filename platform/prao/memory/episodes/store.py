"""Episodic memory over either back end."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import datetime
from functools import partial
from threading import Lock
from typing import Any

from prao.base.errors import InvalidInput
from prao.base.values import encodable
from prao.memory.episodes import digests, distinct, exporting, points
from prao.memory.episodes.backend import Backend, Nearest, Point, Selection, fetch, latest, scan
from prao.memory.episodes.ranking import Weights, rank
from prao.memory.episodes.rates import Where, rates
from prao.memory.episodes.vectors import DenseVectors
from prao.memory.records.episodes import Episode, EpisodeWrite, Rate, Scalar
from prao.memory.records.questions import RecallForPrompt
from prao.models.embeddings import Embedder

WriteLock = Callable[[], AbstractContextManager[object]]

_BATCH = 128
_LONGEST_QUERY = 10_000
_MOST = 1_000_000


class Episodes:
    """Safe to share between threads. Raises Unavailable while the store or the embedding model is down.

    A read sees the given `spaces`: what is stored under `subject` or under none, or with no subject, all of
    it. Writers rewrite digests that they have read, so processes that share a store pass a `turn`, which
    keeps the others from writing meanwhile.
    """

    def __init__(self, backend: Backend, embedder: Embedder, turn: WriteLock = nullcontext) -> None:
        self.weights = Weights()
        self._backend = backend
        self._vectors = DenseVectors(backend, embedder)
        self._digests = digests.Digests(backend, self._vectors)
        self._lock, self._turn = Lock(), turn

    def add(self, writes: Sequence[EpisodeWrite]) -> None:
        """Store the episodes durably. After a failure, add them all again."""
        for batch in points.batches(map(points.episode_point, writes), _BATCH):
            by_id = {point.id: point for point in batch}
            self._vectors.check()
            embedded = self._vectors.embedded(list(by_id.values()))  # The slow part holds up nobody.
            with self._writing():
                self._vectors.check()
                self._backend.put(embedded)
                self._digests.release(list(by_id))

    def recall(
        self,
        query: str,
        *,
        spaces: Sequence[str],
        subject: str | None,
        now: datetime,
        where: Where | None = None,
        since: datetime | None = None,
        limit: int = 10,
        without_actions_of: str | None = None,
    ) -> list[Episode]:
        """The episodes that best answer the query, best first. A blank query gives the newest."""
        _check_count("limit", limit)
        scope = points.visible(spaces, subject)
        among = points.tagged(scope, points.value_tags(where))
        if since is not None:
            among = among.between("at", points.micros(since), None)
        if without_actions_of:
            actions = [points.run_tag(without_actions_of), points.field_tag("tool")]
            among = among.without(points.tagged(Selection(), actions))
        self._vectors.check()
        if not limit:
            return []
        if not query.strip():
            return list(map(points.episode_of, latest(self._backend, among, ["episode", "text"], limit)))
        ranked = self._ranking(query, scope, now)(among, limit)
        found = {p.id: p for p in fetch(self._backend, among, [id for id, _ in ranked], ["episode", "text"])}
        return [points.episode_of(found[id], score) for id, score in ranked if id in found]

    def for_prompt(self, asked: RecallForPrompt) -> list[Episode]:
        """The most similar and the newest episodes. One that stands for repeats has their `count`."""
        self._vectors.check()
        ranking = self._ranking(asked.query, points.visible(asked.spaces, asked.subject), asked.now)
        return distinct.for_prompt(self._backend, ranking, asked)

    def _ranking(self, query: str, scope: Selection, now: datetime) -> distinct.Rank:
        query = encodable(query[:_LONGEST_QUERY])
        if not query.strip():
            return lambda among, limit: []
        meaning = Nearest(self._vectors.name, self._vectors.embed([query])[0])
        ranking = partial(rank, self._backend, query, meaning, scope=scope, now=points.micros(now))
        return lambda among, limit: ranking(among=among, limit=limit, weights=self.weights)

    def rates(
        self,
        by: str,
        *,
        outcome: Scalar,
        spaces: Sequence[str],
        subject: str | None,
        where: Where | None = None,
        last: int | None = None,
    ) -> list[Rate]:
        """For each value of the field `by`, the share of its episodes that had the outcome; best first.

        Only episodes that have that field and match `where` count, and of those only the `last` so many.
        """
        if last is not None:
            _check_count("last", last)
        among = points.visible(spaces, subject)
        self._vectors.check_format()
        return [] if last == 0 else rates(self._backend, among, by, outcome, where or {}, last)

    def count(self, spaces: Sequence[str], subject: str | None) -> int:
        """How many episodes and digests there are to recall."""
        self._vectors.check_format()
        return self._backend.count(points.visible(spaces, subject))

    def remove(self, space: str, subject: str | None, ids: Sequence[str]) -> None:
        """Remove the episodes written with these ids under exactly this subject, from digests too."""
        with self._writing():
            self._vectors.check_format()
            for start in range(0, len(ids), _BATCH):
                unwanted = [points.point_id(space, subject, id) for id in ids[start : start + _BATCH]]
                self._backend.delete(Selection(ids=unwanted))
                self._digests.release(unwanted)

    def forget(self, spaces: Sequence[str], run_id: str) -> int:
        """Remove what a run recorded, from digests too. Returns how many episodes that was."""
        among = points.visible(spaces, None)
        with self._writing():
            self._vectors.check_format()
            whole = self._delete(among.having("tags", points.run_tag(run_id)))
            return len(whole | self._digests.forget(among, run_id))

    def erase(self, spaces: Sequence[str], subject: str) -> int:
        """Remove all that is stored under a subject, digests too. Returns how many episodes that was."""
        if not isinstance(subject, str):
            raise InvalidInput("Name the subject to erase.")
        with self._writing():
            self._vectors.check_format()
            return len(self._delete(points.visible(spaces, None).having("subject", points.key(subject))))

    def compact(self, before: datetime, *, runs_only: bool = False) -> int:
        """Fold earlier episodes into digests, which keep only the start of each text. Returns how many.

        `runs_only` leaves whole what no run recorded, such as loaded documents.
        """
        required = [points.EPISODE, points.FROM_A_RUN] if runs_only else [points.EPISODE]
        old = points.tagged(Selection(), required).between("at", None, points.micros(before) - 1)
        self._vectors.check()
        folded = 0
        for ids in self._digests.bundles(old):
            with self._writing():
                folded += self._digests.fold(old, ids)
        if folded >= _BATCH:
            self._backend.reclaim()
        return folded

    def reembed(self) -> int:
        """Embed everything with the present model, going on from any earlier try. Returns how many it did."""
        with self._writing():
            return self._vectors.reembed()

    def export(self, after: str) -> tuple[list[dict[str, Any]], str | None]:
        """A page of episodes or digests, of every space, and where the next page starts."""
        self._vectors.check_format()
        return exporting.page(self._backend, after)

    def restore(self, records: Sequence[Mapping[str, Any]]) -> None:
        bare = (Point(record["id"], record["payload"]) for record in records)
        whole = (points.searchable(point.id, points.episode_of(point), point.payload) for point in bare)
        for batch in points.batches(whole, _BATCH):
            self._vectors.check()
            with self._writing():
                self._backend.put(self._vectors.embedded(batch))

    def check(self) -> None:
        """Raise Unavailable unless the store and the model answer, and belong together."""
        self._vectors.check()

    def close(self) -> None:
        self._backend.close()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with self._lock, self._turn():
            yield

    def _delete(self, selection: Selection) -> set[str]:
        gone = {point.id for point in scan(self._backend, selection.having("tags", points.EPISODE), [])}
        for digest in scan(self._backend, selection.having("tags", points.DIGEST), ["members"], digests.PAGE):
            gone.update(member.point for member in digests.members_of(digest))
        self._backend.delete(selection)
        return gone


def _check_count(name: str, count: object) -> None:
    if not isinstance(count, int) or not 0 <= count <= _MOST:
        raise InvalidInput(f"`{name}` is {count!r}. Give a whole number from 0 to {_MOST:,}.")
