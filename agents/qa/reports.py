"""What the checks found: for a terminal, for a comment, and as a page with its evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from prao.connectors.markdown import plain

from .outcomes import Outcome


@dataclass(frozen=True)
class Report:
    file: str
    change: str
    outcomes: Sequence[Outcome]
    learned: Sequence[str] = ()
    notes: Sequence[str] = ()
    suspected: Sequence[str] = ()
    """What a model has seen in a screenshot, which no code can confirm."""

    @classmethod
    def of(cls, findings: dict[str, Any], change: str) -> "Report":
        """The report whose `result` has these findings."""
        outcomes = [Outcome(result="failed", **bug) for bug in findings["bugs"]]
        outcomes += [Outcome(check=name, result="passed") for name in findings["passed"]]
        for check, _, problem in (line.partition(": ") for line in findings["not_run"]):
            outcomes.append(Outcome(check=check, result="untested", problem=problem))
        return cls(findings["report"], change, outcomes, findings["learned"], findings["notes"])

    def result(self, run_id: str) -> dict[str, Any]:
        bugs = self._with("failed")
        findings = {
            "verdict": self._verdict,
            "summary": self._summary,
            "bugs": [bug.model_dump(exclude={"result"}) for bug in bugs],
            **({"suspected": list(self.suspected)} if self.suspected else {}),
            "passed": [one.check for one in self._with("passed")],
            "not_run": self._not_run,
            "learned": list(self.learned),
            "notes": list(self.notes),
            "report": self.file,
        }
        lines = [self._summary, *(f"FAILED {bug.check}: {bug.problem}" for bug in bugs)]
        lines += [f"SUSPECTED {line}" for line in self.suspected]
        lines += [f"NOT RUN {line}" for line in self._not_run]
        lines += [*self.notes, f"Steps and evidence: prao show {run_id} --save FOLDER"]
        return {"findings": findings, "message": "\n\n".join(lines)}

    def markdown(self) -> str:
        blocks = [f"# Checks of {plain(self.change)}", plain(self._summary)]
        for bug in self._with("failed"):
            steps = (f"{number}. {plain(step)}" for number, step in enumerate(bug.steps, 1))
            blocks += [f"## Failed: {plain(bug.check)}", plain(bug.problem), "\n".join(steps)]
            blocks += [f"{'!' * name.endswith('.png')}[{name}]({name})" for name in bug.evidence]
        lists = {
            "Suspected by a model": self.suspected,
            "Not run": self._not_run,
            "Passed": [one.check for one in self._with("passed")],
            "Learned": self.learned,
            "Notes": self.notes,
        }
        for title, lines in lists.items():
            blocks += [f"## {title}", "\n".join(f"- {plain(line)}" for line in lines)] if lines else []
        return "\n\n".join(blocks) + "\n"

    def _with(self, *results: str) -> list[Outcome]:
        return [one for one in self.outcomes if one.result in results]

    @property
    def _not_run(self) -> list[str]:
        return [f"{one.check}: {one.problem}" for one in self._with("untested", "outdated")]

    @property
    def _verdict(self) -> str:
        if not self.outcomes:
            return "nothing to check"
        return "failed" if self._with("failed") else "incomplete" if self._not_run else "passed"

    @property
    def _summary(self) -> str:
        counts = {result: len(self._with(result)) for result in ("failed", "passed")}
        counts |= {"suspected": len(self.suspected), "not run": len(self._not_run)}
        told = ", ".join(f"{count} {word}" for word, count in counts.items() if count)
        return f"Checks of {self.change}: {told or 'none applies'}."
