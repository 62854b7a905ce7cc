"""One call to a model: the request, any plainer request that its rejection calls for, and the reply."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from pydantic_ai.direct import model_request, model_request_stream
from pydantic_ai.exceptions import ModelHTTPError, ModelRequestRejectedError, UserError
from pydantic_ai.messages import ModelResponse

from prao.agent.config import ModelSettings
from prao.base.event_loops import loop_named
from prao.models.concessions import Concessions
from prao.models.endpoints import Endpoint
from prao.models.failures import broken_off, describe, failure_in, failure_of, is_out_of_credit
from prao.models.http_client import StreamRequest, stream_request
from prao.models.prices import Prices
from prao.models.replies import to_reply, written_text
from prao.models.requests import Request, build_request
from prao.models.streaming import TextRelay
from prao.models.thinking import begins_in_thought
from prao.models.tokens import estimate_prompt
from prao.run.chat import ModelError, Prompt, PromptTooLong, Reply

log = logging.getLogger(__name__)


def exchange(
    endpoint: Endpoint,
    prompt: Prompt,
    settings: ModelSettings,
    timeout: float,
    prices: Prices,
    on_text: Callable[[str], None] | None,
) -> Reply:
    deadline, size = time.monotonic() + timeout, estimate_prompt(prompt)
    relay = TextRelay(endpoint, on_text, thinking=bool(settings.thinking)) if on_text else None
    made = known = endpoint.quirks.known(prompt, settings, streams=bool(relay))
    while True:
        request = build_request(endpoint, prompt, settings, made)
        attempt = _Attempt(endpoint, request, size, None if made.no_stream else relay)
        attempt.run(deadline)
        further = attempt.concede(prompt, made)
        if further == made:
            break
        made, said = further, describe(endpoint, attempt.error or "")
        log.warning("%s rejected a request, and is sent a plainer one: %s", endpoint.name, said)

    media = sum(one.tokens for message in prompt.messages for one in message.media)
    reply = to_reply(endpoint, attempt.response, size + media, prices)
    failure = attempt.failure()
    if failure:
        failure.partial = reply if attempt.answered else None
        raise failure
    endpoint.quirks.learn(prompt, made, known)
    text = written_text(attempt.response)
    if text and not reply.cut_off and not endpoint.quirks.begins_in_thought:
        endpoint.quirks.begins_in_thought = begins_in_thought(text)
    if relay:
        relay.finish(reply.text)
    return reply


@dataclass
class _Attempt:
    """One HTTP request. With a `relay`, it asks for a stream."""

    endpoint: Endpoint
    request: Request
    size: int
    relay: TextRelay | None
    response: ModelResponse = field(default_factory=lambda: ModelResponse(parts=[]))
    error: Exception | None = None
    answered: bool = False
    """The provider began a reply, and will charge for it."""
    streamed: bool = False

    def run(self, deadline: float) -> None:
        sending = self._send(max(deadline - time.monotonic(), 0.001))
        call = asyncio.run_coroutine_threadsafe(sending, loop_named("models"))
        try:
            if self.relay:
                self.relay.follow(call)
            call.result()
        finally:
            call.cancel()

    def failure(self) -> ModelError | None:
        if self.error is None:
            return failure_in(self.endpoint, self.response, streamed=self.streamed)
        failure, said = failure_of(self.endpoint, self.error), describe(self.endpoint, self.error)
        if failure is None and self.streamed:
            return broken_off(self.endpoint, said)
        if failure is None:
            log.warning("The reply of %s is unreadable: %s", self.endpoint.name, said)
        return failure

    def concede(self, prompt: Prompt, made: Concessions) -> Concessions:
        """What the next request leaves out. The same as `made` if there is to be none."""
        error = self.error
        if self.answered or not isinstance(error, ModelHTTPError | ModelRequestRejectedError | UserError):
            return made
        status = error.status_code if isinstance(error, ModelHTTPError) else None
        too_long = isinstance(self.failure(), PromptTooLong) and status != 413  # A 413 counts bytes.
        if too_long or is_out_of_credit(self.endpoint, error):
            return made
        return self.endpoint.quirks.concede(prompt, made, describe(self.endpoint, error), status)

    async def _send(self, timeout: float) -> None:
        self.request.settings["timeout"] = timeout
        try:
            # An SDK's timeout is per read, so a reply that trickles in would outlast it.
            async with asyncio.timeout(timeout):
                await self.endpoint.wait_for_turn()
                await (self._stream(self.relay) if self.relay else self._ask())
            check_read_whole = getattr(self.endpoint.model, "check_read_whole", None)
            if check_read_whole:
                await check_read_whole(self.size, self.response.usage.input_tokens)
        except Exception as error:  # The SDKs raise all sorts at a body of the wrong shape.
            self.error = error

    async def _ask(self) -> None:
        self.response = await model_request(
            self.endpoint.model,
            self.request.messages,
            model_settings=self.request.settings,
            model_request_parameters=self.request.parameters,
        )
        self.answered = True

    async def _stream(self, relay: TextRelay) -> None:
        asked, self.streamed = StreamRequest(), True
        token = stream_request.set(asked)
        try:
            async with model_request_stream(
                self.endpoint.model,
                self.request.messages,
                model_settings=self.request.settings,
                model_request_parameters=self.request.parameters,
            ) as stream:
                self.answered = True
                try:
                    async for event in stream:
                        relay.take(event)
                finally:
                    self.response = stream.get()
        except Exception:
            if asked.whole is None:
                raise
            self.streamed = False
            await self._ask()  # Reads the answer that has already come.
        finally:
            stream_request.reset(token)
