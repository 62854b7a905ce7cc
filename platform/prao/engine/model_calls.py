"""Calling a model: within the budget, with fallbacks, and backing off without holding the worker."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any, Literal

from prao.base import backoff
from prao.base.errors import InvalidInput
from prao.base.secrets import Masker
from prao.base.values import MIB, checked, encodable, fingerprint, shortened
from prao.engine import exits
from prao.engine.guards import budget
from prao.engine.step_context import LeaseLost, ModelsDown, StepContext
from prao.engine.streaming import TextStream, void
from prao.models.prices import Prices
from prao.run.chat import (
    HeldReply,
    ModelBusy,
    ModelError,
    ModelRefused,
    Prompt,
    PromptTooLong,
    Reply,
    ToolRequest,
)
from prao.run.spending import Spending
from prao.run.transitions import Go, Next
from prao.store.scheduling.leases import parse_owed

Purpose = Literal["plan", "judge", "final"]

Asking = Callable[[float, Prices], Reply]
"""Makes one request, within so many seconds, to a model that prao did not connect. Raises ModelError."""

_TRIES = 10


def consult(
    context: StepContext,
    prompt: Prompt,
    purpose: Purpose,
    *,
    shorten: Callable[[], bool] | None = None,
    own: tuple[str, Asking] | None = None,
) -> Reply | Next:
    """`shorten` is called if the prompt is too long for the model, and says whether the next will be less.

    `own` is the name of a model to use in place of the agent's, and the way to ask it.
    """
    run, models = context.run, context.agent.model
    held = context.claim.reply
    if held and held.question == _question(context, purpose):
        TextStream(context, purpose).close(held.reply.text)
        return _accept(context, prompt, held)
    choices = [models.final if purpose == "final" else None, context.model, *models.fallback]
    named = [own[0]] if own else list(dict.fromkeys(choice for choice in choices if choice))
    usable = filter(context.store.breakers.admit, named)  # lazily, since to be admitted may be to probe
    first = next(usable, None)
    if first is None:
        raise ModelsDown(named)
    # A try that the provider turned away has already been drawn from a family's budget.
    if why := budget.out_of_time(context) or (
        not run.model_tries and budget.before_calls(context, "model_calls")
    ):
        return exits.at_limit(context, why)
    errors: dict[str, ModelError] = {}
    for model in chain([first], usable):
        began = context.elapsed
        try:
            reply = _ask(context, model, prompt, purpose, own and own[1])
        except ModelError as error:
            errors[model] = error
            if isinstance(error, PromptTooLong) and shorten and shorten():
                context.note("retry", model=model, after=0, why=_told(context, errors))
                return Go(context.claim.phase)
            if error.partial and not budget.has_model_call(context):
                break
            continue
        about = {"model": model, "purpose": purpose, "seconds": round(context.elapsed - began, 3)}
        about["fell_back"] = _told(context, errors) or None
        held = HeldReply(
            question=_question(context, purpose),
            reply=reply,
            spent=context.changes.spent - parse_owed(context.claim.owed),
            about=about,
        )
        return _accept(context, prompt, held)
    return _put_off(context, errors, named)


def _question(context: StepContext, purpose: Purpose) -> str:
    """A step that is taken again asks the same, unless a message has come meanwhile."""
    return f"{purpose} {context.run.calls} {len(context.run.signal.messages)}"


def _ask(context: StepContext, model: str, prompt: Prompt, purpose: Purpose, asking: Asking | None) -> Reply:
    if why := budget.unpriced(context, model, context.services.settings.prices):
        raise ModelRefused(why)
    settings, stream = context.agent.model.settings, TextStream(context, purpose)
    try:
        with _watched(context, model) as timeout:
            if asking:
                reply = context.services.ask_own_model(
                    model, partial(asking, timeout, context.services.settings.prices)
                )
            else:
                reply = context.services.chat.ask(
                    model, prompt, timeout=timeout, settings=settings, on_text=stream.write
                )
    except ModelError as error:
        if error.partial:
            context.spend(**dict(_cost(error.partial)))
        if stream.begun:
            void(context, "The model's reply broke off.")
        raise
    context.spend(**dict(_cost(reply)))
    reply = _storable(reply, context.settings.mask)
    stream.close(reply.text)
    return reply


@contextmanager
def _watched(context: StepContext, model: str) -> Iterator[float]:
    """Gives one call its timeout, and tells the model's breaker how the call went."""
    breakers, in_flight = context.store.breakers, context.services.model_calls
    began, time_left = context.elapsed, max(1, budget.time_left(context))
    with in_flight.calling(model) as patience:
        try:
            yield min(time_left, context.agent.model.settings.timeout, patience or time_left)
        except ModelBusy as error:
            took = context.elapsed - began
            # A reply that broke off was paid for, and a call that the run's own clock cut short is no outage.
            if not error.partial and took < time_left:
                context.waited_in_vain += took
                hangs = patience is not None and took >= patience and in_flight.is_silent(model, took)
                why = str(context.settings.mask(str(error)))
                error.is_outage = breakers.failed(model, why, error.after, trips=hangs)
            raise
        except ModelRefused:
            breakers.answered(model)
            raise
        in_flight.heard(model, context.elapsed - began)
    breakers.answered(model)


def _cost(reply: Reply) -> Spending:
    tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    return Spending(model_calls=1, usd=reply.usd or 0, unpriced_calls=int(reply.usd is None), **tokens)


def _storable(reply: Reply, mask: Masker) -> Reply:
    """JSON can spell half a character, or nest without end. A tool's name comes back in later prompts."""

    def whole(text: str) -> str:
        return str(mask(encodable(text)))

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


def _accept(context: StepContext, prompt: Prompt, held: HeldReply) -> Reply:
    """The reply goes to Redis at once, so that a step that is taken again does not pay for it twice."""
    reply = held.reply
    if not context.stream.flush(held, None if held is context.claim.reply else _cost(reply)):
        raise LeaseLost
    context.run.model_tries = 0
    # The prefix is the same from call to call, so it is stored once.
    prefix = prompt.model_dump(exclude={"user", "messages"})
    name, prefix_name = prompt_name(context), f"prefix.{fingerprint(prefix)}"
    stored: dict[str, Any] = {"prefix": prefix_name}
    if prompt.answer_schema or not prompt.messages:  # a planner's prompt and reply are in the transcript
        stored |= {"user": prompt.user, "reply": reply.model_dump(include={"text", "requests"})}
    context.changes.values |= {prefix_name: prefix, name: stored}
    used = reply.model_dump(include={"input_tokens", "output_tokens", "cached_tokens", "usd"})
    context.note("model_call", prompt=name, **held.about, **used)
    return reply


def prompt_name(context: StepContext) -> str:
    """Under which the latest call to a model is kept beside the run."""
    return f"prompt.{context.run.spent.model_calls}"


def _told(context: StepContext, errors: dict[str, ModelError]) -> str:
    return str(context.settings.mask(" ".join(map(str, errors.values()))))


def _put_off(context: StepContext, errors: dict[str, ModelError], named: list[str]) -> Next:
    run, phase, why = context.run, context.claim.phase, _told(context, errors)
    busy = [error for error in errors.values() if isinstance(error, ModelBusy)]
    if busy and all(error.is_outage for error in busy) and len(busy) == len(errors):
        run.model_tries = max(1, run.model_tries)
        context.note("retry", model=next(iter(errors)), after=0, why=why)
        return Go(phase)  # that step finds the breakers open, and parks the run
    run.model_tries += 1
    if len(errors) < len(named) and not busy:  # the fallback refuses, but the model that is down will be back
        busy = [ModelBusy(why)]
    # A reply that broke off was paid for, so trying again draws on the budget.
    may_pay = not any(error.partial for error in errors.values()) or budget.has_model_call(context)
    if busy and may_pay and run.model_tries < _TRIES:
        delay = min(backoff.delay(run.model_tries, error.after) for error in busy)
        context.note("retry", model=next(iter(errors)), after=round(delay, 2), why=why)
        return Go(phase, delay, waiting_for=f"the model, to try it again: {why}")
    run.model_tries = 0
    return exits.hand_over(context, "no_model", f"The model cannot be used. {why}", resume=phase)
