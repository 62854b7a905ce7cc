"""Rough token counts, for when a server's own are missing or in doubt."""

from prao.base.values import encodable
from prao.run.chat import Prompt, ToolRequest

_BYTES_PER_TOKEN = 4


def estimate_tokens(*pieces: object) -> int:
    size = sum(len(encodable(str(piece)).encode()) for piece in pieces)
    return -(-size // _BYTES_PER_TOKEN)


def estimate_written(text: str, requests: list[ToolRequest]) -> int:
    return estimate_tokens(text, *((one.tool, one.malformed or one.args) for one in requests))


def estimate_prompt(prompt: Prompt) -> int:
    """Its text alone, without images and PDFs."""
    tools = [(tool.name, tool.description, tool.parameters) for tool in prompt.tools]
    transcript = sum(estimate_written(message.text, message.requests) for message in prompt.messages)
    return estimate_tokens(prompt.system, *tools) + (transcript or estimate_tokens(prompt.user))
