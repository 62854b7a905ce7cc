"""Where each provider is, and what it must be told. Only the SDK in use is imported."""

import asyncio
import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai.models import Model

from prao.models.concessions import Quirks
from prao.models.http_client import ModelClient
from prao.run.chat import ModelRefused

# The OpenAI SDK insists on a key, even for a server that wants none.
_NO_KEY = "no-key-needed"
# About the CPU time of a model call, so a process could hardly make them faster.
_BETWEEN_REQUESTS = 0.01


@dataclass(frozen=True)
class Key:
    variable: str
    value: str = field(repr=False)


@dataclass(frozen=True)
class Endpoint:
    name: str
    model: Model
    key: Key
    self_hosted: bool = False
    quirks: Quirks = field(default_factory=Quirks)
    starting: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def wait_for_turn(self) -> None:
        """Let requests begin one after another, a moment apart.

        Otherwise a burst of them is prepared in lockstep. All leave when the last is ready, their replies
        come together, and the same runs then wait for each other at every call.
        """
        await self.starting.acquire()
        asyncio.get_running_loop().call_later(_BETWEEN_REQUESTS, self.starting.release)

    def can_enforce(self, schema: dict[str, Any]) -> bool:
        """Whether the provider itself can hold a reply to this schema."""
        if not self.model.profile.get("supports_json_schema_output"):
            return False
        return self.model.system != "anthropic" or _suits_anthropic(schema)


def connect(name: str, model_url: str | None) -> Endpoint:
    provider, _, model = name.partition(":")
    if provider == "openai" and model_url:
        return _compatible(name, model, model_url)
    builders = {"anthropic": _anthropic, "google": _google, "ollama": _ollama, "openai": _openai}
    return builders[provider](name, model)


def _anthropic(name: str, model: str) -> Endpoint:
    key = _required_key(name, "ANTHROPIC_API_KEY")

    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    provider = AnthropicProvider(
        api_key=key.value, base_url=_url_in("ANTHROPIC_BASE_URL"), http_client=ModelClient()
    )
    return Endpoint(name, AnthropicModel(model, provider=provider), key)


def _suits_anthropic(schema: dict[str, Any]) -> bool:
    from anthropic import transform_schema

    try:
        transform_schema(schema)
    except Exception:  # It raises all sorts at what it cannot express.
        return False
    # Anthropic closes every object, so a free-form one could only ever be empty.
    return not _has_free_form_object(schema)


def _has_free_form_object(schema: object) -> bool:
    if isinstance(schema, list):
        return any(map(_has_free_form_object, schema))
    if not isinstance(schema, dict):
        return False
    is_open = schema.get("type") == "object" and "properties" not in schema
    return is_open or bool(schema.get("additionalProperties")) or _has_free_form_object([*schema.values()])


def _google(name: str, model: str) -> Endpoint:
    key = _required_key(name, "GOOGLE_API_KEY", "GEMINI_API_KEY")

    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    provider = GoogleProvider(
        api_key=key.value, base_url=_url_in("GOOGLE_GEMINI_BASE_URL"), http_client=ModelClient()
    )
    return Endpoint(name, GoogleModel(model, provider=provider), key)


def _openai(name: str, model: str) -> Endpoint:
    key = _required_key(name, "OPENAI_API_KEY")

    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # The Responses API, as OpenAI's newer models take no tools over Chat Completions while they reason.
    provider = OpenAIProvider(
        api_key=key.value, base_url=_url_in("OPENAI_BASE_URL"), http_client=ModelClient()
    )
    return Endpoint(name, OpenAIResponsesModel(model, provider=provider), key)


def _compatible(name: str, model: str, url: str) -> Endpoint:
    from pydantic_ai.providers.openai import OpenAIProvider

    from prao.models.self_hosted import CompatibleModel

    key = _key("OPENAI_API_KEY")
    provider = OpenAIProvider(
        api_key=key.value or _NO_KEY, base_url=_checked_url("PRAO_MODEL_URL", url), http_client=ModelClient()
    )
    return Endpoint(name, CompatibleModel(model, provider=provider), key, self_hosted=True)


def _ollama(name: str, model: str) -> Endpoint:
    from pydantic_ai.providers.ollama import OllamaProvider

    from prao.models.self_hosted import CompatibleOllamaModel

    key = _key("OLLAMA_API_KEY")
    provider = OllamaProvider(api_key=key.value or _NO_KEY, base_url=ollama_url(), http_client=ModelClient())
    return Endpoint(name, CompatibleOllamaModel(model, provider=provider), key, self_hosted=True)


def ollama_url() -> str:
    """The base of Ollama's OpenAI-compatible API. OLLAMA_HOST may lack its scheme, host or port."""
    url = _url_in("OLLAMA_BASE_URL")
    if url is None:
        url = os.environ.get("OLLAMA_HOST", "").strip().rstrip("/")
        if "://" not in url:
            host = url if url and not url.startswith(":") else f"127.0.0.1{url}"
            has_port = ":" in host.rpartition("]")[2]
            url = f"http://{host}" if has_port else f"http://{host}:11434"
    return _checked_url("OLLAMA_HOST", url).rstrip("/").removesuffix("/v1") + "/v1"


def _url_in(variable: str) -> str | None:
    url = os.environ.get(variable)
    return _checked_url(variable, url) if url else None


def _checked_url(variable: str, url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not (usable and url.isprintable()):
        raise ModelRefused(f"{variable} is not a usable URL. Write it as http://HOST:PORT/PATH or https://…")
    return url


def _key(*variables: str) -> Key:
    variable = next((variable for variable in variables if os.environ.get(variable)), variables[0])
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise ModelRefused(f"{variable} holds a character that no key has. Copy the key again.")
    return Key(variable, value)


def _required_key(name: str, *variables: str) -> Key:
    key = _key(*variables)
    if not key.value:
        raise ModelRefused(f"{name} needs a key. Set {key.variable} in the workers' environment or in .env.")
    return key
