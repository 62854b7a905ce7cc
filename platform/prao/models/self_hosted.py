"""Chat Completions as servers other than OpenAI's speak it."""

import json
from typing import Any

from openai import OpenAIError
from openai.types.chat import ChatCompletion
from pydantic_ai.exceptions import ModelHTTPError, ModelRequestRejectedError
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.ollama import OllamaModel
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.settings import ModelSettings

from prao.models.tokens import estimate_input_tokens


class CompatibleModel(OpenAIChatModel):
    """Keeps a reply that lacks only what we do not read, such as the ids of its calls."""

    def validate_completion(self, response: ChatCompletion) -> Any:
        body = _filled(response.to_dict(warnings=False), id="", created=0, model=self.model_name)
        if (error := body.get("error")) and not body.get("choices"):
            # A gateway that has already sent its 200 can only report a failure in the body.
            code = error.get("code") if isinstance(error, dict) else None
            raise ModelHTTPError(code if isinstance(code, int) else 502, self.model_name, body)
        body["object"] = "chat.completion"
        body["choices"] = [_mended_choice(choice) for choice in body.get("choices") or []]
        if usage := body.get("usage"):
            body["usage"] = _filled(usage, prompt_tokens=0, completion_tokens=0, total_tokens=0)
        return super().validate_completion(ChatCompletion.construct(**body))


def _mended_choice(choice: dict[str, Any]) -> dict[str, Any]:
    message = choice.get("message") or {}
    calls = [_mended_call(call) for call in message.get("tool_calls") or []]
    return _filled(choice, index=0) | {"message": message | {"role": "assistant", "tool_calls": calls}}


def _mended_call(call: dict[str, Any]) -> dict[str, Any]:
    function = _filled(call.get("function") or {}, name="", arguments="")
    if not isinstance(function["arguments"], str):
        function["arguments"] = json.dumps(function["arguments"])
    return {"id": "", "type": "function", "function": function}


def _filled(given: dict[str, Any], **defaults: object) -> dict[str, Any]:
    return defaults | {key: value for key, value in given.items() if value is not None}


class WholePromptOllamaModel(CompatibleModel, OllamaModel):
    """Refuses the reply to a prompt that was cut short, as Ollama's /v1 does in silence."""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        response = await super().request(messages, model_settings, model_request_parameters)
        sent = estimate_input_tokens(messages, model_request_parameters)
        context = await self._context_length()
        if context and _was_cut(sent, response.usage.input_tokens, context):
            raise ModelRequestRejectedError(
                self.model_name,
                f"Ollama dropped part of the prompt to fit a context of {context} tokens. Restart it with "
                "a larger OLLAMA_CONTEXT_LENGTH, or raise num_ctx in the model's Modelfile.",
            )
        return response

    async def _context_length(self) -> int | None:
        """None where the server does not say, as behind a proxy that passes only /v1."""
        url = str(self.client.base_url.join("../api/ps"))
        names = (self.model_name.lower(), f"{self.model_name.lower()}:latest")
        try:
            loaded: Any = await self.client.get(url, cast_to=object, options={"max_retries": 0, "timeout": 5})
            return next(
                int(one["context_length"]) for one in loaded["models"] if one["name"].lower() in names
            )
        except (OpenAIError, LookupError, StopIteration, TypeError, ValueError):
            return None


def _was_cut(sent: int, read: int, context: int) -> bool:
    """Older releases cut a prompt to the context's length; newer ones to half of it and a few tokens."""
    return read >= context - 1 or (0 <= read - context // 2 <= 4 and sent > read * 1.2)
