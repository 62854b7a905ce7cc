import pytest

from prao.models.prices import cost, is_priced

MILLION = 1_000_000


def test_a_price_from_settings_comes_before_the_list():
    prices = {"openai:gpt-4o": {"input": 1, "output": 4, "cached": 0.1}}
    assert cost("openai:gpt-4o", 3 * MILLION, MILLION, 2 * MILLION, prices) == pytest.approx(1 + 4 + 0.2)


def test_cached_tokens_cost_as_input_unless_priced():
    assert cost("ollama:a", MILLION, 0, MILLION, {"ollama:a": {"input": 2, "output": 4}}) == 2


def test_a_model_can_be_declared_free():
    prices = {"ollama:a": {"input": 0, "output": 0}}
    assert is_priced("ollama:a", prices)
    assert cost("ollama:a", 10, 10, 0, prices) == 0


def test_half_a_price_is_no_price():
    assert not is_priced("ollama:a", {"ollama:a": {"input": 1}})


@pytest.mark.parametrize(
    "model",
    [
        "openai:gpt-4o",
        "openai:gpt-4o-2024-08-06",
        "anthropic:claude-haiku-4-5-20251001",
        "google:gemini-2.5-flash",
    ],
)
def test_a_listed_model_is_priced_and_cheaper_from_the_cache(model):
    assert is_priced(model, {})
    assert cost(model, 1000, 100, 0, {}) > cost(model, 1000, 100, 900, {}) > 0


def test_writing_to_the_cache_costs_extra():
    model = "anthropic:claude-haiku-4-5"
    assert cost(model, 1000, 0, 0, {}, cache_write_tokens=1000) > cost(model, 1000, 0, 0, {})


def test_more_cached_tokens_than_input_count_as_all_of_it():
    assert cost("openai:gpt-4o", 10, 0, 99, {}) == cost("openai:gpt-4o", 10, 0, 10, {})


@pytest.mark.parametrize(
    "model",
    [
        "openai:mine",
        "openai:gpt-3.5-turbo-16k-distilled",
        "openai:ft:gpt-4o-mini-clone",
        "openai:o1-mini-llama",
        "openai:claude-haiku-4-5",
        "openai:moderation",
        "ollama:gpt-oss-20b",
        "anthropic:unheard-of",
        "nonsense",
    ],
)
def test_an_unknown_or_look_alike_model_has_no_price(model):
    assert not is_priced(model, {})
    assert cost(model, 1000, 100, 0, {}) is None
