"""A model whose recorded reply is used for as long as it would be asked the same, and the real one after."""

import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from typing import Any

from prao.agent.arguments import whole_numbers
from prao.base import backoff
from prao.base.values import fingerprint, parse_json
from prao.models.prices import Prices, is_priced
from prao.run.chat import Chat, ChatMessage, ModelBusy, ModelError, ModelRefused, Prompt, PromptTooLong, Reply
from prao.run.views import TraceEntry
from prao.testing.backtesting.histories import TIMESTAMP, History, Stop
from prao.testing.backtesting.recorded_memory import MEMORY_HEADINGS, sections_in

OLDER_MESSAGES = "Earlier in this conversation"
_NOT_COMPARED = (*MEMORY_HEADINGS, OLDER_MESSAGES, "Memory is unavailable", "Budget left")
_TRIES = 4
_LONGEST_PAUSE = 30


@dataclass
class Allowance:
    """What a whole backtest may spend."""

    max_usd: float
    spent: float = 0
    capped: bool = False


@dataclass(frozen=True)
class RealModel:
    """Who answers where the record cannot."""

    chat: Chat
    default: str | None
    """The model of an agent that names none."""
    replaced: bool
    """Another model is being tried in place of the agent's own."""
    allowance: Allowance


def _question(prompt: Prompt) -> str:
    """The instructions, the tools, and all that is new since the model's last reply."""
    messages = prompt.messages or [ChatMessage(role="user", text=prompt.user)]
    last = max((at for at, message in enumerate(messages) if message.role == "model"), default=0)
    news: list[str] = []
    for message in messages[last:]:
        parts = sections_in(message.text) if message.role == "user" else {"": [message.text]}
        news += [line for heading, lines in parts.items() if heading not in _NOT_COMPARED for line in lines]
    tools = [tool.model_dump() for tool in prompt.tools]
    return fingerprint(prompt.system, tools, list(map(_plain, news)))


def _plain(line: str) -> Any:
    """Without times, and without the order of keys, which for a map made by CEL is random."""
    line = TIMESTAMP.sub("", line)
    for start in (0, line.find(": {") + 2):  # the whole line, or the value after our own words
        with suppress(ValueError):
            return [line[:start], whole_numbers(parse_json(line[start:]))]
    return line


def _as_received(history: History, entry: TraceEntry, reply: Reply) -> Reply:
    """With its cost, so that limits bind as they did."""
    used = {name: entry.data.get(name, 0) for name in ("input_tokens", "output_tokens", "cached_tokens")}
    then = takewhile(lambda each: each.type != "model_call", history.trace[entry.seq :])
    cut_off = any("was cut off at" in each.data.get("why", "") for each in then if each.type == "diverged")
    return reply.model_copy(update=used | {"usd": entry.data.get("usd"), "cut_off": cut_off})


class RecordedModel:
    def __init__(self, real: RealModel, prices: Prices, stop: Stop) -> None:
        self._real, self._allowance, self._replaced = real.chat, real.allowance, real.replaced
        self._prices, self._stop = prices, stop
        self._replies: defaultdict[str, deque[tuple[str | None, Reply]]] = defaultdict(deque)
        self._rehearsing = self._departed = self.asked = False

    def load(self, past: History, *, reuse: bool, rehearsing: bool) -> None:
        """With `rehearsing`, the replies are given whatever is asked, and the real model is never called."""
        self._rehearsing, self._departed, self.asked = rehearsing, False, False
        self._replies.clear()
        calls = [(each, *call) for each in past.family() for call in each.model_calls if reuse or rehearsing]
        for history, entry, prompt, reply in sorted(calls, key=lambda call: call[1].at):
            model = None if rehearsing or entry.data.get("fell_back") else entry.data["model"]
            question = "" if rehearsing else _question(prompt)
            self._replies[question].append((model, _as_received(history, entry, reply)))

    def window(self, model: str) -> int | None:
        return self._real.window(model)

    def ask(self, model: str, prompt: Prompt, **how: Any) -> Reply:
        recorded = self._replies["" if self._rehearsing else _question(prompt)]
        # A question to `judge` stands by itself, and a transcript does not.
        if recorded and recorded[0][0] in (None, model) and (prompt.answer_schema or not self._departed):
            return recorded.popleft()[1]
        self._departed |= not prompt.answer_schema
        return self._pay_for(model, partial(self._real.ask, model, prompt, **how))

    def ask_own(self, model: str, ask: Callable[[], Reply]) -> Reply:
        """For a Pydantic AI agent's own model. Its recorded replies lack what the agent needs to go on."""
        if self._replaced:
            self._stop("A Pydantic AI agent keeps its own model. To try another, change the agent's code.")
        return self._pay_for(model, ask)

    def _pay_for(self, model: str, ask: Callable[[], Reply]) -> Reply:
        try:
            for tried in range(1, _TRIES):
                try:
                    return self._ask_once(model, ask)
                except ModelBusy as busy:
                    time.sleep(min(backoff.delay(tried, busy.after), _LONGEST_PAUSE))
            return self._ask_once(model, ask)
        except PromptTooLong:
            raise  # the engine shortens it
        except ModelError as error:
            self._stop(f"It needs a new reply from {model}. {error}")
            raise ModelRefused("The backtest has stopped this run.") from None

    def _ask_once(self, model: str, ask: Callable[[], Reply]) -> Reply:
        allowance = self._allowance
        if self._rehearsing or self._stop.why:
            raise ModelRefused("This turn is replayed only for the sake of a later one.")
        if allowance.spent >= allowance.max_usd:
            allowance.capped = True
            raise ModelRefused(f"The cap on spending, ${allowance.max_usd:g}, does not allow one.")
        if not is_priced(model, self._prices):
            raise ModelRefused(unpriced(model))
        try:
            reply = ask()
        except ModelError as error:
            allowance.spent += (error.partial and error.partial.usd) or 0
            raise
        allowance.spent += reply.usd or 0
        self.asked = True
        return reply


def unpriced(model: str) -> str:
    return f"The price of {model} is unknown, so the cap on spending cannot be kept. Set it in PRAO_PRICES."
