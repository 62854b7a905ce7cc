"""A prompt and an agent's model settings, as one provider must be sent them."""

import json
from dataclasses import dataclass
from typing import Any, cast

from pydantic_ai.messages import ModelMessage, ModelRequest, SystemPromptPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.profiles.anthropic import ANTHROPIC_THINKING_BUDGET_MAP
from pydantic_ai.settings import ModelSettings as ProviderSettings
from pydantic_ai.tools import ToolDefinition

from prao.agent.config import ModelSettings
from prao.models.concessions import Concessions
from prao.models.endpoints import Endpoint
from prao.models.messages import to_messages, well_formed
from prao.models.schemas import acceptable, in_words
from prao.run.chat import ChatMessage, Prompt, ToolOffer

# Anthropic requires a ceiling, and its SDK would stream under a much higher one.
_ANTHROPIC_REPLY_TOKENS = 16_000
_ANTHROPIC_LEAST_THINKING = 1024


@dataclass(frozen=True)
class Request:
    messages: list[ModelMessage]
    parameters: ModelRequestParameters
    settings: ProviderSettings


def build_request(endpoint: Endpoint, prompt: Prompt, settings: ModelSettings, made: Concessions) -> Request:
    offers = [in_words(one) if one.name in made.tools_in_words else acceptable(one) for one in prompt.tools]
    parameters = ModelRequestParameters(function_tools=[_definition(offer) for offer in offers])
    transcript = prompt.messages or [ChatMessage(role="user", text=prompt.user)]
    schema = well_formed(prompt.answer_schema)
    if schema is not None:
        # Under an enforced schema, many models can no longer call tools.
        enforced = not offers and endpoint.can_enforce(schema)
        if enforced:
            parameters.output_mode = "native"
            parameters.output_object = OutputObjectDefinition(schema, name="answer")
        # A self-hosted server enforces a schema without showing it to the model, or ignores it.
        if not enforced or endpoint.self_hosted:
            *earlier, last = transcript
            rule = f"Answer with only a JSON object that follows this schema:\n{json.dumps(schema)}"
            transcript = [*earlier, last.model_copy(update={"text": f"{last.text}\n\n{rule}"})]
    messages = to_messages(endpoint, transcript, made)
    if prompt.system:
        messages.insert(0, ModelRequest(parts=[SystemPromptPart(well_formed(prompt.system))]))
    if made.no_thinking:
        settings = settings.model_copy(update={"thinking": None})
    return Request(messages, parameters, _settings(endpoint, settings, grows=bool(prompt.messages)))


def _definition(tool: ToolOffer) -> ToolDefinition:
    return ToolDefinition(
        name=tool.name,
        description=well_formed(tool.description),
        parameters_json_schema=well_formed(tool.parameters),
        strict=False,  # Strict mode would shut out free-form arguments. Calls are validated later.
    )


def _settings(endpoint: Endpoint, ours: ModelSettings, *, grows: bool) -> ProviderSettings:
    """Only a transcript that `grows` is worth the price of writing it to the provider's cache."""
    settings = ours.model_dump(include={"temperature", "max_tokens", "thinking"}, exclude_none=True)
    settings["max_retries"] = 0
    if endpoint.self_hosted:
        # The library would drop the setting for every model that it does not know.
        thinking = settings.pop("thinking", None)
        if thinking is not None:
            settings["openai_reasoning_effort"] = {True: "medium", False: "none"}.get(thinking, thinking)
    elif endpoint.model.system == "openai":
        settings["openai_store"] = False
        if endpoint.model.profile.get("supports_cache"):
            settings["cache"] = {"messages": grows}
    elif endpoint.model.system == "anthropic":
        settings["anthropic_cache_instructions"] = settings["anthropic_cache_tool_definitions"] = True
        settings["anthropic_cache_messages"] = grows
        _fit_anthropic(endpoint, settings)
    return cast(ProviderSettings, settings)


def _fit_anthropic(endpoint: Endpoint, settings: dict[str, Any]) -> None:
    profile, thinking = endpoint.model.profile, settings.get("thinking")
    thinks = thinking and profile.get("supports_thinking")
    budget = ANTHROPIC_THINKING_BUDGET_MAP[settings["thinking"]] if thinks else 0
    ceiling = settings.setdefault("max_tokens", _ANTHROPIC_REPLY_TOKENS + budget)
    if thinks:  # Anthropic takes no temperature while a model thinks, and otherwise none above 1.
        settings.pop("temperature", None)
    elif "temperature" in settings and not profile.get("anthropic_disallows_sampling_settings"):
        settings["temperature"] = min(settings["temperature"], 1)
        settings["extra_headers"] = {"anthropic-version": "2023-06-01"}  # Later versions take none.
    if budget >= ceiling and not profile.get("anthropic_supports_adaptive_thinking"):
        budget = max(ceiling // 2, _ANTHROPIC_LEAST_THINKING)
        settings["anthropic_thinking"] = {"type": "enabled", "budget_tokens": budget}
