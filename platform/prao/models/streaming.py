"""Hands a reply's text from the models' event loop to the calling thread, as it is written."""

import re
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

from pydantic_ai.messages import (
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
)

from prao.models.endpoints import Endpoint
from prao.models.messages import is_commentary, well_formed
from prao.models.thinking import without_thinking

_HEARTBEAT, _QUIET_HEARTBEAT = 0.1, 2
# Families whose chat template may open the thinking, so that only its closing tag shows what it was.
_MAY_BEGIN_IN_THOUGHT = re.compile(r"think|reason|\br1\b|qwq|qwen3|glm|minimax|nemotron", re.I)


class TextRelay:
    def __init__(self, endpoint: Endpoint, on_text: Callable[[str], None], *, thinking: bool) -> None:
        self._on_text = on_text
        self._pieces: SimpleQueue[str] = SimpleQueue()
        self._answer_parts: set[int] = set()
        self._written = self.shown = ""
        self._holding = endpoint.quirks.begins_in_thought
        if self._holding is None:
            self._holding = endpoint.self_hosted and bool(
                thinking or _MAY_BEGIN_IN_THOUGHT.search(endpoint.name)
            )

    def take(self, event: ModelResponseStreamEvent) -> None:
        """Called on the event loop."""
        if isinstance(event, PartStartEvent):
            if isinstance(event.part, ThinkingPart):  # The server keeps thinking apart by itself.
                self._holding = False
            elif isinstance(event.part, TextPart) and not is_commentary(event.part):
                self._answer_parts.add(event.index)
                self._pieces.put(event.part.content)
        elif isinstance(event, PartDeltaEvent) and isinstance(event.delta, TextPartDelta):  # noqa: SIM102
            if event.index in self._answer_parts:
                self._pieces.put(event.delta.content_delta)

    def follow(self, call: Future[None]) -> None:
        """Pass text on until the call ends."""
        call.add_done_callback(lambda _: self._pieces.put(""))
        while not (call.done() and self._pieces.empty()):
            with suppress(Empty):
                # With no text yet there is nothing to flush, and hundreds of threads may be waiting so.
                self._written += self._pieces.get(timeout=_HEARTBEAT if self.shown else _QUIET_HEARTBEAT)
                while True:
                    self._written += self._pieces.get_nowait()
            if not self._show(self._answer_so_far()) and not call.done():
                self._on_text("")

    def finish(self, text: str) -> None:
        """Pass on what has been held back of a good reply, or all of one that came in one piece."""
        self._show(text)

    def _answer_so_far(self) -> str:
        if self._holding and "</think" not in self._written:
            return ""
        # A chunk may end between the two halves of a surrogate pair.
        text = well_formed(self._written).removesuffix("\ufffd")
        answer = without_thinking(text, whole=False)
        return "" if self._holding and text.startswith(answer) else answer

    def _show(self, answer: str) -> bool:
        if self.shown.startswith(answer):
            return False
        piece, self.shown = answer.removeprefix(self.shown), answer
        self._on_text(piece)
        return True
