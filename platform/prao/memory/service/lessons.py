"""What a model is asked after a run that went wrong, and which of its proposals are kept."""

import re
from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files

from pydantic import BaseModel, ValidationError

from prao.base.errors import InvalidInput, Unavailable
from prao.base.values import as_json, as_text, leaves, shortened
from prao.memory.api.memory import Memory
from prao.memory.records.facts import predicate_key
from prao.memory.records.procedures import Situation, stems
from prao.memory.service.prompt_memory import situation
from prao.run.chat import Prompt
from prao.run.state import RunState
from prao.run.views import Run, TraceEntry

_MOST = 5
_LAST_CALLS = 30
_SHORTEST_EVIDENCE = 8
_ALIKE = 0.7
_FACT_CONFIDENCE = 0.8


class ProposedProcedure(BaseModel):
    name: str
    triggers: list[str]
    steps: list[str]
    evidence: str


class ProposedFact(BaseModel):
    entity: str
    predicate: str
    value: str
    evidence: str


class Proposals(BaseModel):
    procedures: list[ProposedProcedure]
    facts: list[ProposedFact]


class Lessons:
    def __init__(self, run: Run, state: RunState, trace: Sequence[TraceEntry], memory: Memory) -> None:
        self._memory = memory
        self._known = [stems(" ".join(one.steps)) for one in memory.procedures(retired=True)]
        self._situation = [*situation(run.signal), *state.setbacks]
        calls = [
            {"call": call.id, "tool": call.tool, "args": shortened(call.args, 400), "status": call.status}
            | {"result": shortened(call.error or call.result, 600)}
            for call in run.calls[-_LAST_CALLS:]
        ]
        self._record = {
            "request": [
                shortened(message.text, 2_000) for message in (run.signal, *run.signal.messages[-5:])
            ],
            "data": shortened(run.signal.data, 2_000),
            "calls": calls,
            "what_went_wrong": [shortened(setback, 600) for setback in state.setbacks],
            "refused_outputs": _refused_outputs(trace)[-_MOST:],
            "why_approval_was_asked": _approvals(trace)[-10:],
            "what_people_said": _corrections(trace)[-10:],
            "ended": run.failure.message if run.failure else run.status,
        }
        self._words = _plain(" ".join(leaves(self._record)))

    @property
    def prompt(self) -> Prompt:
        known = [{"name": one.name, "steps": one.steps} for one in self._memory.procedures(self._situation)]
        return Prompt(
            system=(files("prao.memory") / "reflection.md").read_text(),
            user=as_json({"record": self._record, "already_known": known[:10]}),
            answer_schema=Proposals.model_json_schema(),
        )

    def keep(self, reply: str) -> None:
        """Write to memory what is new, and borne out by the record."""
        try:
            proposals = Proposals.model_validate_json(reply[reply.find("{") : reply.rfind("}") + 1])
        except ValidationError:
            return
        for procedure in proposals.procedures[:_MOST]:
            with suppress(InvalidInput):
                self._keep_procedure(procedure)
        for fact in proposals.facts[:_MOST]:
            with suppress(InvalidInput):
                self._keep_fact(fact)

    def _keep_procedure(self, proposed: ProposedProcedure) -> None:
        words = stems(" ".join(proposed.steps))
        # A trigger that would not have fired for this very run is a guess.
        triggers = list(filter(Situation(self._situation).meets, proposed.triggers))
        if triggers and self._shows(proposed.evidence) and not any(_alike(words, one) for one in self._known):
            self._memory.learn_procedure(
                proposed.name, triggers=triggers, steps=proposed.steps, origin="reflection"
            )
            self._known.append(words)

    def _keep_fact(self, proposed: ProposedFact) -> None:
        named = [_plain(proposed.entity), _plain(proposed.value)]
        if not (
            self._shows(proposed.evidence) and all(name.strip() and name in self._words for name in named)
        ):
            return
        held = set()
        with suppress(Unavailable):  # Asserted twice, a fact is still one fact.
            facts = self._memory.facts(proposed.entity)
            held = {(predicate_key(fact.predicate), _plain(as_text(fact.value))) for fact in facts}
        if (predicate_key(proposed.predicate), named[1]) not in held:
            self._memory.assert_fact(
                proposed.entity,
                proposed.predicate,
                proposed.value,
                confidence=_FACT_CONFIDENCE,
                source="reflection",
            )

    def _shows(self, evidence: str) -> bool:
        return len(_plain(evidence).strip()) >= _SHORTEST_EVIDENCE and _plain(evidence) in self._words


def _refused_outputs(trace: Sequence[TraceEntry]) -> list[dict[str, str]]:
    divergences = (entry.data for entry in trace if entry.type == "diverged")
    return [
        {"output": shortened(one["output"], 2_000), "why": shortened(one["why"], 600)}
        for one in divergences
        if one.get("output") is not None
    ]


def _approvals(trace: Sequence[TraceEntry]) -> list[dict[str, str]]:
    verdicts = (entry.data for entry in trace if entry.type == "guard")
    return [
        {key: shortened(one[key], 600) for key in ("call", "tool", "why") if key in one}
        for one in verdicts
        if one.get("verdict") == "ask"
    ]


def _corrections(trace: Sequence[TraceEntry]) -> list[str]:
    answers = (entry.data for entry in trace if entry.type in ("resolved", "retried"))
    return [shortened({k: v for k, v in one.items() if v and k != "by"}, 1_000) for one in answers]


def _plain(text: str) -> str:
    """Whole words between spaces, so that a quotation is found however it was escaped or punctuated."""
    return " ".join(["", *re.findall(r"[^\W_]+", text.casefold().replace("\\n", " ")), ""])


def _alike(one: set[str], other: set[str]) -> bool:
    return len(one & other) >= _ALIKE * len(one | other)
