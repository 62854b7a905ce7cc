"""What a person's answer could lead to, so that an escalation offers only what can work."""

import re
from typing import Any, NoReturn

from prao.agent.awaits import adapter_for, return_type
from prao.agent.expressions import Expression, expressions_in, parse_condition
from prao.agent.plans import EXPRESSION_KEYS, Playbook, walk
from prao.base.schemas import Schema
from prao.engine.calls.invocation import tool_for
from prao.engine.step_context import StepContext
from prao.run.calls import Pending

_CHECKS_FIRST = re.compile(r"\bhas\(|\bnull\b|\?|\|\||&&")


def model_takes_over(context: StepContext) -> bool:
    """Whether a model plans the run, or would once something goes wrong."""
    if not context.model or context.run.planner == "undo":
        return False
    playbook = _playbook(context)
    return playbook is None or playbook.on_divergence == "model"


def reads_notes(context: StepContext) -> bool:
    playbook = _playbook(context)
    # A playbook in Python has no steps to look through, and may call a model anywhere.
    judges = playbook and (
        not playbook.steps or any(step.tool in ("judge", "solve") for _, step in walk(playbook.steps))
    )
    return model_takes_over(context) or bool(context.model and judges)


def rejection_ends_run(context: StepContext, pending: Pending) -> bool:
    playbook = _playbook(context)
    if not (playbook and playbook.steps) or pending.tolerant or pending.deniable:
        return False
    return playbook.on_divergence == "fail" or (playbook.on_divergence == "model" and not context.model)


def result_schema(context: StepContext, pending: Pending) -> Schema | None:
    """The fields of a call's result that its playbook goes on to read, for a person who must supply them."""
    if context.run.in_function:
        kind = return_type(tool_for(context, pending.tool).function)
        return None if kind in (Any, NoReturn, type(None)) else adapter_for(kind).json_schema()
    playbook = _playbook(context)
    if playbook is None or pending.item is not None or model_takes_over(context):
        return None
    readers: list[tuple[Expression, bool]] = [(each, True) for each in expressions_in(playbook.output)]
    for location, step in walk(playbook.steps):
        always = step.when is True and len(location) == 2
        readers += [
            (each, always or key == "when") for key in EXPRESSION_KEYS for each in step.expressions(key)
        ]
    reads = (
        [(rf"steps\.{re.escape(pending.step)}\.result", *each) for each in readers] if pending.step else []
    )
    if isinstance(pending.expect, str):
        reads.append(("result", parse_condition(pending.expect), True))
    needed: dict[str, bool] = {}
    for path, expression, always in reads:
        for name in re.findall(rf"(?<![\w.]){path}\.(\w+)\b(?!\()", expression.source):
            needed[name] = needed.get(name) or (always and not _CHECKS_FIRST.search(expression.source))
    if not needed:
        return None
    required = [name for name, certain in needed.items() if certain]
    return {"type": "object", "properties": {name: {} for name in needed}, "required": required}


def _playbook(context: StepContext) -> Playbook | None:
    return context.agent.playbook if context.run.planner == "playbook" else None
