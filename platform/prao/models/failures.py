"""Which of a provider's failures are worth another try, and what to tell a person about each."""

import re
from urllib.parse import urlsplit

from pydantic_ai.exceptions import (
    ModelAPIError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelQuotaExceededError,
    ModelRateLimitError,
    ModelRequestRejectedError,
    ModelServerError,
    ModelUnavailableError,
    UserError,
)
from pydantic_ai.messages import ModelResponse

from prao.base.values import encodable
from prao.models.endpoints import Endpoint
from prao.run.chat import ModelBusy, ModelRefused, PromptTooLong

_LONGEST_QUOTE = 400
# The library knows the large providers' codes. These are the words of gateways and self-hosted servers.
_NO_CREDIT = re.compile(r"insufficient.(quota|credit|balance|funds)|credit balance|budget.*exceeded", re.I)
_TOO_LONG = re.compile(
    r"(exceed|longer than|greater than|maximum).{0,40}context.(size|length|window|limit)"
    r"|context.(size|length|window).{0,20}exceeded|(prompt|input) is too long|maximum model length",
    re.I,
)
_BROKEN_ENDINGS = ("error", "abort", "cancelled", "network_error", "insufficient_system_resource")


def failure_of(endpoint: Endpoint, error: Exception) -> ModelBusy | ModelRefused | None:
    """None when the provider did answer, with something that cannot be read."""
    model, detail = _whereabouts(endpoint), describe(endpoint, error)
    if isinstance(error, TimeoutError):
        return ModelBusy(f"{model} did not answer in time.")
    status = error.status_code if isinstance(error, ModelHTTPError) else None
    said = (
        f"{model} answered {status}: {detail}." if status else f"{model} cannot take this request: {detail}."
    )
    if is_out_of_credit(endpoint, error):
        return ModelRefused(
            f"{said} The account of {endpoint.key.variable} has used up its credit or quota. "
            "Add credit or raise its limit, or name another model in `model.fallback`."
        )
    overflow = status in (400, 422, 500) and _TOO_LONG.search(detail)
    if isinstance(error, ModelContextWindowExceededError) or status == 413 or overflow:
        return PromptTooLong(
            f"{said} Lower `limits.context`, use a model with a longer context, or offer fewer tools."
        )
    if isinstance(error, ModelHTTPError):
        if error.status_code in (408, 429) or error.status_code >= 500:
            return ModelBusy(said, after=error.retry_after)
        return ModelRefused(f"{said} {_remedy(endpoint, error)}")
    if isinstance(error, ModelRequestRejectedError | UserError):
        return ModelRefused(said)
    if isinstance(
        error, ModelConnectionError | ModelRateLimitError | ModelServerError | ModelUnavailableError
    ):
        return ModelBusy(f"{model} gave no answer: {detail}. Check that it is up and can be reached.")
    if isinstance(error, ModelAPIError) and error.provider_error_code:
        return broken_off(endpoint, detail)
    return None


def is_out_of_credit(endpoint: Endpoint, error: Exception) -> bool:
    if isinstance(error, ModelHTTPError) and not isinstance(error, ModelQuotaExceededError):
        return error.status_code == 402 or bool(_NO_CREDIT.search(describe(endpoint, error)))
    return isinstance(error, ModelQuotaExceededError)


def failure_in(
    endpoint: Endpoint, response: ModelResponse, *, streamed: bool
) -> ModelBusy | ModelRefused | None:
    """Why a reply that did arrive is no answer, if it is none."""
    details = response.provider_details or {}
    ending = details.get("finish_reason")
    if response.finish_reason == "content_filter":
        reasons = [details.get(key) for key in ("finish_reason", "block_reason", "refusal")]
        reason = describe(endpoint, ": ".join(str(one) for one in reasons if one))
        return ModelRefused(
            f"{_whereabouts(endpoint)} refused to answer, or its content filter stopped the reply: {reason}. "
            "Change the request, or use another model."
        )
    # A self-hosted server may have a word of its own for a good ending, such as `eos`.
    unknown = ending and response.finish_reason is None and not endpoint.self_hosted
    if response.finish_reason == "error" or ending in _BROKEN_ENDINGS or unknown:
        return broken_off(endpoint, describe(endpoint, f"it ended with {ending or 'an error'}"))
    if streamed and not ending:
        return broken_off(endpoint, "the stream ended before the reply did")
    return None


def broken_off(endpoint: Endpoint, reason: str) -> ModelBusy:
    return ModelBusy(f"{_whereabouts(endpoint)} broke off its reply: {reason}.")


def _whereabouts(endpoint: Endpoint) -> str:
    return f"{endpoint.name} at {urlsplit(endpoint.model.base_url or '').netloc.rpartition('@')[2]}"


def describe(endpoint: Endpoint, error: Exception | str) -> str:
    """The provider's own words: short, on one line, and without the key."""
    said: object = error.body if isinstance(error, ModelHTTPError) else error
    for field in ("error", "message"):
        if isinstance(said, dict):
            said = said.get(field, said)
    text = str(said or "no reason given")
    for secret in (endpoint.key.value, urlsplit(endpoint.model.base_url or "").password):
        if secret:
            text = text.replace(secret, "[secret]")
    return encodable(" ".join(text.split())[:_LONGEST_QUOTE].rstrip("."))


def _remedy(endpoint: Endpoint, error: ModelHTTPError) -> str:
    if error.status_code in (401, 403):
        return f"Check {endpoint.key.variable}, and that its account may use this model."
    if error.status_code == 404 and endpoint.model.system == "ollama":
        return f"Run `ollama pull {endpoint.model.model_name}`, or correct the model's name."
    if error.status_code == 404:
        return "Check the model's name and the base URL, which for a compatible server usually ends in /v1."
    return "Check the key, and that this model supports the agent's tools and schemas."
