"""Calls to model providers, from any thread. Their SDKs load on the first call."""

import os
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from prao.agent.config import ModelSettings
from prao.base.errors import InvalidInput, suggest
from prao.base.settings import Settings
from prao.models.prices import listed_window
from prao.run.chat import ModelRefused, Prompt, Reply

if TYPE_CHECKING:
    from prao.models.endpoints import Endpoint

PROVIDERS = ("anthropic", "google", "ollama", "openai")

_setting_up = threading.Lock()
# A child forked in the middle of set-up would inherit a held lock and half-imported SDKs.
os.register_at_fork(
    before=_setting_up.acquire, after_in_parent=_setting_up.release, after_in_child=_setting_up.release
)


def check_model_name(name: str) -> None:
    provider, _, model = name.partition(":")
    if not model.strip():
        raise InvalidInput(
            f'The model "{name}" is not of the form provider:name. The providers are {", ".join(PROVIDERS)}.'
        )
    if provider not in PROVIDERS:
        raise InvalidInput(
            f'The model "{name}" names an unknown provider. {suggest(provider, PROVIDERS)} '
            "For any OpenAI-compatible server, use openai:NAME and set PRAO_MODEL_URL."
        )


class Providers:
    """The `Chat` that reaches real models."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        # By process id: neither connections nor the loop that they belong to survive a fork.
        self._endpoints: dict[tuple[int, str], Endpoint] = {}

    def window(self, model: str) -> int | None:
        with _setting_up:
            return listed_window(model)

    def ask(
        self,
        model: str,
        prompt: Prompt,
        *,
        timeout: float,
        settings: ModelSettings | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        try:
            check_model_name(model)
        except InvalidInput as error:
            raise ModelRefused(str(error)) from None
        process = os.getpid()
        with _setting_up:
            from prao.models.endpoints import connect
            from prao.models.exchange import exchange

            if (process, model) not in self._endpoints:
                self._endpoints[process, model] = connect(model, self._settings.model_url)
        if settings:
            timeout = min(timeout, settings.timeout)
        endpoint = self._endpoints[process, model]
        return exchange(
            endpoint, prompt, settings or ModelSettings(), timeout, self._settings.prices, on_text
        )
