"""Calling a model: within the budget, with fallbacks, and backing off without holding the worker."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from prao.domain import backoff
from prao.domain.chat import (
    HeldReply,
    ModelBusy,
    ModelError,
    ModelRefused,
    Prompt,
    PromptTooLong,
    Reply,
    ToolRequest,
)
from prao.domain.errors import InvalidInput
from prao.domain.secrets import Masker
from prao.domain.spending import Spending
from prao.domain.transitions import Go, Next
from prao.domain.values import MIB, checked, fingerprint, shortened
from prao.guards import budget
from prao.loop import exits
from prao.loop.streaming import TextStream, void
from prao.loop.turn import LeaseLost, Turn
from prao.state.leases import parse_owed

Purpose = Literal["plan", "judge", "final"]

_TRIES = 10


def consult(
    turn: Turn, prompt: Prompt, purpose: Purpose, *, shorten: Callable[[], bool] | None = None
) -> Reply | Next:
    """`shorten` is called if the prompt is too long for the model, and says whether the next will be less."""
    run, models = turn.run, turn.agent.model
    held = turn.claim.reply
    if held and held.question == _question(turn, purpose):
        TextStream(turn, purpose).close(held.reply.text)
        return _accept(turn, prompt, held)
    # A try that the provider turned away has already been drawn from a family's budget.
    if why := budget.out_of_time(turn) or (not run.model_tries and budget.before_calls(turn, "model_calls")):
        return exits.at_limit(turn, why)
    choices = [models.final if purpose == "final" else None, turn.model, *models.fallback]
    errors: dict[str, ModelError] = {}
    for model in dict.fromkeys(choice for choice in choices if choice):
        began = turn.elapsed
        try:
            reply = _ask(turn, model, prompt, purpose)
        except ModelError as error:
            errors[model] = error
            if isinstance(error, PromptTooLong) and shorten and shorten():
                turn.note("retry", model=model, after=0, why=_told(turn, errors))
                return Go(turn.claim.phase)
            if error.partial and not budget.has_model_call(turn):
                break
            continue
        about = {"model": model, "purpose": purpose, "seconds": round(turn.elapsed - began, 3)}
        about["fell_back"] = _told(turn, errors) or None
        held = HeldReply(
            question=_question(turn, purpose),
            reply=reply,
            spent=turn.changes.spent - parse_owed(turn.claim.owed),
            about=about,
        )
        return _accept(turn, prompt, held)
    return _put_off(turn, errors)


def _question(turn: Turn, purpose: Purpose) -> str:
    """A step that is taken again asks the same, unless a message has come meanwhile."""
    return f"{purpose} {turn.run.calls} {len(turn.run.signal.messages)}"


def _ask(turn: Turn, model: str, prompt: Prompt, purpose: Purpose) -> Reply:
    if why := budget.unpriced(turn, model, turn.world.settings.prices):
        raise ModelRefused(why)
    settings, stream = turn.agent.model.settings, TextStream(turn, purpose)
    timeout = min(max(1, budget.time_left(turn)), settings.timeout)
    try:
        reply = turn.world.chat.ask(model, prompt, timeout=timeout, settings=settings, on_text=stream.write)
    except ModelError as error:
        if error.partial:
            turn.spend(**dict(_cost(error.partial)))
        if stream.begun:
            void(turn, "The model's reply broke off.")
        raise
    turn.spend(**dict(_cost(reply)))
    reply = _storable(reply, turn.settings.mask)
    stream.close(reply.text)
    return reply


def _cost(reply: Reply) -> Spending:
    tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    return Spending(model_calls=1, usd=reply.usd or 0, unpriced_calls=int(reply.usd is None), **tokens)


def _storable(reply: Reply, mask: Masker) -> Reply:
    """JSON can spell half a character, or nest without end. A tool's name comes back in later prompts."""

    def whole(text: str) -> str:
        return str(mask(text.encode(errors="replace").decode()))

    def mended(request: ToolRequest) -> ToolRequest:
        tool = shortened(whole(request.tool), 80)
        if request.malformed is not None:
            return ToolRequest(tool=tool, malformed=shortened(whole(request.malformed), 2_000))
        try:
            return ToolRequest(tool=tool, args=mask(checked(request.args, "It", MIB, max_depth=62)))
        except InvalidInput as error:
            return ToolRequest(tool=tool, malformed=str(error))

    native = None
    with suppress(InvalidInput):
        native = mask(checked(reply.native, "The thinking", 10 * MIB))
    requests = [mended(request) for request in reply.requests]
    return reply.model_copy(update={"text": whole(reply.text), "requests": requests, "native": native})


def _accept(turn: Turn, prompt: Prompt, held: HeldReply) -> Reply:
    """The reply goes to Redis at once, so that a step that is taken again does not pay for it twice."""
    reply = held.reply
    if not turn.stream.flush(held, None if held is turn.claim.reply else _cost(reply)):
        raise LeaseLost
    turn.run.model_tries = 0
    # The prefix is the same from call to call, so it is stored once.
    prefix = prompt.model_dump(exclude={"user", "messages"})
    name, prefix_name = prompt_name(turn), f"prefix.{fingerprint(prefix)}"
    stored: dict[str, Any] = {"prefix": prefix_name}
    if prompt.answer_schema:  # a planner's prompt and reply are in the transcript
        stored |= {"user": prompt.user, "reply": reply.model_dump(include={"text", "requests"})}
    turn.changes.values |= {prefix_name: prefix, name: stored}
    used = reply.model_dump(include={"input_tokens", "output_tokens", "cached_tokens", "usd"})
    turn.note("model_call", prompt=name, **held.about, **used)
    return reply


def prompt_name(turn: Turn) -> str:
    """Under which the latest call to a model is kept beside the run."""
    return f"prompt.{turn.run.spent.model_calls}"


def _told(turn: Turn, errors: dict[str, ModelError]) -> str:
    return str(turn.settings.mask(" ".join(map(str, errors.values()))))


def _put_off(turn: Turn, errors: dict[str, ModelError]) -> Next:
    run, phase, why = turn.run, turn.claim.phase, _told(turn, errors)
    run.model_tries += 1
    busy = [error for error in errors.values() if isinstance(error, ModelBusy)]
    # A reply that broke off was paid for, so trying again draws on the budget.
    may_pay = not any(error.partial for error in errors.values()) or budget.has_model_call(turn)
    if busy and may_pay and run.model_tries < _TRIES:
        delay = min(backoff.delay(run.model_tries, error.after) for error in busy)
        turn.note("retry", model=next(iter(errors)), after=round(delay, 2), why=why)
        return Go(phase, delay, waiting_for=f"the model, to try it again: {why}")
    run.model_tries = 0
    return exits.hand_over(turn, "no_model", f"The model cannot be used. {why}", resume=phase)
