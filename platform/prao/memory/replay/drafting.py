"""Drafts one plan from several runs that called the same tools in the same order."""

import re
from collections.abc import Sequence
from typing import Any

from prao.agent.definitions import Definition
from prao.agent.expressions import ExpressionError, condition_holds
from prao.agent.plans import MAX_STEPS, Playbook, Step
from prao.base.values import map_strings
from prao.memory.replay.deriving import Sources, Underivable, derive, invariants, particulars, sources
from prao.memory.replay.kinds import applies
from prao.run.calls import Call
from prao.run.views import Run

_FOR_THE_MODEL_ALONE = ("note", "read_result", "finish", "submit_plan")
_NOT_REPLAYED = ("escalate", "ask_human", "judge", "learn_procedure")
_MOST_CONDITIONS = 60


def calls_of(run: Run) -> list[Call]:
    return [call for call in run.calls if call.tool not in _FOR_THE_MODEL_ALONE]


def draft(runs: Sequence[Run], rivals: Sequence[Run], definition: Definition) -> Playbook | None:
    """`rivals` are runs of the same kind that went another way. None if no plan is both sound and cheaper."""
    first = calls_of(runs[0])
    if not 0 < len(first) < MAX_STEPS // 2 or any(call.tool in _NOT_REPLAYED for call in first):
        return None
    if not all(call.ok for run in runs for call in calls_of(run)):
        return None
    try:
        plan = _Draft(runs, definition).plan()
    except Underivable:
        return None
    judgements = sum(step.tool == "judge" for step in plan.steps)
    if judgements >= min(run.usage.model_calls for run in runs):
        return None
    sound = all(_follows(plan, run) for run in runs) and not any(_overrides(plan, run) for run in rivals)
    return plan if sound else None


class _Draft:
    def __init__(self, runs: Sequence[Run], definition: Definition) -> None:
        self._runs, self._definition = runs, definition
        self._steps: list[Step] = []
        self._scopes: list[dict[str, Any]] = [
            {"signal": run.signal.for_expressions(), "steps": {}} for run in runs
        ]
        self._offered: list[Sources] = [
            sources("signal.data", run.signal.data)
            | {"signal.subject": run.signal.subject, "signal.text": run.signal.text}
            | particulars(run.signal.text)
            for run in runs
        ]

    def plan(self) -> Playbook:
        when = _all_of(self._offered)
        for number, calls in enumerate(zip(*map(calls_of, self._runs), strict=True), 1):
            self._add(number, calls)
        wanted = {"properties": {"output": self._definition.agent.output_schema or {"type": "string"}}}
        outputs = [{"output": run.output} for run in self._runs]
        output = self._values("final", "Give the final answer to this request.", outputs, wanted)["output"]
        return Playbook(steps=self._steps, when=when, output=output)

    def _add(self, number: int, calls: Sequence[Call]) -> None:
        tool = calls[0].tool
        name = f"s{number}_{re.sub(r'[^A-Za-z0-9]', '_', tool)}"[:50]
        spec = self._definition.tools.get(tool)
        question = (
            f"Give these arguments for the next call, which is to {tool}. {spec.description if spec else ''}"
        )
        args = self._values(name, question, [call.args for call in calls], spec.parameters if spec else {})
        expect = _all_of([sources("result", call.result) for call in calls])
        self._steps.append(Step(id=name, tool=tool, args=args, expect=None if expect is True else expect))
        for call, scope, offered in zip(calls, self._scopes, self._offered, strict=True):
            scope["steps"][name] = {"result": call.result}
            offered |= sources(f"steps.{name}.result", call.result)

    def _values(
        self, name: str, question: str, samples: list[dict[str, Any]], schema: dict[str, Any]
    ) -> dict[str, Any]:
        """A template for each key. Those that cannot be derived come from one `judge` step."""
        values, judged = {}, {}
        for key in dict.fromkeys(key for sample in samples for key in sample):
            try:
                if not all(key in sample for sample in samples):
                    raise Underivable
                values[key] = derive([sample[key] for sample in samples], self._offered, self._scopes)
            except Underivable:
                judged[key] = schema.get("properties", {}).get(key, {})
                values[key] = f"${{steps.{name}_judged.result[{key!r}]}}"
        if judged:
            answer = {"type": "object", "properties": judged, "required": list(judged)}
            answer |= {"$defs": schema["$defs"]} if "$defs" in schema else {}
            known = {name: f"${{signal.{name}}}" for name in ("text", "data", "subject")}
            known |= {step.name: f"${{steps.{step.name}.result}}" for step in self._steps}
            asked = map_strings({"question": question.strip(), "schema": answer}, _as_written)
            self._steps.append(Step(id=f"{name}_judged", tool="judge", args=asked | {"input": known}))
        return values


def _as_written(text: str) -> str:
    return text.replace("${", "${'$'}{")


def _all_of(offered: Sequence[Sources]) -> str | bool:
    conditions = list(invariants(offered))
    if len(conditions) > _MOST_CONDITIONS:
        raise Underivable
    return " && ".join(conditions) or True


def _tool_steps(plan: Playbook) -> list[Step]:
    return [step for step in plan.steps if step.tool != "judge"]


def _meets(step: Step, call: Call) -> bool:
    try:
        return call.ok and condition_holds(
            True if step.expect is None else step.expect, {"result": call.result}
        )
    except ExpressionError:
        return False


def _follows(plan: Playbook, run: Run) -> bool:
    return applies(plan, run.signal) and all(map(_meets, _tool_steps(plan), calls_of(run)))


def _overrides(plan: Playbook, rival: Run) -> bool:
    """Whether the plan would have gone on where the model, seeing the same, did something else."""
    if not applies(plan, rival.signal):
        return False
    for step, call in zip(_tool_steps(plan), calls_of(rival), strict=False):
        if step.tool != call.tool:
            return True
        if not _meets(step, call):
            return False
    return True
