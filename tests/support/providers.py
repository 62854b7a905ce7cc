"""Each provider's real SDK, pointed at a local double. The tests' conftest takes its fixtures from here."""

import os
from dataclasses import dataclass
from functools import cache

import pytest

from prao.agent.config import ModelSettings
from prao.base.settings import Settings
from prao.models.providers import Providers
from prao.run.chat import Prompt, ToolOffer
from tests.support.model_server import ModelServer, chat_completion
from tests.support.wire_formats import anthropic_message, gemini_content, openai_response

KEY = "sk-test-0123456789"
ORDER_ID = {"type": "object", "properties": {"order_id": {"type": "string"}}, "required": ["order_id"]}
GET_ORDER = ToolOffer(name="get_order", description="Look an order up.", parameters=ORDER_ID)
PROMPT = Prompt(system="You refund orders.", user="Where is order 1042?", tools=[GET_ORDER])


@dataclass(frozen=True)
class Provider:
    model: str
    wire: object
    url_variable: str
    base_path: str
    key_variable: str
    schema_field: str


PROVIDERS = {
    "anthropic": Provider(
        "anthropic:claude-sonnet-5-5",
        anthropic_message,
        "ANTHROPIC_BASE_URL",
        "",
        "ANTHROPIC_API_KEY",
        "output_config",
    ),
    "google": Provider(
        "google:gemini-3.8-flash",
        gemini_content,
        "GOOGLE_GEMINI_BASE_URL",
        "",
        "GOOGLE_API_KEY",
        "generationConfig",
    ),
    "openai": Provider(
        "openai:gpt-6-sol", openai_response, "OPENAI_BASE_URL", "/v1", "OPENAI_API_KEY", "text"
    ),
    "compatible": Provider(
        "openai:mine", chat_completion, "PRAO_MODEL_URL", "/v1", "OPENAI_API_KEY", "response_format"
    ),
    "ollama": Provider(
        "ollama:tiny", chat_completion, "OLLAMA_HOST", "", "OLLAMA_API_KEY", "response_format"
    ),
}


def only(*names):
    return pytest.mark.parametrize("provider", names, indirect=True)


@pytest.fixture(autouse=True)
def no_real_accounts(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("ANTHROPIC_", "GEMINI_", "GOOGLE_", "OLLAMA_", "OPENAI_", "PRAO_")):
            monkeypatch.delenv(name)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return PROVIDERS[request.param]


@pytest.fixture
def server(provider, monkeypatch):
    with ModelServer(provider.wire) as server:
        monkeypatch.setenv(provider.url_variable, server.origin + provider.base_path)
        monkeypatch.setenv(provider.key_variable, KEY)
        yield server


@pytest.fixture(params=["whole", "streamed"])
def streamed(request):
    return request.param == "streamed"


@pytest.fixture
def pieces():
    """All that `on_text` has been given."""
    return []


@pytest.fixture
def ask(provider, server, streamed, pieces):
    providers = cache(lambda: Providers(Settings(_env_file=None)))  # A test may first change the variables.

    def ask(*replies, prompt=PROMPT, timeout=60, model=provider.model, on_text=pieces.append, **settings):
        server.script(*replies)
        pieces.clear()
        settings = ModelSettings(stream=streamed, **settings)
        return providers().ask(model, prompt, timeout=timeout, settings=settings, on_text=on_text)

    return ask


streaming = pytest.mark.parametrize("streamed", ["streamed"], indirect=True)
in_one_piece = pytest.mark.parametrize("streamed", ["whole"], indirect=True)
