"""Undo: a run of its own, whose steps reverse another run's writes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from prao.agent.arguments import Arguments
from prao.agent.definitions import Definition
from prao.agent.plans import Step
from prao.agent.tools import Tool, ToolSpec
from prao.run.calls import Call
from prao.run.jobs import Job, job_for
from prao.run.signals import Signal
from prao.run.state import RunState
from prao.run.views import Failure, Run

PREFIX = "undo:"


class Reversal(Tool[..., Any]):
    """A tool's `undo`, as a write in its own right, so that the ledger covers it."""

    def __init__(self, original: Tool[..., Any]) -> None:
        assert original.undoer
        kept = original.options.model_copy(
            update={"repeatable": True, "targets": [], "vouches": [], "cost": {}}
        )
        super().__init__(original.undoer, kept, PREFIX + original.name)
        self.original = original

    @cached_property
    def spec(self) -> ToolSpec:
        parameters = {"type": "object", "properties": {"args": {"type": "object"}, "result": {}}}
        return self.original.spec.model_copy(
            update={"name": self.name, "parameters": parameters, "targets": []}
        )

    def bind(self, args: Mapping[str, Any]) -> Arguments:
        return Arguments(self.original.bind(args["args"]).values | {"result": args["result"]}, dict(args))


def _obstacle(call: Call, definition: Definition, reversal: str | None) -> str | None:
    spec = definition.tools[call.tool]
    if call.status == "uncertain":
        return "it is not known whether it happened"
    if reversal == "uncertain":
        return "it is not known whether an earlier undo reversed it"
    if spec.undoable:
        return None
    return "it is irreversible" if spec.effect == "irreversible" else "the tool has no undo"


def undo_job(run: Run, definition: Definition, key: str, reversals: Sequence[Call]) -> Job:
    """`reversals` are the calls of earlier attempts."""
    writes = {name for name, spec in definition.tools.items() if spec.effect != "read"}
    earlier = {reversal.step: reversal.status for reversal in reversals}
    steps: list[Step] = []
    undone: list[dict[str, Any]] = []
    left: list[dict[str, Any]] = []
    for call in reversed(run.calls):
        if call.tool not in writes or call.status not in ("done", "uncertain"):
            continue
        if earlier.get(call.id) == "done":
            undone.append({"call": call.id, "tool": call.tool})
        elif why := _obstacle(call, definition, earlier.get(call.id)):
            left.append({"call": call.id, "tool": call.tool, "why": why})
        else:
            args = {"args": call.args, "result": call.result}
            steps.append(Step(id=call.id, tool=PREFIX + call.tool, args=args, on_error="continue"))
    left += [
        {"call": None, "tool": "delegate", "why": f"undo run {child} by itself"} for child in run.children
    ]
    data = {"run_id": run.id, "undone": undone, "not_undone": left}
    signal = Signal(type="undo", data=data, subject=run.signal.subject)
    job = job_for(definition, signal, run.tenant, key=key, planner="undo", plan=steps, literal=True)
    return replace(job, undoes=run.id)


def report(run: RunState) -> dict[str, Any]:
    undone, left = list(run.signal.data["undone"]), list(run.signal.data["not_undone"])
    for step in run.plan:
        outcome = run.outcomes[step.name]
        entry = {"call": step.id, "tool": str(step.tool).removeprefix(PREFIX)}
        if outcome.status == "done":
            undone.append(entry)
        else:
            left.append(entry | {"why": outcome.error or "its service is not connected"})
    return {"run_id": run.signal.data["run_id"], "undone": undone, "not_undone": left}


def failure(run: RunState) -> Failure | None:
    """An undo has failed if a reversal that it tried has, or if all of the run's writes still stand."""
    outcome = report(run)
    undone, left = len(outcome["undone"]), outcome["not_undone"]
    if not left or (undone and len(left) == len(run.signal.data["not_undone"])):
        return None
    lead = (
        f"Only {undone} of {undone + len(left)} changes could be undone" if undone else "Nothing was undone"
    )
    reasons = dict.fromkeys(f"{each['tool']}: {each['why'].rstrip('.')}." for each in left)
    return Failure(reason="not_undone", message=f"{lead}. {' '.join(list(reasons)[:5])}")


def stops_retry(undoing: Run) -> bool:
    """Whether this undo has reversed a write, or still may."""
    return undoing.ended_at is None or any(call.status in ("done", "uncertain") for call in undoing.calls)
