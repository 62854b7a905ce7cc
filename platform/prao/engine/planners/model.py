"""The model planner: what a model's reply comes to."""

import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from prao.agent.expressions import ExpressionError
from prao.agent.plans import EXPRESSION_KEYS, Plan, Step, walk
from prao.base.errors import InvalidInput
from prao.base.schemas import Schema, schema_mismatch
from prao.base.values import MIB, checked, parse_json, shortened, validation_message
from prao.engine.prompting.wording import json_in
from prao.run.chat import Reply, ToolRequest
from prao.run.directives import Finish

_PLAN = {"properties": {"steps": {"type": "array"}}}
_THINKING = re.compile(
    r"^\s*<(think|thinking|thought|reasoning)>|</(think|thinking)>|<\|channel\|>|\[/?THINK\]"
)
_CALL_MARKUP = re.compile(
    r"<(\w+:)?(tool_call|tool_use|function_calls?|invoke name)\b|<function=|\[TOOL_CALLS\]"
    r"|<\|(python_tag|tool_call)|<.tool.calls?.begin|\bto=functions\."
)


@dataclass(frozen=True)
class Proposal:
    steps: list[Step]
    literal: bool
    """Native tool calls: `${…}` in their arguments is only text."""


@dataclass(frozen=True)
class Unusable:
    why: str


def read_reply(
    reply: Reply, output_schema: Schema | None, tools: Collection[str]
) -> Proposal | Finish | Unusable:
    """`tools` are the names of those that the model was offered."""
    if not reply.requests and _is_call_as_text(reply.text, tools):
        return Unusable(
            "The reply was a tool call written as text, so nothing was called. Call the tool itself."
        )
    if not reply.requests and _THINKING.search(_without_code(reply.text)):
        return Unusable("The reply had your thinking in it. Give the answer alone.")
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
        return Unusable(f"The plan was refused. {validation_message(error)}")
    except (ExpressionError, InvalidInput) as error:
        return Unusable(f"The plan was refused: {error}")


def _read(reply: Reply, output_schema: Schema | None) -> Proposal | Finish | Unusable:
    match reply.requests:
        case [] if reply.text.strip():
            return Finish(_output_in(reply.text.strip(), output_schema))
        case []:
            return Unusable("The reply was empty. Call a tool, or give the final answer.")
        case [ToolRequest(tool="finish", args=args)]:
            output = args["output"] if set(args) == {"output"} else args or reply.text or None
            return Finish(_output_in(output, output_schema) if isinstance(output, str) else output)
        case [ToolRequest(tool="submit_plan", args=args)]:
            return _written_plan(Plan.model_validate(unquoted(args, _PLAN)))
    if any(request.tool == "submit_plan" for request in reply.requests):
        return Unusable(
            "submit_plan came together with other calls. Call it alone, with all the steps in it."
        )
    plan = Plan(
        steps=[Step(tool=request.tool or "(no name)", args=request.args) for request in reply.requests]
    )
    return Proposal(plan.steps, literal=True)


def _without_code(text: str) -> str:
    """An answer may well quote such markup."""
    return re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)


def _is_call_as_text(text: str, tools: Collection[str]) -> bool:
    if _CALL_MARKUP.search(_without_code(text)):
        return True
    names = "|".join(map(re.escape, tools))
    as_code = rf"^\W*(functions\.|default_api\.|print\(default_api\.)?({names})\s*(\(.*\)|\{{.*\}})\W*\Z"
    if re.search(as_code, text, re.MULTILINE) or re.match(as_code, text, re.DOTALL):
        return True
    # As JSON, at the end of the reply. An output can have a `name` too, but hardly beside `arguments`.
    named = re.search(rf'"(name|tool|tool_name|function|action)"\s*:\s*"({names})"', text)
    given = re.search(r'"(arguments|args|parameters|input|action_input)"\s*:', text)
    return bool(named and given and text.rstrip("` \n").endswith(("}", "]")))


def unquoted(args: dict[str, Any], parameters: Schema) -> dict[str, Any]:
    """Models often write a list or an object as JSON inside a string. Where no string is wanted, read it."""
    read = {}
    for name, value in args.items():
        schema = parameters.get("properties", {}).get(name)
        if isinstance(value, str) and isinstance(schema, dict) and value.lstrip().startswith(("[", "{")):
            with suppress(ValueError, InvalidInput):
                if schema_mismatch("", _types_of(schema), name):
                    read[name] = checked(parse_json(value), name, MIB)
    return args | read


def _types_of(schema: Schema) -> Schema:
    """A schema that checks the type alone. A `$ref` is taken to be to an object."""
    options = schema.get("anyOf") or schema.get("oneOf")
    if options:
        return {"anyOf": [_types_of(option) for option in options if isinstance(option, dict)] or [{}]}
    return {"type": schema.get("type", "object")} if "type" in schema or "$ref" in schema else {}


def _written_plan(plan: Plan) -> Proposal | Unusable:
    if not plan.steps:
        return Unusable("The plan had no steps.")
    for _, step in walk(plan.steps):
        for key in EXPRESSION_KEYS:
            for expression in step.expressions(key):
                expression.check_written_by_model()
    return Proposal(plan.steps, literal=False)


def _output_in(text: str, schema: Schema | None) -> Any:
    if not schema or not schema_mismatch(text, schema, "output"):
        return text
    try:
        return json_in(text)
    except ValueError:
        return text
