"""A real Ollama with the smallest real model."""

from contextlib import ExitStack

import pytest
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from rattler.exceptions import GatewayError, SolverError

from ops.local_model import local_model
from tests.support.needs import missing

CONTEXT = 512
REPLY_TOKENS = 24


@pytest.fixture
def smallest_model(monkeypatch):
    """The model's name, with the environment pointing at its server."""
    with ExitStack() as stack:
        try:
            settings = stack.enter_context(local_model("135M", context=CONTEXT, reply_tokens=REPLY_TOKENS))
        except (GatewayError, SolverError, HfHubHTTPError, LocalEntryNotFoundError) as error:
            missing(f"Ollama or SmolLM2 could not be downloaded: {error}")
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        yield settings["PRAO_MODEL"]
