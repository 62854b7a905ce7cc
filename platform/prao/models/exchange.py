"""One request and its reply, between prao's terms and pydantic-ai's."""

import asyncio
import json
import logging
from typing import Any

from pydantic_ai.direct import model_request
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition
from pydantic_core import from_json

from prao.domain.chat import Prompt, Reply, ToolRequest
from prao.models.endpoints import Endpoint
from prao.models.failures import describe, failure_of
from prao.models.prices import Prices, cost
from prao.models.tokens import estimate_input_tokens, estimate_tokens

log = logging.getLogger(__name__)


async def exchange(endpoint: Endpoint, prompt: Prompt, timeout: float, prices: Prices) -> Reply:
    messages, parameters = _request(endpoint, prompt)
    settings = endpoint.settings.copy()
    settings["timeout"], settings["max_retries"] = timeout, 0
    try:
        # An SDK's timeout is per read, so a reply that trickles in would outlast it.
        async with asyncio.timeout(timeout):
            response = await model_request(
                endpoint.model, messages, model_settings=settings, model_request_parameters=parameters
            )
    except Exception as error:  # The SDKs raise all sorts at a body of the wrong shape.
        if failure := failure_of(endpoint, error):
            raise failure from None  # The cause may quote the key.
        log.warning("The reply of %s is unreadable: %s", endpoint.name, describe(endpoint, error))
        response = ModelResponse(parts=[])
    return _reply(endpoint, response, estimate_input_tokens(messages, parameters), prices)


def _request(endpoint: Endpoint, prompt: Prompt) -> tuple[list[ModelMessage], ModelRequestParameters]:
    user, schema = _well_formed(prompt.user), _well_formed(prompt.answer_schema)
    # Strict mode would rewrite the schemas and shut out free-form arguments. Calls are validated later.
    tools = [
        ToolDefinition(
            name=tool.name,
            description=_well_formed(tool.description),
            parameters_json_schema=_well_formed(tool.parameters),
            strict=False,
        )
        for tool in prompt.tools
    ]
    parameters = ModelRequestParameters(function_tools=tools)
    if schema is not None:
        # Under an enforced schema, many models can no longer call tools.
        enforced = not tools and endpoint.can_enforce(schema)
        if enforced:
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(schema, name="answer")
        # A self-hosted server enforces a schema without showing it to the model, or ignores it.
        if not enforced or endpoint.self_hosted:
            user += f"\n\nAnswer with only a JSON object that follows this schema:\n{json.dumps(schema)}"
    system = [SystemPromptPart(_well_formed(prompt.system))] if prompt.system else []
    return [ModelRequest(parts=[*system, UserPromptPart(user)])], parameters


def _reply(endpoint: Endpoint, response: ModelResponse, estimated_input: int, prices: Prices) -> Reply:
    text = _well_formed("".join(part.content for part in response.parts if isinstance(part, TextPart)))
    requests = [_tool_request(part) for part in response.parts if isinstance(part, ToolCallPart)]
    # Token limits must bind even on a server that reports no usage.
    usage = response.usage
    estimated_output = estimate_tokens(text, *((one.tool, one.malformed or one.args) for one in requests))
    input_tokens = max(usage.input_tokens, 0) or estimated_input
    output_tokens = max(usage.output_tokens, 0) or estimated_output
    cached, written = max(usage.cache_read_tokens, 0), max(usage.cache_write_tokens, 0)
    return Reply(
        text=text,
        requests=requests,
        cut_off=response.finish_reason == "length",
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cached_tokens=cached,
        usd=cost(endpoint.name, input_tokens, output_tokens, cached, prices, cache_write_tokens=written),
    )


def _tool_request(call: ToolCallPart) -> ToolRequest:
    tool, given = _well_formed(call.tool_name or ""), _well_formed(call.args)
    if given is None or given == "":
        return ToolRequest(tool=tool)
    written = given if isinstance(given, str) else json.dumps(given)
    try:
        args = from_json(written)
        json.dumps(args, allow_nan=False)
    except ValueError:
        args = None
    return (
        ToolRequest(tool=tool, args=args)
        if isinstance(args, dict)
        else ToolRequest(tool=tool, malformed=written)
    )


def _well_formed(value: Any) -> Any:
    """A JSON value with U+FFFD for each lone surrogate, which can be neither sent nor stored."""
    text = json.dumps(value, ensure_ascii=False)
    return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
