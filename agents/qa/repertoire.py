"""The procedures that are written down or remembered, which of them a change calls for, and new ones."""

import glob
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from pydantic import TypeAdapter, ValidationError

from prao import ToolError
from prao.kit import Memory, Procedure, Situation, shortened, suggest

from .steps import Run, Step, Written, spelled_out

_MOST_TRIGGERS = 10


@dataclass(frozen=True)
class Check:
    name: str
    steps: Sequence[Step]
    triggers: Sequence[str] = ()
    procedure_id: str | None = None
    """Set if it comes from memory."""


def first_match(triggers: Sequence[str], paths: Sequence[str]) -> str | None:
    """The first path that meets a trigger. A `*` crosses folders, so `**/` adds nothing to it."""
    patterns = [trigger.replace("**/*", "*").replace("**/", "*") for trigger in triggers]
    return next((path for path in paths if any(map(Situation([path]).meets, patterns))), None)


def triggers_for(paths: Sequence[str]) -> list[str]:
    """The folders of these paths. Where there are too many, the deepest give way to their parents."""
    places = {PurePosixPath(path).parent.parts for path in paths} - {()}
    while len(places) > _MOST_TRIGGERS and (depth := max(map(len, places))) > 1:
        places = {place[: depth - 1] for place in places}
    outermost = (p for p in places if not any(p[:end] in places for end in range(1, len(p))))
    folders = (f"{glob.escape('/'.join(place))}/*" for place in outermost)
    at_the_top = (f"{glob.escape(path)}*" for path in paths if "/" not in path)
    triggers = sorted({*folders, *at_the_top})
    return triggers if len(triggers) <= 2 * _MOST_TRIGGERS else ["*"]


class Repertoire:
    """What is remembered of the app has no subject, so that each pull request gains from the others."""

    def __init__(self, written: Mapping[str, Written], memory: Memory, subject: str | None = None) -> None:
        self.written, self._memory, self._subject = written, memory, subject
        for name in written:
            spelled_out([Run(run=name)], written)
        stored = memory.procedures(subject=subject, retired=True)
        self._stored = [one for one in stored if one.subject == subject and not one.plan]
        self._lessons = {tuple(one.steps) for one in self._stored}

    def checks(self) -> Iterator[Check]:
        yield from (Check(name, [Run(run=name)], one.triggers) for name, one in self.written.items())
        for one in self._in_force():
            if steps := _steps_of(one):
                yield Check(one.name, steps, one.triggers, one.id)

    def named(self, name: str) -> Check:
        known = {check.procedure_id or check.name: check for check in self.checks()}
        if name not in known:
            raise ToolError(f'There is no procedure "{name}". {suggest(name, known)}')
        return known[name]

    def uncovered(self, paths: Sequence[str]) -> list[str]:
        """Those for which nobody has written a procedure."""
        triggers = [trigger for one in self.written.values() for trigger in one.triggers]
        return [path for path in paths if not first_match(triggers, [path])]

    def in_words(self, paths: Sequence[str]) -> list[str]:
        """Those that the paths trigger and that only a person or a model can follow."""
        triggered = (one for one in self._in_force() if first_match(one.triggers, paths))
        return [f"{one.name}: {'; '.join(one.steps)}" for one in triggered if not _steps_of(one)]

    def score(self, check: Check, *, worked: bool) -> None:
        if check.procedure_id:
            self._memory.score_procedure(check.procedure_id, worked=worked)

    def learn(self, check: Check, problem: str, paths: Sequence[str]) -> str | None:
        """Says what was learned. A bug that is met again is not put down to the change that met it."""
        lines = tuple(step.model_dump_json(exclude_defaults=True) for step in check.steps)
        if not paths or lines in self._lessons:
            return None
        self._lessons.add(lines)
        name = f"{check.name} (once: {shortened(problem.rstrip('.'), 80)})"
        # The suspects are the paths that called for the check or, with exploring, for none.
        suspects = [path for path in paths if first_match(check.triggers, [path])]
        triggers = triggers_for(suspects or self.uncovered(paths) or paths)
        self._memory.learn_procedure(name, triggers=triggers, steps=lines, subject=self._subject)
        return f"{check.name}, for changes to {', '.join(triggers)}"

    def _in_force(self) -> Iterator[Procedure]:
        return (one for one in self._stored if one.status in ("active", "flagged"))


@cache
def _step_reader() -> TypeAdapter[Step]:
    return TypeAdapter(Step)


def _steps_of(procedure: Procedure) -> list[Step]:
    try:
        return [_step_reader().validate_json(line) for line in procedure.steps]
    except ValidationError:
        return []
