"""Which of a provider's failures are worth another try, and what to tell a person about each."""

from urllib.parse import urlsplit

from pydantic_ai.exceptions import (
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelRateLimitError,
    ModelRequestRejectedError,
    ModelServerError,
    ModelUnavailableError,
    UserError,
)

from prao.domain.chat import ModelBusy, ModelRefused
from prao.models.endpoints import Endpoint

_LONGEST_QUOTE = 400


def failure_of(endpoint: Endpoint, error: Exception) -> ModelBusy | ModelRefused | None:
    """None when the provider did answer, with something that cannot be read."""
    address = urlsplit(endpoint.model.base_url or "").netloc.rpartition("@")[2]
    model, detail = f"{endpoint.name} at {address}", describe(endpoint, error)
    if isinstance(error, TimeoutError):
        return ModelBusy(f"{model} did not answer in time.")
    if isinstance(error, ModelHTTPError):
        answered = f"{model} answered {error.status_code}: {detail}."
        if error.status_code in (408, 429) or error.status_code >= 500:
            return ModelBusy(answered, after=error.retry_after)
        return ModelRefused(f"{answered} {_remedy(endpoint, error)}")
    if isinstance(error, ModelRequestRejectedError | UserError):
        return ModelRefused(f"{model} cannot take this request: {detail}.")
    if isinstance(
        error, ModelConnectionError | ModelRateLimitError | ModelServerError | ModelUnavailableError
    ):
        return ModelBusy(f"{model} gave no answer: {detail}. Check that it is up and can be reached.")
    return None


def describe(endpoint: Endpoint, error: Exception) -> str:
    """The provider's own words: short, on one line, and without the key."""
    said: object = error.body if isinstance(error, ModelHTTPError) else error
    for field in ("error", "message"):
        if isinstance(said, dict):
            said = said.get(field, said)
    text = str(said or "no reason given")
    for secret in (endpoint.key.value, urlsplit(endpoint.model.base_url or "").password):
        if secret:
            text = text.replace(secret, "[secret]")
    return " ".join(text.split())[:_LONGEST_QUOTE].rstrip(".").encode(errors="replace").decode()


def _remedy(endpoint: Endpoint, error: ModelHTTPError) -> str:
    if isinstance(error, ModelContextWindowExceededError) or error.status_code == 413:
        return "Use a model with a longer context, or give the agent fewer tools or less memory."
    if error.status_code in (401, 402, 403):
        return f"Check {endpoint.key.variable}, and that its account may use this model."
    if error.status_code == 404 and endpoint.model.system == "ollama":
        return f"Run `ollama pull {endpoint.model.model_name}`, or correct the model's name."
    if error.status_code == 404:
        return "Check the model's name and the base URL, which for a compatible server usually ends in /v1."
    return "Check the key, and that this model supports the agent's tools and schemas."
