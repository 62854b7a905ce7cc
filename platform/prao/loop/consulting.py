"""Calling a model: within the budget, with fallbacks, and backing off without holding the worker."""

from contextlib import suppress
from typing import Any, Literal

from prao.domain import backoff
from prao.domain.chat import ModelBusy, ModelRefused, Prompt, Reply
from prao.domain.errors import InvalidInput
from prao.domain.transitions import Go, Next
from prao.domain.values import MIB, checked, fingerprint, shortened
from prao.guards import budget
from prao.loop import exits
from prao.loop.turn import Turn

_TRIES = 10
_LONGEST_CALL = 600


def consult(turn: Turn, prompt: Prompt, purpose: Literal["plan", "judge", "final"]) -> Reply | Next:
    run, models, mask = turn.run, turn.agent.model, turn.settings.mask
    # A try that the provider turned away has already been drawn from a family's budget.
    if why := budget.out_of_time(turn) or (not run.model_tries and budget.before_calls(turn, "model_calls")):
        return exits.at_limit(turn, why)
    prompt = prompt.model_copy(update={"system": mask(prompt.system), "user": mask(prompt.user)})
    choices = [models.final if purpose == "final" else None, turn.model, *models.fallback]
    troubles: dict[str, ModelBusy | ModelRefused] = {}
    for model in dict.fromkeys(choice for choice in choices if choice):
        began = turn.elapsed
        try:
            if why := budget.unpriced(turn, model, turn.world.settings.prices):
                raise ModelRefused(why)
            reply = turn.world.chat.ask(
                model, prompt, timeout=max(1, min(budget.time_left(turn), _LONGEST_CALL))
            )
        except (ModelBusy, ModelRefused) as trouble:
            troubles[model] = trouble
            continue
        run.model_tries = 0
        how = {"purpose": purpose, "seconds": round(turn.elapsed - began, 3)}
        _account(turn, model, prompt, reply, fell_back=_told(turn, troubles) or None, **how)
        return _mended(reply)
    return _put_off(turn, troubles)


def _mended(reply: Reply) -> Reply:
    """JSON can spell half a character, which cannot be stored. A tool's name comes back in later prompts."""

    def whole(text: str) -> str:
        return text.encode(errors="replace").decode()

    requests = [
        each.model_copy(
            update={
                "tool": shortened(whole(each.tool), 80),
                "malformed": each.malformed and whole(each.malformed),
            }
        )
        for each in reply.requests
    ]
    return reply.model_copy(update={"text": whole(reply.text), "requests": requests})


def _told(turn: Turn, troubles: dict[str, ModelBusy | ModelRefused]) -> str:
    return str(turn.settings.mask(" ".join(map(str, troubles.values()))))


def _put_off(turn: Turn, troubles: dict[str, ModelBusy | ModelRefused]) -> Next:
    run, phase, why = turn.run, turn.claim.phase, _told(turn, troubles)
    run.model_tries += 1
    delays = [
        backoff.delay(run.model_tries, each.after)
        for each in troubles.values()
        if isinstance(each, ModelBusy)
    ]
    if delays and run.model_tries < _TRIES:
        turn.note("retry", model=next(iter(troubles)), after=round(min(delays), 2), why=why)
        return Go(phase, min(delays), waiting_for=f"the model, to try it again: {why}")
    run.model_tries = 0
    return exits.hand_over(turn, "no_model", f"The model cannot be used. {why}", resume=phase)


def _account(turn: Turn, model: str, prompt: Prompt, reply: Reply, **how: Any) -> None:
    tokens = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
    turn.spend(model_calls=1, usd=reply.usd or 0, unpriced_calls=int(reply.usd is None), **tokens)
    # The prefix is the same from call to call, so it is stored once.
    prefix = prompt.model_dump(exclude={"user"})
    name, prefix_name = f"prompt.{turn.run.spent.model_calls}", f"prefix.{fingerprint(prefix)}"
    turn.changes.values |= {prefix_name: prefix, name: {"prefix": prefix_name, "user": prompt.user}}
    with suppress(InvalidInput):  # a reply that is too odd to store is too odd to act on
        said = {"text": reply.text, "requests": [vars(request) for request in reply.requests]}
        turn.changes.values[name]["reply"] = turn.settings.mask(checked(said, "The reply", MIB))
    turn.note(
        "model_call",
        model=model,
        cached_tokens=reply.cached_tokens,
        usd=reply.usd,
        prompt=name,
        **how,
        **tokens,
    )
