"""The loop's side of memory: what a run recalls, and what it leaves behind."""

from collections.abc import Sequence
from typing import Any

from prao.agent.definitions import Definition
from prao.agent.plans import Playbook
from prao.base.durations import moment
from prao.base.errors import NewerFormat
from prao.base.values import shortened
from prao.memory.api.backing import Author
from prao.memory.api.engine_port import Action, Recollection
from prao.memory.api.memory import Memory
from prao.memory.records.episodes import EpisodeWrite
from prao.memory.records.questions import Stores
from prao.memory.records.scope import NOBODY, MemoryScope
from prao.memory.records.writes import (
    AddEpisode,
    BeginRecall,
    MemoryWrite,
    NoteChild,
    Review,
    ScoreConfidence,
    ScoreProcedure,
    ShowProcedures,
)
from prao.memory.redis.backing import MemoryBacking
from prao.memory.redis.procedures import Procedures
from prao.memory.redis.write_commands import recall_began
from prao.memory.replay.kinds import applies, kind_of
from prao.memory.service.prompt_memory import recollect
from prao.models.embeddings import Embedder
from prao.run.calls import spelled
from prao.run.state import RunState
from prao.run.views import Ending
from prao.store.connection import Connection

_ECHOES = ("recall", "read_result")
"""Tools whose results are copies, which would outlive the forgetting of what they copy."""


class RunMemory:
    def __init__(self, connection: Connection, stores: Stores, embedder: Embedder, model: str | None) -> None:
        """`model` is the default one, without which an agent that names none cannot reflect."""
        self._connection, self._stores, self._embedder, self._model = connection, stores, embedder, model

    def for_call(self, run: RunState, definition: Definition, call_id: str | None, now: float) -> Memory:
        # A tool that is not `trusted` may write what it has just read, before its result taints the run.
        spec = next((definition.tools.get(call.tool) for call in run.batch if call.id == call_id), None)
        reads_outside = spec is not None and not spec.trusted and spec.kind != "meta"
        author = Author(run.id, call_id, run.signal.subject, run.tainted or reads_outside, now)
        backing = MemoryBacking(self._connection, self._stores, MemoryScope.of(run.tenant, definition))
        return Memory(backing, definition, author)

    def recollect(
        self, run: RunState, definition: Definition, now: float
    ) -> tuple[Recollection, list[MemoryWrite]]:
        policy = definition.agent.memory
        if not (policy and policy.budget):
            return Recollection(), []
        began = recall_began(self._connection, self._connection.keys(run.tenant), run.id, run.waits)
        try:
            found = recollect(self.for_call(run, definition, None, now), run, policy.budget, began or now)
        except NewerFormat as error:
            return Recollection(unavailable=str(error)), []
        writes: list[MemoryWrite] = [] if began else [BeginRecall(waits=run.waits, at=now)]
        shown = [line["id"] for line in found.trace.get("procedures", [])]
        return found, [*writes, ShowProcedures(ids=shown)] if shown else writes

    def learned_plan(
        self, run: RunState, definition: Definition
    ) -> tuple[Playbook | None, list[MemoryWrite]]:
        # A ruling or a person's word may change what should be done, and only a model can weigh them.
        if not _replays(definition) or run.decisions or run.guidance:
            return None, []
        kind = kind_of(run.signal, definition)
        for procedure in self._procedures(run).read(run.signal.subject or NOBODY):
            in_force = procedure.status == "active" and kind in procedure.triggers
            if in_force and procedure.plan and applies(procedure.plan, run.signal):
                return procedure.plan, [ShowProcedures(ids=[procedure.id])]
        return None, []

    def similarity(self, text: str, goals: Sequence[str]) -> float:
        vectors = self._embedder.embed([text, *goals])
        return min(1.0, max([0.0, *map(float, vectors[1:] @ vectors[0])]))

    def observed(
        self, run: RunState, definition: Definition, action: Action, now: float
    ) -> list[MemoryWrite]:
        if definition.agent.memory is None:
            return []
        call = action.call
        actual = call.error or (None if call.tool in _ECHOES else call.result.head or call.result.value)
        told = {
            "Did": spelled(call.tool, call.args, 300),
            "Because": action.reasoning,
            "Expected": action.expected,
            "Got": call.status if actual is None else f"{call.status}, {shortened(actual, 400)}",
        }
        outcome = "worked" if action.met else "did not work"
        untrusted = run.tainted or not call.trusted
        writes = [_episode(run, definition, call.id, told, outcome, {"tool": call.tool}, untrusted, now)]
        if (stated := action.confidence) is not None:
            writes.append(
                ScoreConfidence(agent=run.agent, strategy=call.tool, confidence=stated, happened=action.met)
            )
        return writes

    def ended(
        self,
        run: RunState,
        definition: Definition,
        status: Ending,
        pending: Sequence[MemoryWrite],
        now: float,
    ) -> list[MemoryWrite]:
        if definition.agent.memory is None or run.planner in (None, "undo"):
            return []
        writes: list[MemoryWrite] = []
        if run.parent_id:
            ancestors = {run.parent_id, run.root.id if run.root else run.parent_id}
            writes.append(NoteChild(of=sorted(ancestors), agent=run.agent))
        if status in ("ignored", "cancelled"):
            return writes
        if run.planner != "playbook":
            writes += [self._summary(run, definition, status, now), *self._trials(run, status, pending)]
        if status == "failed" or run.replans or run.corrected:
            if definition.agent.model.loop or self._model:
                writes.append(Review(kind="reflect"))
        elif run.planner == "model" and _replays(definition):
            writes.append(Review(kind="study"))
        return writes

    def _summary(self, run: RunState, definition: Definition, status: Ending, now: float) -> MemoryWrite:
        told = {
            "Asked": " ".join(message.text for message in (run.signal, *run.signal.messages)),
            "With": run.signal.data,
            "Answered": run.output and (run.output.head or run.output.value),
            "Failed": run.failure and run.failure.message,
        }
        return _episode(run, definition, "end", told, f"run {status}", {}, run.tainted, now)

    def _trials(self, run: RunState, status: Ending, pending: Sequence[MemoryWrite]) -> list[MemoryWrite]:
        procedures = self._procedures(run)
        just_shown = (write.ids for write in pending if isinstance(write, ShowProcedures))
        if not (shown := procedures.shown_to(run.id).union(*just_shown)):
            return []
        went_well = status == "succeeded" and not run.corrected
        # A learned plan that had to hand over to the model did not work, however the run ended.
        return [
            ScoreProcedure(
                agent=run.agent, id=one.id, worked=went_well and (not one.plan or run.planner == "learned")
            )
            for one in procedures.read(None)
            if one.id in shown
        ]

    def _procedures(self, run: RunState) -> Procedures:
        return Procedures(self._connection, self._connection.keys(run.tenant), run.agent)


def _replays(definition: Definition) -> bool:
    agent = definition.agent
    return agent.memory is not None and agent.memory.replay != "off" and not agent.conversation


def _episode(
    run: RunState,
    definition: Definition,
    name: str,
    told: dict[str, Any],
    outcome: str,
    fields: dict[str, Any],
    untrusted: bool,
    now: float,
) -> MemoryWrite:
    episode = EpisodeWrite(
        id=f"{run.id}/{name}",
        space=MemoryScope.of(run.tenant, definition).space,
        text="\n".join(f"{label}: {shortened(value, 600)}" for label, value in told.items() if value),
        at=moment(now),
        subject=run.signal.subject,
        outcome=outcome,
        fields=fields,
        run_id=run.id,
        untrusted=untrusted,
    )
    return AddEpisode(episode=episode, routine=True)
