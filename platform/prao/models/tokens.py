"""Rough token counts, for when a server's own are missing or in doubt."""

from collections.abc import Sequence

from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import ModelRequestParameters

_BYTES_PER_TOKEN = 4


def estimate_tokens(*pieces: object) -> int:
    size = sum(len(str(piece).encode(errors="replace")) for piece in pieces)
    return -(-size // _BYTES_PER_TOKEN)


def estimate_input_tokens(messages: Sequence[ModelMessage], parameters: ModelRequestParameters) -> int:
    texts = [part.content for message in messages for part in message.parts if hasattr(part, "content")]
    tools = [(tool.name, tool.description, tool.parameters_json_schema) for tool in parameters.function_tools]
    return estimate_tokens(*texts, *tools)
