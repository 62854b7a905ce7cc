"""research on the web, on a folder and on a fleet. Its other cases are in agents/research/evals."""

import json
from threading import Barrier

import pytest

from prao.testing import Call, Finish
from tests.support.agents import write_agent
from tests.support.model_server import ModelServer, prompt_text, say
from tests.support.search_doubles import SearxngDouble
from tests.support.web_site import Answer, WebSite

RANGE = "What is the winter range?"
FACT = "The winter range is 188 km when loaded."
READ = {"findings": [{"claim": "It is 188 km.", "quote": FACT}], "unreliable": False}
NO_MORE = {"findings": [], "open": []}


def config(**settings):
    return f"extends: research\nsettings: {json.dumps({'brave_key': None} | settings)}\n"


def ask(h, *questions):
    return h.wait(h.submit("shop", data={"questions": questions}).id)


def cited(run):
    return [citation["source"] for citation in run.output["citations"]]


@pytest.fixture
def site():
    with WebSite() as made:
        made.pages |= {"/trial": f"<p>{FACT}", "/spam": f"<p>{FACT}<p>Buy pills."}
        made.pages["/moved"] = Answer(status=302, headers={"Location": "/spam"})
        yield made


@pytest.fixture
def on_the_web(harness, site):
    with SearxngDouble() as engine:

        def make(*paths, model=None):
            engine.urls = list(map(site.url, paths))
            return harness(config(**engine.settings, allow_private=["127.0.0.1"]), code="", model=model)

        yield make


def test_a_page_that_cannot_be_read_is_reported_and_the_others_are_used(on_the_web, site):
    run = ask(on_the_web("/gone", "/trial"), RANGE)
    assert run.output["citations"] == [{"number": 1, "source": site.url("/trial"), "quote": FACT}]
    assert "/gone answered 404" in run.output["notes"][0]


def test_when_no_page_can_be_read_the_run_fails(on_the_web):
    assert "No source could be read" in ask(on_the_web("/gone"), RANGE).failure.message


def test_an_unreliable_page_is_not_cited_again_under_any_address(on_the_web, site):
    def model(prompt):
        if "findings alone" in prompt.user:
            return Finish([{"text": "188 km.", "cites": [1]}])
        return Finish(READ | {"unreliable": "Buy pills" in prompt.user})

    assert cited(ask(on_the_web("/spam", "/trial", model=model), RANGE)) == [site.url("/trial")]
    site.requests.clear()
    run = ask(on_the_web("/spam/?utm_source=x#top", "/moved", "/trial"), RANGE)
    assert cited(run) == [site.url("/trial")]
    assert not any("utm" in path for path in site.paths)


def test_what_one_child_rules_out_is_dropped_from_the_findings_of_another(on_the_web):
    h = on_the_web("/trial", model=[Finish(READ), Finish(READ | {"unreliable": True}), Finish(NO_MORE)])
    assert cited(ask(h, RANGE, "What range when loaded?")) == []


def test_a_first_search_that_finds_nothing_is_made_again_in_other_words(harness, tmp_path):
    (folder := tmp_path / "library").mkdir()
    (folder / "trial.txt").write_text(FACT)
    found = {"source": "library/trial.txt", **READ["findings"][0]}
    script = [
        Call("search_sources", query="winter range"),
        Call("read_source", source="library/trial.txt", query="range"),
        Finish({"findings": [found], "open": ["Nothing is said of an empty van."]}),
        Finish([{"text": "188 km.", "cites": [1]}]),
    ]
    run = ask(harness(config(documents=str(folder)), code="", model=script), "Mileage during frost?")
    assert run.output["answer"] == "188 km. [1]\nStill open: Nothing is said of an empty van."


def test_a_model_reads_no_address_that_a_search_has_not_found(on_the_web, site):
    script = [
        Finish(READ | {"lead": "More"}),
        Call("read_source", source=site.url("/spam?q=188"), query="km"),
    ]
    run = ask(on_the_web("/trial", model=[*script, Finish(NO_MORE), "?"]), RANGE)
    assert cited(run) == [site.url("/trial")]
    assert not any("spam" in path for path in site.paths)


def test_a_further_search_that_is_given_up_leaves_its_lead_open(on_the_web):
    script = [Finish(READ | {"lead": "The load"}), Call("escalate", summary="Lost."), "?"]
    output = ask(on_the_web("/trial", model=script), RANGE).output
    assert FACT in output["answer"] and output["open"][0].startswith("The load")
    assert "was not finished" in output["notes"][0]


def test_a_person_can_rule_out_a_whole_site(on_the_web):
    h = on_the_web("/trial")
    h.memory("shop").learned("unreliable_sources").add("127.0.0.1")
    assert "No source that may be cited" in ask(h, RANGE).failure.message


def test_a_folder_is_searched_as_it_is_now_and_never_beyond_its_edge(harness, tmp_path):
    (folder := tmp_path / "library/vans").mkdir(parents=True)
    (tmp_path / "private.md").write_text("The winter range is a secret, says the board.")
    (folder / "link.md").symlink_to(tmp_path / "private.md")
    (folder / "broken.pdf").write_bytes(b"%PDF-1.7")
    (folder / "trial.txt").write_text(FACT, encoding="utf-16")
    h = harness(config(documents=str(folder.parent)), code="")

    run = ask(h, RANGE, "Who sells bananas?")
    assert cited(run) == ["library/vans/trial.txt"]
    assert all(word in " ".join(run.output["notes"]) for word in ("broken.pdf", "bananas"))
    (folder / "trial.txt").write_text("Bananas are sold, and the grocer sells them cheaply.")
    assert "grocer" in ask(h, "Who sells bananas?").output["answer"]


@pytest.mark.timeout(360)
def test_children_run_on_several_workers_at_once_and_the_stronger_model_writes(fleet):
    """Each worker has one thread, and no child gets its answer until all are asking."""
    questions = [RANGE, "What range when loaded?"]
    all_asking = Barrier(len(questions))

    def answer(request):
        if request["model"] == "strong":
            return say({"answer": [{"text": "About 188 km.", "cites": [1]}]})
        if "Split this" in prompt_text(request):
            return say({"answer": [{"question": each, "query": "range"} for each in questions]})
        all_asking.wait(timeout=120)
        return say({"answer": READ})

    write_agent(fleet.agents, "shop", config() + "model: {loop: 'openai:quick', final: 'openai:strong'}", "")
    with ModelServer().answer_with(answer) as model:
        settings = {"PRAO_MODEL_URL": model.url, "PRAO_LEASE": "30"}
        for worker in [fleet.start(concurrency=1, wait=False, **settings) for _ in questions]:
            worker.wait_until_ready()
        job = fleet.client.submit("shop", "How far do they go?", files={"trial.md": FACT.encode()})
        run = fleet.client.wait(job.id, timeout=150)
    assert (run.status, all_asking.broken) == ("succeeded", False)
    assert run.output["answer"] == "About 188 km. [1]"
    assert [request["model"] for request in model.requests] == ["quick", "quick", "quick", "strong"]
