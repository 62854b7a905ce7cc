"""Memory as a run's prompts show it. No store is read, and nothing is remembered."""

from collections import Counter
from collections.abc import Sequence

from prao.agent.definitions import Definition
from prao.agent.plans import Playbook
from prao.base.errors import Unavailable
from prao.memory.api.engine_port import Action, Recollection, Remembering
from prao.memory.api.memory import Memory, MemoryWrite
from prao.memory.service.prompt_memory import HEADINGS
from prao.run.state import RunState
from prao.run.views import Ending
from prao.testing.backtesting.histories import History, Stop

MEMORY_HEADINGS = tuple(HEADINGS.values())


def sections_in(text: str) -> dict[str, list[str]]:
    """A message's lines by heading. Data is quoted on one line, so it cannot pass for a heading."""
    found: dict[str, list[str]] = {}
    heading = ""
    for line in filter(None, text.split("\n")):
        if line.startswith("## "):
            heading = line[3:]
        else:
            found.setdefault(heading, []).append(line)
    return found


class RecordedMemory:
    def __init__(self, empty: Remembering, stop: Stop) -> None:
        """`empty` is a private one, for the `ctx.memory` that every call is given."""
        self._empty, self._stop = empty, stop

    def load(self, past: History, old: Definition | None) -> None:
        """`old` is the definition that the real run had, if that is still kept."""
        self._past, self._old = past, old
        self._family = {str(each.run.id): each for each in past.family()}
        self._asked: Counter[str] = Counter()

    def for_call(self, run: RunState, definition: Definition, call_id: str, now: float) -> Memory:
        return self._empty.for_call(run, definition, call_id, now)

    def recollect(
        self, run: RunState, definition: Definition, now: float
    ) -> tuple[Recollection, list[MemoryWrite]]:
        past, policy = self._family.get(run.id), definition.agent.memory
        calls = [call for call in past.model_calls if not call[1].answer_schema] if past else []
        if not (past and calls and policy and policy.budget):
            return Recollection(), []
        entry, prompt, _ = calls[min(self._asked[run.id], len(calls) - 1)]
        self._asked[run.id] += 1
        shown: dict[str, list[str]] = {heading: [] for heading in MEMORY_HEADINGS}
        for text in [each.text for each in prompt.messages if each.role == "user"] or [prompt.user]:
            for heading, lines in sections_in(text).items():
                shown.get(heading, []).extend(lines)
        recalls = [each for each in past.entries("recalled") if each.seq < entry.seq]
        return Recollection(shown, untrusted=any(each.data.get("untrusted") for each in recalls)), []

    def learned_plan(
        self, run: RunState, definition: Definition
    ) -> tuple[Playbook | None, list[MemoryWrite]]:
        past = self._family.get(run.id)
        if past and any(entry.data.get("planner") == "learned" for entry in past.entries("planned")):
            self._stop("The real run followed a learned plan, which is kept only in memory.")
        return None, []

    def similarity(self, text: str, goals: Sequence[str]) -> float:
        scored = self._past.entries("scored")
        if not self._asked["scored"] and self._old and self._old.agent.perceive.goals != list(goals):
            self._stop("Its `goals` have changed, and the record has only its score against the old ones.")
        self._asked["scored"] += 1
        if not scored or "similarity" not in scored[0].data:
            raise Unavailable("The real run has no such score.")
        return float(scored[0].data["similarity"])

    def observed(
        self, run: RunState, definition: Definition, action: Action, now: float
    ) -> list[MemoryWrite]:
        return []

    def ended(
        self,
        run: RunState,
        definition: Definition,
        status: Ending,
        pending: Sequence[MemoryWrite],
        now: float,
    ) -> list[MemoryWrite]:
        return []
