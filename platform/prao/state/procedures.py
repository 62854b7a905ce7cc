"""Procedures: a hash of them for each agent and subject, and beside each its latest outcomes."""

from collections.abc import Iterable, Iterator

from prao.domain.durations import moment
from prao.domain.errors import NotFound
from prao.domain.memory_writes import AddProcedure, ScoreProcedure, ShowProcedures
from prao.domain.procedures import OUTCOMES_KEPT, Procedure, Trial
from prao.domain.values import fingerprint
from prao.state.connection import Command, Connection, check_format, loads
from prao.state.keys import Keys

_LONGEST_RUN = 90 * 86_400
_ON_A_PERSONS_WORD = 0.9


def _shelf(keys: Keys, agent: str, subject: str | None) -> str:
    return keys.of("procedures", agent, fingerprint(subject))


def _trials(keys: Keys, agent: str, procedure_id: str) -> str:
    return keys.of("procedure-trials", agent, procedure_id)


def add_procedure(keys: Keys, write: AddProcedure) -> Iterator[Command]:
    shelf = _shelf(keys, write.agent, write.procedure.subject)
    yield ["HSETNX", shelf, write.procedure.id, write.procedure.model_dump_json()]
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

    def forget(self, run_id: str) -> None:
        taught = (one for one in self.read(None) if run_id in (one.run_id, *one.learned_from))
        self._connection.batch(self._dropping(taught))

    def erase(self, subject: str) -> None:
        dropping = self._dropping(one for one in self.read(subject) if one.subject == subject)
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

    def _trials(self, procedure: Procedure) -> str:
        return _trials(self._keys, self._agent, procedure.id)


def erase_procedures(connection: Connection, keys: Keys, subject: str) -> None:
    for agent in connection.call("SMEMBERS", keys.of("procedure-agents")):
        Procedures(connection, keys, agent.decode()).erase(subject)


def _procedure(raw: bytes) -> Procedure:
    fields = loads(raw)
    check_format(fields["format"], "A procedure")
    return Procedure.model_validate(fields)
