"""The relay through which a person plays the model, between prao's own client for models and its commands."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from prao.base.settings import Settings
from prao.models.providers import Providers
from prao.run.chat import Prompt
from tests.support.needs import ROOT

RELAY = [sys.executable, ROOT / "ops" / "relay_model.py"]


@pytest.fixture
def url():
    with subprocess.Popen([*RELAY, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().strip().removeprefix("PRAO_MODEL_URL=")
        server.kill()


def test_two_conversations_are_answered_at_once_and_only_news_is_shown(url):
    def relay(*words):
        command = [*RELAY, "--port", str(httpx2.URL(url).port), *words]
        return subprocess.run(command, capture_output=True, text=True)

    providers, pool = Providers(Settings(model_url=url)), ThreadPoolExecutor()

    def ask(name, text):
        return pool.submit(providers.ask, f"openai:{name}", Prompt(system="Be brief.", user=text), timeout=90)

    ann, bob = ask("ann", "Where is 1042?"), ask("bob", "Hello.")
    shown = relay("show", "ann", "bob", "--wait", "60").stdout
    assert "Where is 1042?" in shown and "Hello." in shown and shown.count("Be brief.") == 1

    assert "No reply was sent" in relay("reply", "bob", "Wrong.", "ann", "[{broken").stdout
    assert "No reply was sent" in relay("reply", "bob", "Wrong.", "cy", "Hello.").stdout
    relay("reply", "ann", '[{"get_order": {"id": "1042"}}]', "bob", "Good day.", "--wait", "0")
    assert [(each.tool, each.args) for each in ann.result().requests] == [("get_order", {"id": "1042"})]
    assert bob.result().text == "Good day."

    ann = ask("ann", "And 1043?")
    shown = relay("show", "ann", "--wait", "60").stdout
    relay("reply", "ann", "Shipped.", "--wait", "0")
    assert "And 1043?" in shown and "Be brief." not in shown
    assert ann.result().text == "Shipped."
