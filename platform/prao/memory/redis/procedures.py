"""Procedures: a hash of them for each agent and subject, and beside each its latest outcomes."""

from collections.abc import Collection, Iterable, Iterator

from prao.base.durations import moment
from prao.base.errors import NotFound
from prao.base.values import as_json, fingerprint
from prao.memory.records.procedures import OUTCOMES_KEPT, Procedure, Trial
from prao.memory.records.writes import AddProcedure, ScoreProcedure, ShowProcedures
from prao.store.connection import Command, Connection, check_format, loads
from prao.store.keys import Keys

_LONGEST_RUN = 90 * 86_400
_ON_A_PERSONS_WORD = 0.9
_MOST_TEACHERS = 20


def _shelf(keys: Keys, agent: str, subject: str | None) -> str:
    return keys.of("procedures", agent, fingerprint(subject))


def _trials(keys: Keys, agent: str, procedure_id: str) -> str:
    return keys.of("procedure-trials", agent, procedure_id)


def _teachers(keys: Keys, agent: str, procedure_id: str) -> str:
    """Who has taught it, each as `[run_id, untrusted]`. A client comes last, so it is never trimmed."""
    return keys.of("procedure-teachers", agent, procedure_id)


def add_procedure(keys: Keys, write: AddProcedure) -> Iterator[Command]:
    shelf = _shelf(keys, write.agent, write.procedure.subject)
    yield ["HSETNX", shelf, write.procedure.id, write.procedure.model_dump_json()]
    taught = write.procedure
    if not taught.plan:
        teachers = _teachers(keys, write.agent, taught.id)
        rank = repr(taught.validated_at.timestamp()) if taught.run_id else "+inf"
        yield ["ZADD", teachers, rank, as_json([taught.run_id, taught.untrusted])]
        yield ["ZREMRANGEBYRANK", teachers, 0, -_MOST_TEACHERS - 1]
    yield ["SADD", keys.of("procedure-shelves", write.agent), shelf]
    yield ["SADD", keys.of("procedure-agents"), write.agent]


def show_procedures(keys: Keys, run_id: str, write: ShowProcedures) -> Iterator[Command]:
    yield ["SADD", keys.of("procedures-shown", run_id), *write.ids]
    yield ["EXPIRE", keys.of("procedures-shown", run_id), _LONGEST_RUN]


def score_procedure(keys: Keys, write: ScoreProcedure, now: float) -> Iterator[Command]:
    trials = _trials(keys, write.agent, write.id)
    yield ["LPUSH", trials, Trial(worked=write.worked, at=now).model_dump_json()]
    yield ["LTRIM", trials, 0, OUTCOMES_KEPT - 1]


class Procedures:
    def __init__(self, connection: Connection, keys: Keys, agent: str) -> None:
        self._connection, self._keys, self._agent = connection, keys, agent
        self._shelves = keys.of("procedure-shelves", agent)

    def read(self, reader: str | None) -> list[Procedure]:
        if reader is None:
            shelves = self._connection.call("SMEMBERS", self._shelves)
        else:
            shelves = [_shelf(self._keys, self._agent, subject) for subject in (reader, None)]
        contents = self._connection.batch([["HVALS", shelf] for shelf in shelves])
        if not (stored := [_procedure(raw) for content in contents for raw in content]):
            return []
        fared = self._connection.batch([["LRANGE", self._trials(one), 0, -1] for one in stored])
        now = self._connection.now()
        return [
            procedure.after([Trial.model_validate_json(trial) for trial in trials], now)
            for procedure, trials in zip(stored, fared, strict=True)
        ]

    def shown_to(self, run_id: str) -> set[str]:
        shown = self._connection.call("SMEMBERS", self._keys.of("procedures-shown", run_id))
        return {one.decode() for one in shown}

    def accept(self, procedure_id: str, *, for_all_subjects: bool = False) -> Procedure:
        """A person has read it: it is valid as of now, trusted, and clear of its past failures."""
        old = self._find(procedure_id)
        changes = {
            "status": "active",
            "confidence": max(old.confidence, _ON_A_PERSONS_WORD),
            "validated_at": moment(self._connection.now()),
            "untrusted": False,
            "subject": None if for_all_subjects else old.subject,
        }
        return self._replace(old, old.model_copy(update=changes | {"uses": 0}))

    def retire(self, procedure_id: str) -> Procedure:
        old = self._find(procedure_id)
        return self._replace(old, old.model_copy(update={"status": "retired"}))

    def forget(self, run_ids: Collection[str]) -> None:
        """A procedure that another has taught too becomes that teacher's."""
        procedures = self.read(None)
        taught_by = self._connection.batch([["ZRANGE", self._teachers(one), 0, -1] for one in procedures])
        commands: list[Command] = []
        for one, teachers in zip(procedures, taught_by, strict=True):
            gone = [raw for raw in teachers if loads(raw)[0] in run_ids]
            commands += [["ZREM", self._teachers(one), raw] for raw in gone]
            if not any(teacher in run_ids for teacher in (one.run_id, *one.learned_from)):
                continue
            remaining = [loads(raw) for raw in teachers if raw not in gone]
            shelf = _shelf(self._keys, self._agent, one.subject)
            # As it is stored, without the outcomes that `read` has counted in.
            stored = self._connection.call("HGET", shelf, one.id)
            if remaining and stored:
                heir = dict(zip(("run_id", "untrusted"), remaining[-1], strict=True))
                passed_on = _procedure(stored).model_copy(update=heir)
                commands.append(["HSET", shelf, one.id, passed_on.model_dump_json()])
            else:
                commands += [*self._dropping([one]), ["DEL", self._teachers(one)]]
        self._connection.batch(commands)

    def erase(self, subject: str) -> None:
        own = [one for one in self.read(subject) if one.subject == subject]
        dropping = [*self._dropping(own), *(["DEL", self._teachers(one)] for one in own)]
        self._connection.batch([*dropping, ["SREM", self._shelves, _shelf(self._keys, self._agent, subject)]])

    def _find(self, procedure_id: str) -> Procedure:
        for procedure in self.read(None):
            if procedure.id == procedure_id:
                return procedure
        raise NotFound(f'{self._agent} has no procedure "{procedure_id}". See `prao memory procedures`.')

    def _replace(self, old: Procedure, new: Procedure) -> Procedure:
        adding = add_procedure(self._keys, AddProcedure(agent=self._agent, procedure=new))
        self._connection.batch([*self._dropping([old]), *adding])
        return new

    def _dropping(self, procedures: Iterable[Procedure]) -> list[Command]:
        commands: list[Command] = []
        for one in procedures:
            commands += [
                ["HDEL", _shelf(self._keys, self._agent, one.subject), one.id],
                ["DEL", self._trials(one)],
            ]
        return commands

    def _teachers(self, procedure: Procedure) -> str:
        return _teachers(self._keys, self._agent, procedure.id)

    def _trials(self, procedure: Procedure) -> str:
        return _trials(self._keys, self._agent, procedure.id)


def erase_procedures(connection: Connection, keys: Keys, subject: str) -> None:
    for agent in connection.call("SMEMBERS", keys.of("procedure-agents")):
        Procedures(connection, keys, agent.decode()).erase(subject)


def _procedure(raw: bytes) -> Procedure:
    fields = loads(raw)
    check_format(fields["format"], "A procedure")
    return Procedure.model_validate(fields)
