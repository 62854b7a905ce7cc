"""What was said between a run and its model, from the trace and the transcript."""

from dataclasses import dataclass

from prao.run.chat import ChatMessage, Prompt, Reply
from prao.run.views import TraceEntry


@dataclass(frozen=True)
class Turn:
    number: int
    call: TraceEntry
    reply: Reply
    refusal: str | None
    """Why the reply was not accepted."""


def turns_in(trace: list[TraceEntry], replies: list[Reply]) -> list[Turn]:
    """`trace` is the whole of it, and `replies` has one for each of its model calls."""
    places = [place for place, entry in enumerate(trace) if entry.type == "model_call"]
    ends = [*places[1:], len(trace)]
    return [
        Turn(number, trace[start], reply, _refusal(trace[start + 1 : end]))
        for number, (start, end, reply) in enumerate(zip(places, ends, replies, strict=False), 1)
    ]


def _refusal(following: list[TraceEntry]) -> str | None:
    for entry in following:
        if entry.type == "diverged":
            return str(entry.data.get("why", ""))
        if entry.type not in ("compacted", "planned"):
            break
    return None


def news_in(prompt: Prompt) -> list[ChatMessage]:
    """What the model had not seen before: all that follows its last reply."""
    replies = [place for place, message in enumerate(prompt.messages) if message.role == "model"]
    news = prompt.messages[replies[-1] + 1 :] if replies else prompt.messages
    return news or [ChatMessage(role="user", text=prompt.user)]
