"""A Pydantic AI agent's tool call as one of prao's, and its outcome as the agent expects it.

A call's record holds the tool's plain result wherever that says all, so that rules and people can read it.
"""

import json
from collections.abc import Awaitable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic_ai.durable_exec import ToolsetCallToolParams
from pydantic_ai.messages import ToolReturn
from pydantic_core import to_json, to_jsonable_python

from prao.agent.awaits import Answer, Request
from prao.agent.flow import Flow
from prao.agent.tool_context import ToolContext
from prao.base.errors import ToolError
from prao.base.values import as_json
from prao.runtime.pydantic_agents.durability import Work

OTHER_TOOL = "other_tool"
"""Stands for each tool that is found only as the agent runs, and that its definition does not name."""
_WHOLE = "pydantic_ai"
_RETRY = "Try again: "


def call_in_the_agent(prao_ctx: ToolContext, **args: Any) -> Any:
    if prao_ctx.playbook_body is None:
        raise ToolError("Only its Pydantic AI agent can call this tool.")
    return prao_ctx.playbook_body(args)


@dataclass(eq=False)
class _Call(Request[Any]):
    def _value(self, answer: Answer) -> Any:
        error, result = answer.error, answer.result
        if error is None and isinstance(result, dict) and set(result) == {_WHOLE}:
            return result[_WHOLE]
        if error is None:
            return _returned({"result": result, "note": answer.edit} if answer.edit else result)
        if answer.status == "failed" and error.startswith(_RETRY):
            return {"kind": "model_retry", "message": error.removeprefix(_RETRY)}
        if answer.status == "failed" and error.startswith(f"{_WHOLE} ") and error.endswith("}"):
            return json.loads(error.removeprefix(_WHOLE))
        return {
            "kind": "tool_failed",
            "message": f"Not made. {error}" if answer.status == "denied" else error,
        }


def request(run: Flow, work: Work) -> Awaitable[Any]:
    name, args = work.params.name, to_jsonable_python(work.params.tool_args, by_alias=True)
    single = _single_argument(work)
    args = args[single] if single else args
    if name in run.tools and name != OTHER_TOOL:
        return _Call(name, args, lambda _: _, run._unawaited, partial(_perform, work, args), by_model=True)

    def other(given: dict[str, Any]) -> Any:
        return _perform(work, args, given["args"])

    return _Call(OTHER_TOOL, {"tool": name, "args": args}, lambda _: _, run._unawaited, other, by_model=True)


def _single_argument(work: Work) -> str | None:
    """A tool whose one argument is a model is described to everyone by that model's fields."""
    toolset = getattr(getattr(work.params, "tool", None), "toolset", None)
    tool = getattr(toolset, "tools", {}).get(work.params.name) if hasattr(toolset, "add_tool") else None
    name: str | None = tool and tool.function_schema.single_arg_name
    return name


def _perform(work: Work, asked: dict[str, Any], approved: dict[str, Any]) -> Any:
    """Raises ToolError where the tool says that it has done nothing."""
    params, codec = work.params, work.operation.result_codec
    if approved != asked:
        params = replace(params, tool_args=_validated(params, approved))
    payload: Any = codec.dump(work.perform(params))
    kind = payload["kind"]
    if kind in ("model_retry", "tool_failed"):
        raise ToolError(f"{_RETRY if kind == 'model_retry' else ''}{payload['message']}")
    if "result" not in payload:  # it asks for approval, say
        raise ToolError(f"{_WHOLE} {as_json(payload)}")
    bare = codec.dump(codec.load({"kind": kind, "result": payload["result"]}))
    is_plain = payload == bare and not isinstance(getattr(codec.load(payload), "result", None), ToolReturn)
    return payload["result"] if is_plain else {_WHOLE: payload}


def _validated(params: Any, args: dict[str, Any]) -> Any:
    if not (isinstance(params, ToolsetCallToolParams) and params.tool):
        return args  # a dynamic toolset validates them itself
    try:
        return params.tool.args_validator.validate_json(to_json(args), context=params.ctx.validation_context)
    except ValueError as error:
        raise ToolError(f"The tool refused the arguments as a person had edited them: {error}") from None


def _returned(result: Any) -> dict[str, Any]:
    return {"kind": "tool_content_result", "result": result}
