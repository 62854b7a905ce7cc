"""A model's outage needs nobody."""

import pytest

from prao.engine.calls_in_flight import LEAST_PATIENCE, CallsInFlight
from prao.run.chat import ModelBusy
from tests.support.agents import write_agent
from tests.support.runs import play


class Model:
    def __init__(self):
        self.is_down, self.calls = True, 0

    def __call__(self, prompt):
        self.calls += 1
        return ModelBusy("It answered 429.") if self.is_down else "Done."


@pytest.fixture
def model():
    return Model()


def statuses(h, runs):
    return {h.get(run.id).status for run in runs}


def test_two_minutes_of_refusals_send_nobody_to_the_inbox(harness, model, tmp_path):
    write_agent(tmp_path / "agents", "plain", "playbook: {steps: [], output: 1}")
    h = harness("limits: {time: 30s}", model=model)
    runs = [h.submit("shop") for _ in range(40)]
    h.advance("2m")
    assert model.calls < 15
    assert "which is down" in h.get(runs[-1].id).waiting_for
    assert (play(h, agent="plain").status, list(h.fleet().models_down)) == ("succeeded", ["scripted:model"])
    model.is_down, finished = False, []
    while statuses(h, runs) != {"succeeded"} and len(finished) < 60:
        h.advance(1)
        finished.append(len(list(h.runs(agent="shop", status="succeeded"))))
    rising = [count for count in finished if count]
    assert (rising[0] < 8, rising[-1], list(h.escalations()), h.fleet().models_down) == (True, 40, [], {})


def test_a_person_is_told_once_and_the_entry_goes_when_the_model_is_back(harness, model):
    h = harness("", model=model, model_patience="5m")
    runs = [h.submit("shop") for _ in range(6)]
    h.advance("4m")
    assert list(h.escalations()) == []
    h.advance("2m")
    (entry,) = h.escalations()
    assert (entry.reason, "429" in entry.summary) == ("no_model", True)
    h.advance("10m")
    assert [each.id for each in h.escalations()] == [entry.id]
    model.is_down = False
    h.advance("1m")
    assert (statuses(h, runs), h.escalation(entry.id).status) == ({"succeeded"}, "withdrawn")


def test_abort_cancels_the_runs_that_wait(harness, model):
    h = harness("", model=model, model_patience="1m")
    run = play(h)
    h.resolve(next(h.escalations()).id, "abort", by="ann")
    h.advance("1m")
    assert h.get(run.id).status == "cancelled"


def test_while_a_model_is_down_its_fallback_is_asked_first(harness):
    h = harness("model: {loop: 'openai:first', fallback: 'openai:second'}", model=[])
    asked, ask = [], h._chat.ask

    def only_the_second(name, prompt, **how):
        asked.append(name)
        h._chat._chat._next_line = lambda _: "Done." if name == "openai:second" else ModelBusy("503")
        return ask(name, prompt, **how)

    h._chat.ask = only_the_second
    runs = [h.submit("shop") for _ in range(12)]
    h.work()
    assert (statuses(h, runs), asked.count("openai:second")) == ({"succeeded"}, 12)
    assert 5 <= asked.count("openai:first") <= 7


def test_only_the_call_that_takes_the_last_thread_is_short_of_patience():
    calls = CallsInFlight()
    calls.threads = 2
    with calls.calling("m") as first, calls.calling("m") as last:
        assert (first, last, calls.is_silent("m", 20)) == (None, LEAST_PATIENCE, True)
        calls.heard("m", 50)
    with calls.calling("m"), calls.calling("m") as last:
        assert (last, calls.is_silent("m", 150)) == (150, False)
