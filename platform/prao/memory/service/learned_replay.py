"""Studies each run that a model solved, and proposes a plan once enough have gone the same way."""

from dataclasses import dataclass

from prao.agent.definitions import Definition
from prao.base.durations import moment
from prao.base.values import fingerprint, shortened
from prao.memory.records.procedures import Procedure
from prao.memory.records.scope import NOBODY
from prao.memory.records.writes import AddProcedure
from prao.memory.redis.procedures import Procedures, add_procedure
from prao.memory.redis.reviews import Due, Reviews
from prao.memory.redis.solved_runs import add_solved_run, solved_runs
from prao.memory.replay.drafting import calls_of, draft
from prao.memory.replay.kinds import kind_of
from prao.memory.service.reviewed_runs import ReviewedRuns
from prao.run.views import Run
from prao.store.connection import Command, Connection

SAMPLES = 5
_CONFIDENCE = 0.9
_ATTEMPTS = 3
_LEASE = 60


@dataclass(frozen=True)
class Study:
    connection: Connection
    runs: ReviewedRuns
    retention: float

    def __call__(self, due: Due) -> None:
        reviews = Reviews(self.connection, "study")
        if attempt := reviews.begin(due, _LEASE):
            loaded = self.runs.load(*due) if attempt <= _ATTEMPTS else None
            reviews.finish(due, self._lessons(*loaded) if loaded else [])

    def _lessons(self, run: Run, definition: Definition) -> list[Command]:
        keys, kind = self.connection.keys(run.tenant), kind_of(run.signal, definition)
        commands = add_solved_run(keys, run.agent, kind, run.id, self.retention)
        known = {
            one.id for one in Procedures(self.connection, keys, run.agent).read(run.signal.subject or NOBODY)
        }
        earlier = solved_runs(self.connection, keys, run.agent, kind)
        # A plan that has been retired is known too, and so is not proposed again.
        if len(earlier) + 1 >= SAMPLES and known.isdisjoint(
            _id(kind, run, s) for s in (None, run.signal.subject)
        ):
            others = [loaded[0] for run_id in earlier if (loaded := self.runs.load(run_id, run.tenant))]
            if procedure := self._proposal(kind, [run, *others], definition):
                commands += add_procedure(keys, AddProcedure(agent=run.agent, procedure=procedure))
        return commands

    def _proposal(self, kind: str, runs: list[Run], definition: Definition) -> Procedure | None:
        latest = runs[0]
        alike = [run for run in runs if _tools(run) == _tools(latest)]
        # What is the same for several subjects is none's own. What is drawn from one subject stays its own.
        subject, samples = None, list({run.signal.subject or run.id: run for run in alike}.values())
        if len(samples) < SAMPLES:
            subject = latest.signal.subject
            samples = [run for run in alike if subject and run.signal.subject == subject]
        if len(samples) < SAMPLES:
            return None
        plan = draft(samples, [run for run in runs if _tools(run) != _tools(latest)], definition)
        if plan is None:
            return None
        policy = definition.agent.memory
        return Procedure(
            id=_id(kind, latest, subject),
            name=shortened(" > ".join(_tools(latest)), 200),
            triggers=[kind],
            steps=[step.name for step in plan.steps][:50],
            origin="replay",
            confidence=_CONFIDENCE,
            validated_at=moment(self.connection.now()),
            status="active" if policy and policy.replay == "accept" else "proposed",
            subject=subject,
            plan=plan,
            learned_from=tuple(run.id for run in samples),
        )


def _tools(run: Run) -> list[str]:
    return [call.tool for call in calls_of(run)]


def _id(kind: str, run: Run, subject: str | None) -> str:
    return fingerprint(kind, _tools(run), subject)[:12]
