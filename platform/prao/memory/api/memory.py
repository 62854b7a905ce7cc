"""`client.memory(agent)` and `ctx.memory`: one API, which differs only in when its writes are made."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, get_args

from pydantic import ValidationError

from prao.agent.definitions import Definition
from prao.base.durations import moment, parse_duration
from prao.base.errors import InvalidInput
from prao.base.values import MIB, checked, fingerprint, leaves, validation_message
from prao.memory.api.backing import Author, Backing
from prao.memory.api.caller import Caller, Default, Subject
from prao.memory.api.lists import LearnedList, ListStore, SeenList
from prao.memory.records.calibration import Calibration
from prao.memory.records.episodes import Episode, Rate, Scalar
from prao.memory.records.facts import Fact
from prao.memory.records.procedures import Procedure, ReviewDecision, Situation
from prao.memory.records.questions import MOST_RESULTS, CountRates, FindFacts, RecallEpisodes, RecallForPrompt
from prao.memory.records.writes import (
    AddEpisode,
    AddFact,
    AddProcedure,
    Entry,
    ListName,
    MemoryWrite,
    RemoveEpisodes,
    ScoreConfidence,
    ScoreProcedure,
)
from prao.run.decisions import Decision
from prao.run.signals import check_label

__all__ = ["Memory", "MemoryWrite"]

When = datetime | str | float | None
_RECORDING = (AddEpisode, RemoveEpisodes, AddFact, AddProcedure)
_NEAREST_FACTS = 100


class Memory:
    """One agent's memory. Get it from `client.memory(agent)` or, in a tool, from `ctx.memory`.

    A client's writes are made at once. A tool's are committed with its result, so a call that fails leaves
    none.

    Most methods take a `subject`: who or what the memory is about. In a tool, the default is the run's
    subject, and None means what all subjects share. A client that gives none writes for all subjects and
    reads across them. A time is a datetime, ISO text or a Unix timestamp.

    prao makes this object itself, from the stores (`backing`), the agent's `definition`, and the call that is
    writing (`author`).
    """

    def __init__(self, backing: Backing, definition: Definition, author: Author | None = None) -> None:
        self.writes: list[MemoryWrite] = []
        self._backing, self._author = backing, author
        self._agent, self._policy = definition.agent.name, definition.agent.memory
        across_subjects = self._policy is not None and self._policy.scope == "agent"
        self._from = Caller(backing, author, across_subjects=across_subjects)

    @property
    def is_on(self) -> bool:
        """False under `memory: false`. A tool then records and recalls nothing, but lists still work."""
        return self._policy is not None

    def record(
        self,
        text: str,
        *,
        subject: Subject = Default.SUBJECT,
        at: When = None,
        outcome: Scalar = None,
        fields: Mapping[str, Any] | None = None,
        id: str | None = None,
    ) -> str:
        """Store an episode about `subject`, and return its id.

        - `text` says what happened, and is what `recall` searches. `at` is when, by default now.
        - `outcome` is how it turned out, such as "replied" or True. `rates` counts by it.
        - `fields` are JSON values to filter and group by.
        - `id` is made up if you give none. An episode with the same id and subject is replaced.
        """
        given = {"text": text, "subject": subject, "at": at, "outcome": outcome, "fields": fields, "id": id}
        return self.record_many([given])[0]

    def record_many(self, episodes: Iterable[Mapping[str, Any]]) -> list[str]:
        """Store `episodes`, each a dict of the arguments of `record`, and return their ids.

        If one is refused, none is stored.
        """
        self._require_on()
        now = self._from.now()
        made = [self._from.episode(given, now) for given in episodes]
        self.write(*(AddEpisode(episode=episode) for episode in made))
        return [episode.id for episode in made]

    def remove(self, ids: Iterable[str], *, subject: Subject = Default.SUBJECT) -> None:
        """Delete the episodes that were recorded with these `ids` and this `subject`."""
        self._require_on()
        if named := [ids] if isinstance(ids, str) else checked(list(map(str, ids)), "The ids", 10 * MIB):
            space = self._backing.scope.space
            self.write(RemoveEpisodes(space=space, subject=self._from.written_under(subject), ids=named))

    def recall(
        self,
        query: str,
        *,
        subject: Subject = Default.SUBJECT,
        where: Mapping[str, Any] | None = None,
        since: When | timedelta = None,
        limit: int = 10,
    ) -> list[Episode]:
        """Return up to `limit` episodes about `subject` that best answer `query`, the best first.

        An empty query gives the newest. `where` maps fields to the values that they must have. `since` leaves
        out older episodes: it is a time, or a duration such as `30d`.
        """
        asked = {"query": query, "where": where, "since": self._since(since), "limit": limit}
        return list(map(Episode.model_validate, self._ask(RecallEpisodes, subject, asked)))

    def rates(
        self,
        by: str,
        *,
        outcome: Scalar,
        where: Mapping[str, Any] | None = None,
        last: int | None = None,
        subject: Subject = Default.SUBJECT,
    ) -> list[Rate]:
        """For each value of the field `by`, return how often its episodes had `outcome`, the best first.

        `where` and `subject` choose the episodes, as for `recall`. With `last`, only that many of the newest
        count.
        """
        asked = {"by": by, "outcome": outcome, "where": where, "last": last}
        return list(map(Rate.model_validate, self._ask(CountRates, subject, asked)))

    def assert_fact(
        self,
        entity: str,
        predicate: str,
        value: Any,
        *,
        subject: Subject = Default.SUBJECT,
        confidence: float = 1.0,
        at: When = None,
        exclusive: bool = False,
        source: str | None = None,
    ) -> None:
        """Store the fact that `entity` has `value` for `predicate`, as in ("Acme", "plan", "enterprise").

        - `subject` is whose memory it belongs to.
        - `confidence` is from 0 to 1. It fades from the time `at`, by default now.
        - An `exclusive` fact replaces the older values of this entity's predicate.
        - `source` says where it came from. By default, that is the run or "client".
        """
        stated = {"entity": entity, "predicate": predicate, "value": value, "subject": subject, "at": at}
        self.assert_facts([stated | {"confidence": confidence, "exclusive": exclusive, "source": source}])

    def assert_facts(self, facts: Iterable[Mapping[str, Any]]) -> None:
        """Store `facts`, each a dict of the arguments of `assert_fact`. If one is refused, none is."""
        self._require_on()
        now = self._from.now()
        self.write(*[AddFact(fact=self._from.fact(given, now)) for given in facts])

    def facts(
        self,
        entity: str | None = None,
        *,
        subject: Subject = Default.SUBJECT,
        query: str | None = None,
        hops: int = 1,
        as_of: When = None,
        limit: int | None = None,
    ) -> list[Fact]:
        """Return the facts about `entity`, or those that best answer `query`, or else the newest.

        - `subject` is whose memory to read.
        - `hops` above 1 also follows the facts that lead from the entity to other entities.
        - `as_of` gives what held at that time.
        - `limit` is the most to return: by default 100 for a query, and otherwise 10,000.
        """
        if limit is None:
            limit = _NEAREST_FACTS if query else MOST_RESULTS
        asked = {"entity": entity, "query": query, "hops": hops, "as_of": as_of, "limit": limit}
        found = self._ask(
            FindFacts, subject, asked | {"half_lives": self._policy and self._policy.half_lives}
        )
        return list(map(Fact.model_validate, found))

    def seen(
        self, name: str, *, subject: Subject = Default.SUBJECT, keep: float | str = "90d", most: int = 100_000
    ) -> SeenList:
        """Return the list of seen ids called `name`, for `subject`. Use it to handle each item only once.

        An id stays for the duration `keep` after it was last added. The oldest go once there are over `most`.
        """
        with _refusing("The list"):
            if not (parse_duration(keep) > 0 and isinstance(most, int) and most > 0):
                raise ValueError("`keep` and `most` must be above zero")
        return SeenList(*self._list(self._agent, name, subject), parse_duration(keep), most)

    def learned(
        self, name: str, *, subject: Subject = Default.SUBJECT, never: Iterable[str] = ()
    ) -> LearnedList:
        """Return the list of learned values called `name`, for `subject`.

        `never` lists values that it may not hold. They are stored with the list, and bind every later caller.
        """
        learned = LearnedList(*self._list(self._backing.scope.learner, name, subject))
        learned.never(never)
        return learned

    def learned_lists(self) -> list[str]:
        """Return the names of the lists that have learned something."""
        return [of.name for of in self._backing.lists.names("learned", self._backing.scope.learner)]

    def learn_procedure(
        self,
        name: str,
        *,
        triggers: Sequence[str],
        steps: Sequence[str],
        confidence: float = 0.8,
        origin: str | None = None,
        subject: Subject = Default.SUBJECT,
    ) -> str:
        """Teach the agent a procedure called `name`, for `subject`, and return its id.

        - `triggers` are phrases or patterns. When one matches, the model is shown the `steps`.
        - `confidence` is where it starts, from 0 to 1. Below 0.7 it is retired.
        - `origin` says who wrote it: by default "person" for a client, and "agent" for a tool.

        Learning the same again changes nothing, and does not revive a retired procedure.
        """
        self._require_on()
        stated = checked({"name": name, "triggers": triggers, "steps": steps}, "The procedure", MIB)
        stated["id"] = fingerprint(stated, self._from.written_under(subject))[:12]
        stated |= {"origin": origin or ("agent" if self._author else "person"), **self._from.origin(subject)}
        with _refusing("The procedure"):
            procedure = Procedure(**stated, confidence=confidence, validated_at=moment(self._from.now()))
        self.write(AddProcedure(agent=self._agent, procedure=procedure))
        return procedure.id

    def procedures(
        self, matching: Any = None, *, subject: Subject = Default.SUBJECT, retired: bool = False
    ) -> list[Procedure]:
        """Return the procedures for `subject`, the most trusted first. `retired` adds the retired ones.

        With `matching`, which is text or any JSON value, return only those that its texts trigger.
        """
        found = self._backing.procedures(self._from.read_as(subject))
        situation = Situation(leaves(checked(matching, "`matching`", 10 * MIB)))
        in_force = (one for one in found if retired or one.status != "retired")
        chosen = (one for one in in_force if matching is None or situation.trigger_of(one))
        return sorted(chosen, key=lambda one: (-one.confidence, one.name))

    def score_procedure(self, id: str, *, worked: bool) -> None:
        """Record whether the procedure `id` `worked`, which moves its confidence.

        This is for a tool that follows a procedure itself. One that a model was shown is scored when the run
        ends.
        """
        self.write(ScoreProcedure(agent=self._agent, id=id, worked=worked))

    def review_procedure(self, id: str, verdict: ReviewDecision) -> Procedure:
        """Give a person's `verdict` on the procedure or learned plan `id`, and return it as changed.

        The verdict is `accept`, `accept_for_all_subjects` or `retire`. Only a client may give one.
        """
        if self._author or verdict not in get_args(ReviewDecision):
            raise InvalidInput(
                f"A client reviews a procedure, with one of: {', '.join(get_args(ReviewDecision))}."
            )
        return self._backing.review_procedure(id, verdict)

    def score_confidence(self, strategy: str, confidence: float, *, happened: bool) -> None:
        """Record that `strategy` predicted something with `confidence`, and whether it `happened`.

        A step that states a confidence is scored without this, under its tool's name.
        """
        check_label(strategy, "A strategy")
        if not 0 <= confidence <= 1:
            raise InvalidInput(f"A confidence is from 0 to 1, and this is {confidence}.")
        self.write(
            ScoreConfidence(agent=self._agent, strategy=strategy, confidence=confidence, happened=happened)
        )

    def calibration(self) -> list[Calibration]:
        """For each strategy, return how its stated confidence compares with what happened."""
        return self._backing.calibration()

    def decisions(self, subject: Subject = Default.SUBJECT) -> list[Decision]:
        """Return the decisions that stand for `subject`."""
        about = self._from.written_under(subject)
        return self._backing.decisions(about) if about else []

    def forget(self, run_id: str) -> None:
        """Take back all that the run `run_id` and its children taught. This acts at once, in a tool too.

        The run may be this agent's, or that of an agent which it shares with. What others taught too stays.
        """
        check_label(run_id or "", "A run's id")
        self._backing.forget(run_id)

    def write(self, *writes: MemoryWrite) -> None:
        """Make `writes`, or in a tool keep them for its commit. For prao's own use, by the lists."""
        if self._author:
            self.writes.extend(each for each in writes if self.is_on or not isinstance(each, _RECORDING))
        elif writes:
            self._backing.apply(writes)

    def entry(self, value: str, subject: str | None) -> Entry:
        """Return a list entry for `value` and `subject`, dated now. For prao's own use, by the lists."""
        return Entry(value=value, at=self._from.now(), **self._from.origin(subject))

    def _ask(
        self,
        kind: type[RecallEpisodes | RecallForPrompt | CountRates | FindFacts],
        subject: Subject,
        asked: dict[str, Any],
    ) -> list[Any]:
        self._require_on()
        if not self.is_on:
            return []
        reading = {
            "tenant": self._backing.scope.tenant,
            "spaces": self._backing.spaces(),
            "subject": self._from.read_as(subject),
            "after": self._author and (self._author.subject or self._author.run_id),
            "now": self._backing.now(),
        }
        with _refusing("The question"):
            question = kind.model_validate(reading | checked(asked, "The question", 10 * MIB))
        return self._backing.stores.answer(question)

    def _list(
        self, owner: str, name: str, subject: Subject
    ) -> tuple[ListStore, "Memory", ListName, str | None, str | None]:
        check_label(name or "", "A list's name")
        of = ListName(agent=owner, name=name)
        return self._backing.lists, self, of, self._from.written_under(subject), self._from.read_as(subject)

    def _since(self, since: When | timedelta) -> When | timedelta:
        try:
            return self._from.now() - parse_duration(since) if isinstance(since, str | timedelta) else since
        except ValueError:
            return since

    def _require_on(self) -> None:
        """A tool is not refused: it may have made its write already, and may serve other agents too."""
        if not (self.is_on or self._author):
            raise InvalidInput(f"{self._agent} has `memory: false`. Remove that from its agent.yaml.")


def recall_for_prompt(memory: Memory, **asked: Any) -> list[Episode]:
    """The loop's own way to recall, with the fields of `RecallForPrompt`."""
    return list(map(Episode.model_validate, memory._ask(RecallForPrompt, Default.SUBJECT, asked)))


@contextmanager
def _refusing(what: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        reason = validation_message(error) if isinstance(error, ValidationError) else error
        raise InvalidInput(f"{what} was refused: {reason}.") from None
