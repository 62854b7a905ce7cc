"""The model planner: what a model's reply comes to."""

from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from prao.domain.chat import Reply, ToolRequest
from prao.domain.directives import Finish
from prao.domain.errors import InvalidInput
from prao.domain.expressions import ExpressionError
from prao.domain.plans import EXPRESSION_KEYS, Plan, Step, walk
from prao.domain.schemas import Schema, mismatch
from prao.domain.values import MIB, checked, faults, shortened
from prao.planners.wording import json_in


@dataclass(frozen=True)
class Proposal:
    steps: list[Step]
    literal: bool
    """Native tool calls: `${…}` in their arguments is only text."""


@dataclass(frozen=True)
class Unusable:
    why: str


def read_reply(reply: Reply, output_schema: Schema | None) -> Proposal | Finish | Unusable:
    if reply.cut_off:
        return Unusable("The reply was cut off at the model's token limit. Say less, or do less at once.")
    if broken := next((request for request in reply.requests if request.malformed is not None), None):
        return Unusable(
            f"The arguments for {broken.tool} were not a JSON object: {shortened(broken.malformed, 200)}"
        )
    try:
        checked([request.args for request in reply.requests], "The reply", MIB)
        return _read(reply, output_schema)
    except ValidationError as error:
        return Unusable(f"The plan was refused. {faults(error)}")
    except (ExpressionError, InvalidInput) as error:
        return Unusable(f"The plan was refused: {error}")


def _read(reply: Reply, output_schema: Schema | None) -> Proposal | Finish | Unusable:
    match reply.requests:
        case [] if reply.text.strip():
            return Finish(_output_in(reply.text.strip(), output_schema))
        case []:
            return Unusable("The reply was empty. Call a tool, or give the final answer.")
        case [ToolRequest(tool="finish", args=args)]:
            return Finish(args["output"] if set(args) == {"output"} else args or reply.text or None)
        case [ToolRequest(tool="submit_plan", args=args)]:
            return _written_plan(Plan.model_validate(args))
    if any(request.tool == "submit_plan" for request in reply.requests):
        return Unusable(
            "submit_plan came together with other calls. Call it alone, with all the steps in it."
        )
    plan = Plan(
        steps=[Step(tool=request.tool or "(no name)", args=request.args) for request in reply.requests]
    )
    return Proposal(plan.steps, literal=True)


def _written_plan(plan: Plan) -> Proposal | Unusable:
    if not plan.steps:
        return Unusable("The plan had no steps.")
    for _, step in walk(plan.steps):
        for key in EXPRESSION_KEYS:
            for expression in step.expressions(key):
                expression.check_written_by_model()
    return Proposal(plan.steps, literal=False)


def _output_in(text: str, schema: Schema | None) -> Any:
    if not schema or not mismatch(text, schema, "output"):
        return text
    try:
        return json_in(text)
    except ValueError:
        return text
