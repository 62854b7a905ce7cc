"""What a model call costs, and how much it can hold."""

import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from genai_prices.types import MatchLogic

Prices = Mapping[str, Mapping[str, float]]
"""Dollars per million `input`, `output` and, if they cost less, `cached` tokens, by model."""

_RELEASE = re.compile(r"-(\d{4}-\d\d-\d\d|\d{8}|latest)$")


def cost(
    model: str,
    input_tokens: int,
    output_tokens: int,
    cached_tokens: int,
    prices: Prices,
    *,
    cache_write_tokens: int = 0,
) -> float | None:
    """Dollars, or None for an unknown price. Tokens read from or written to a cache are part of the input."""
    cached_tokens = min(cached_tokens, input_tokens)
    fresh_tokens = input_tokens - cached_tokens
    if rate := _own_rate(model, prices):
        for_input = fresh_tokens * rate["input"] + cached_tokens * rate.get("cached", rate["input"])
        return (for_input + output_tokens * rate["output"]) / 1_000_000
    if not _is_listed(model):
        return None

    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=input_tokens,
        output_tokens=output_tokens,
        cache_read_tokens=cached_tokens,
        cache_write_tokens=min(cache_write_tokens, fresh_tokens),
    )
    provider, _, name = model.partition(":")
    return float(calc_price(usage, name, provider_id=provider).total_price)


def is_priced(model: str, prices: Prices) -> bool:
    return _own_rate(model, prices) is not None or _is_listed(model)


@cache
def listed_window(model: str) -> int | None:
    if not _is_listed(model):
        return None

    from genai_prices import Usage, calc_price

    provider, _, name = model.lower().partition(":")
    return calc_price(Usage(input_tokens=1), name, provider_id=provider).model.context_window


def _own_rate(model: str, prices: Prices) -> Mapping[str, float] | None:
    rate = prices.get(model, {})
    return rate if "input" in rate and "output" in rate else None


@cache
def _is_listed(model: str) -> bool:
    """Whether the price list that ships with genai-prices has this very model."""
    provider, _, name = model.lower().partition(":")
    if provider not in ("anthropic", "google", "openai"):
        return False

    from genai_prices import Usage, calc_price

    try:
        listed = calc_price(Usage(input_tokens=1, output_tokens=1), name, provider_id=provider)
    except LookupError:
        return False
    # The list also matches by prefix and substring, but any server's model can go by an `openai:` name.
    names = {listed.model.id, *_exact_names(listed.model.match)}
    if provider == "openai" and names.isdisjoint({name, _RELEASE.sub("", name)}):
        return False
    return listed.total_price > 0


def _exact_names(match: "MatchLogic") -> list[str]:
    from genai_prices.types import ClauseEquals, ClauseOr

    if isinstance(match, ClauseOr):
        return [name for clause in match.or_ for name in _exact_names(clause)]
    return [match.equals] if isinstance(match, ClauseEquals) else []
