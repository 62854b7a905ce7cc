"""The protocol against a real server and model. The model is too small for its words to be judged."""

import json

import pytest

from prao.base.settings import Settings
from prao.models.providers import Providers
from prao.run.chat import ModelRefused, Prompt, ToolOffer
from tests.support.ollama import CONTEXT, REPLY_TOKENS, smallest_model  # noqa: F401

MOOD = {"type": "object", "properties": {"mood": {"enum": ["happy", "sad"]}}, "required": ["mood"]}


@pytest.mark.timeout(600)  # The first run downloads Ollama and the model.
def test_a_real_model_is_offered_tools_follows_a_schema_and_reports_its_limits(smallest_model):  # noqa: F811
    providers = Providers(Settings(_env_file=None))

    def ask(user, model=smallest_model, **more):
        return providers.ask(model, Prompt(system="You are helpful.", user=user, **more), timeout=150)

    def sampled(user, *, cut_off, **more):
        """The length of a reply varies from one call to the next."""
        replies = (ask(user, **more) for _ in range(20))
        return next(reply for reply in replies if reply.cut_off == cut_off)

    story = sampled("Tell a long story.", cut_off=True)
    assert story.text
    assert (story.output_tokens, story.usd) == (REPLY_TOKENS, None)

    offered = ask(
        "Tell a long story.", tools=[ToolOffer(name="set_mood", description="Set it.", parameters=MOOD)]
    )
    assert offered.input_tokens > story.input_tokens

    mood = sampled("I won a prize!", cut_off=False, answer_schema=MOOD)
    assert json.loads(mood.text)["mood"] in ("happy", "sad")

    with pytest.raises(ModelRefused, match=f"context of {CONTEXT} tokens"):
        ask("word " * 2 * CONTEXT)
    with pytest.raises(ModelRefused, match="ollama pull absent"):
        ask("Hello", model="ollama:absent")
