"""A provider's reply in prao's terms, with what it cost."""

import json

from pydantic_ai.messages import ModelResponse, TextPart, ThinkingPart, ToolCallPart
from pydantic_core import from_json

from prao.models.endpoints import Endpoint
from prao.models.messages import is_commentary, native_of, well_formed
from prao.models.prices import Prices, cost
from prao.models.thinking import without_thinking
from prao.models.tokens import estimate_tokens, estimate_written
from prao.run.chat import Reply, ToolRequest


def written_text(response: ModelResponse) -> str:
    texts = [part for part in response.parts if isinstance(part, TextPart)]
    return str(well_formed("".join(part.content for part in texts if not is_commentary(part))))


def to_reply(endpoint: Endpoint, response: ModelResponse, estimated_input: int, prices: Prices) -> Reply:
    text = written_text(response)
    requests = [_tool_request(part) for part in response.parts if isinstance(part, ToolCallPart)]
    # Token limits must bind even on a server that reports no usage.
    usage = response.usage
    thoughts = estimate_tokens(*(part.content for part in response.parts if isinstance(part, ThinkingPart)))
    estimated_output = estimate_written(text, requests) + thoughts
    input_tokens = max(usage.input_tokens, 0) or estimated_input
    output_tokens = max(usage.output_tokens, 0) or estimated_output
    if response.state == "incomplete":  # The count that came with a stream's first event is far too low.
        output_tokens = max(output_tokens, estimated_output)
    cached, written = max(usage.cache_read_tokens, 0), max(usage.cache_write_tokens, 0)
    return Reply(
        text=without_thinking(text),
        requests=requests,
        native=native_of(endpoint, response),
        cut_off=response.finish_reason == "length",
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cached_tokens=cached,
        usd=cost(endpoint.name, input_tokens, output_tokens, cached, prices, cache_write_tokens=written),
    )


def _tool_request(call: ToolCallPart) -> ToolRequest:
    tool, given = well_formed(call.tool_name or ""), well_formed(call.args)
    if given is None or given == "":
        return ToolRequest(tool=tool)
    written = given if isinstance(given, str) else json.dumps(given)
    args: object = written
    try:
        while isinstance(args, str):  # Some models put the JSON inside a JSON string.
            args = from_json(args)
        json.dumps(args, allow_nan=False)
    except ValueError:
        args = None
    return (
        ToolRequest(tool=tool, args=args)
        if isinstance(args, dict)
        else ToolRequest(tool=tool, malformed=written)
    )
