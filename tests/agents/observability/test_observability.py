"""The observability agent, with a real Prometheus that scrapes two chains of three services."""

import json
import re
import socket
from contextlib import ExitStack
from io import BytesIO

import httpx2
import pytest
from PIL import Image

from prao.testing import Call, Finish, Harness
from tests.support.jira_double import JiraDouble
from tests.support.needs import shared_data
from tests.support.prometheus import running_prometheus
from tests.support.service_chain import Service
from tests.support.slack_double import SlackDouble
from tests.support.waiting import until

pytestmark = pytest.mark.timeout(600)

AGENT = "observability"
TIERS = {"db": 20, "api": 30, "web": 40}
FAULTY = {"red": "db", "blue": "api"}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    """Its URL, once it has seen all six services well, and then one of each chain slow."""
    folder = tmp_path_factory.mktemp("prometheus")
    with ExitStack() as stack:
        services = {}
        for chain in FAULTY:
            below = None
            for tier, cost in TIERS.items():
                name = f"{chain}-{tier}"
                below = services[name] = stack.enter_context(Service(name, cost, below))
        targets = {name: service.address for name, service in services.items()}
        url = stack.enter_context(running_prometheus(folder, targets))
        client = stack.enter_context(httpx2.Client())

        def count(query):
            return len(client.get(f"{url}/api/v1/query", params={"query": query}).json()["data"]["result"])

        until(lambda: count("count_over_time(request_ms[5m]) >= 35") == 6, timeout=240)
        for chain, tier in FAULTY.items():
            services[f"{chain}-{tier}"].own_ms *= 10
        until(lambda: count("count_over_time((request_ms > 150)[5m:200ms]) >= 10") == 5, timeout=240)
    # The same data, served without the cost of scraping six services five times a second.
    with running_prometheus(folder, {}) as url:
        yield url


@pytest.fixture
def watcher(tmp_path, redis_url, namespace):
    with ExitStack() as stack:

        def make(model=None, **settings):
            (folder := tmp_path / AGENT).mkdir()
            (folder / "agent.yaml").write_text(
                json.dumps({"name": AGENT, "extends": AGENT, "settings": settings})
            )
            return stack.enter_context(Harness(folder, model=model, redis_url=redis_url, namespace=namespace))

        yield make


def watching(url, query):
    inherited = dict.fromkeys(("up", "errors_per_second", "latency_p95"))
    return {"prometheus_url": url, "queries": inherited | {"latency": query}, "lookback": "30m", "step": 0.2}


def learn_the_graph(harness):
    calls = [(f"{chain}-{a}", f"{chain}-{b}") for chain in FAULTY for a, b in (("web", "api"), ("api", "db"))]
    facts = [{"entity": caller, "predicate": "depends on", "value": callee} for caller, callee in calls]
    harness.memory(AGENT).assert_facts(facts)


def alert(harness, service, **priority):
    sent = {"status": "firing", "alerts": [{"labels": {"alertname": "Slow", "job": service}}]}
    return harness.emit("alert.firing", subject=f"group of {service}", data=sent, **priority).run_ids[0]


def test_a_planted_fault_is_ranked_first_and_opens_one_incident_with_a_plot(prometheus, watcher):
    with SlackDouble(["incidents"]) as slack, JiraDouble() as jira:
        harness = watcher(
            **watching(prometheus, 'request_ms{job=~"red-.*"}'), **slack.settings, **jira.settings
        )
        learn_the_graph(harness)
        runs = [harness.wait(id) for id in [alert(harness, f"red-{tier}") for tier in ("web", "api", "db")]]
        harness.advance("5m")
        (tick,) = [run for run in harness.runs() if run.signal.type == "tick"]

    for run in [*runs, tick]:
        assert run.status == "succeeded"
        (cause,) = run.output["causes"]
        assert (cause["service"], cause["incident"]) == ("red-db", "red-db#1")
        assert sorted(cause["affected"]) == ["red-api", "red-web"]
    assert not tick.output["causes"][0]["new"]
    (issue,), (message,) = jira.issues.values(), slack.texts("#incidents")
    assert issue["summary"].startswith("red-db: latency")
    assert "red-web follows" in message and "/browse/OPS-1" in message
    picture = Image.open(BytesIO(harness.files(tick.id)[cause["plot"]]))
    assert (0xD1, 0x34, 0x2F) in {colour for _, colour in picture.getcolors(2**16)}
    assert {one.fields.get("kind") for one in harness.memory(AGENT).recall("", limit=99)} == {
        None,
        "incident",
    }


def test_two_faults_at_once_are_two_causes_and_a_sound_dependency_is_not_blamed(prometheus, watcher):
    harness = watcher(**watching(prometheus, "request_ms"))
    learn_the_graph(harness)
    harness.wait(
        harness.submit(
            AGENT, data={"service": "Blue-API", "version": "v7", "at": slowed_at(prometheus, "blue-api")}
        ).id
    )
    run = harness.wait(harness.submit(AGENT).id)

    red, blue = run.output["causes"]
    assert (red["service"], blue["service"], blue["affected"]) == ("red-db", "blue-api", ["blue-web"])
    assert any("v7 was deployed" in line for line in blue["evidence"])
    assert [call.status for call in run.calls if call.tool == "post_to_slack"] == ["drafted", "drafted"]


def slowed_at(url, job):
    query = f'min_over_time(timestamp(request_ms{{job="{job}"}} > 150)[10m:200ms])'
    return float(
        httpx2.get(f"{url}/api/v1/query", params={"query": query}).json()["data"]["result"][0]["value"][1]
    )


def test_a_sound_service_opens_nothing_and_a_broken_query_beside_it_is_noted(prometheus, watcher):
    settings = watching(prometheus, 'request_ms{job="blue-db"}')
    harness = watcher(**settings | {"queries": settings["queries"] | {"typo": "rate("}})
    run = harness.wait(harness.submit(AGENT).id)
    assert (run.status, run.output["causes"]) == ("succeeded", [])
    assert "Prometheus refused `rate(`" in run.output["notes"][0]


def test_the_default_queries_are_valid(prometheus, watcher):
    harness = watcher(prometheus_url=prometheus, lookback="10m", step=1)
    notes = harness.wait(harness.submit(AGENT).id).output["notes"]
    assert sum("gives no numbers" in note for note in notes) == 2
    assert not any("refused" in note for note in notes)


def test_a_model_gets_summaries_and_errors_that_it_can_act_on(prometheus, watcher):
    queries = ["sum(request_ms", "no_such_metric", "request_ms * 0 / 0", 'request_ms{job="red-db"}']
    asks = [Call("query_metrics", query=query, lookback="30m", step=0.2) for query in queries]
    harness = watcher([*asks, Finish("It is ten times slower.")], prometheus_url=prometheus)
    run = harness.wait(harness.submit(AGENT, "How is red-db?").id)

    bad, unknown, not_a_number, good = run.calls
    assert "parse error" in bad.error
    assert "gives no numbers" in unknown.error and "gives no numbers" in not_a_number.error
    (series,) = good.result["series"]
    assert series["lowest"] < 21 and series["latest"] > 190
    assert any(anomaly["value"] > 190 for anomaly in series["anomalies"])
    assert run.status == "succeeded"


def test_a_model_rules_a_deploy_out_by_querying_a_dependency_that_is_not_watched(prometheus, watcher):
    def model(prompt):
        if not (below := re.search(r'"calls": ?\["([\w-]+)"', prompt.user)):
            return Call("describe_service", service="Red-API")
        name = re.search(r'"metrics": ?\["(\w+)"', prompt.user)[1]
        query = f'{name}{{job=~"{below[1]}|blue-db"}}'
        if not (found := re.search(r'"series": ?"([^"]+)", ?"change": ?"rose"', prompt.user)):
            return Call("compare_metric", query=query, at=re.search(r'"began": ?"([^"]+)"', prompt.user)[1])
        cited = {"query": query, "series": found[1], "change": "rose"}
        return Finish({"verdict": "ruled_out", "explanation": f"It is {below[1]}.", "metrics": [cited]})

    with SlackDouble(["incidents"]) as slack:
        harness = watcher(model, **watching(prometheus, 'request_ms{job="red-api"}'), **slack.settings)
        learn_the_graph(harness)
        deploys = [{"service": "red-api", "version": "v7", "at": slowed_at(prometheus, "red-api")}]
        run = harness.wait(harness.submit(AGENT, data={"deploys": deploys}).id)
        again = harness.wait(harness.submit(AGENT).id)

    page, check = slack.texts("#incidents")
    assert "after deploy v7" in page
    assert "rules out" in check and re.search(r"red-db request_ms\S* rose from", check)
    compared = next(call.result["series"] for call in run.calls if call.tool == "compare_metric")
    assert [each["change"] for each in compared] == ["rose", "steady"]
    assert (run.usage.model_calls, again.usage.model_calls) == (3, 0)


def test_people_are_told_even_if_the_model_cannot_be_used(watcher):
    harness = watcher([], prometheus_url="a-stand-in")
    run = harness.wait(alert(harness, "db"))
    assert harness.escalation(run.escalation_id).reason == "no_model"
    assert {"post_to_slack", "create_jira_issue", "emit"} <= {call.tool for call in run.calls}


def test_an_address_that_is_not_the_api_is_named(prometheus, watcher):
    harness = watcher(**watching(f"{prometheus}/api/v1", "up"))
    assert "without /api/v1" in harness.wait(harness.submit(AGENT).id).failure.message


def test_without_its_prometheus_a_check_fails_and_an_alert_still_opens_an_incident(watcher):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        harness = watcher(**watching(f"http://127.0.0.1:{closed.getsockname()[1]}", "up"))
        check, alerted = harness.wait(harness.submit(AGENT).id), harness.wait(alert(harness, "db"))
    assert "Prometheus could not be reached" in check.failure.message
    assert alerted.output["causes"][0]["incident"] == "db#1"
    assert "could not be reached" in alerted.output["notes"][0]


def test_of_two_runs_that_both_take_a_cause_for_new_one_opens_the_incident(watcher):
    harness = watcher()
    slow = alert(harness, "db", urgency=0, impact=0)
    while not any(call.ok for call in harness.get(slow).calls):
        assert harness.step()
    runs = [harness.wait(alert(harness, "db", urgency=1, impact=1)), harness.wait(slow)]

    assert [(run.status, run.output["causes"][0]["new"]) for run in runs] == [("succeeded", True)] * 2
    assert [call.tool for run in runs for call in run.calls].count("post_to_slack") == 1


def test_after_an_undo_new_trouble_opens_a_new_incident(watcher):
    harness = watcher()
    harness.undo(harness.wait(alert(harness, "db")).id)
    harness.advance("1m")
    assert harness.wait(alert(harness, "db")).output["causes"][0]["incident"] == "db#2"


def test_every_real_alertmanager_payload_is_understood(watcher):
    harness = watcher()
    for file in sorted(shared_data("webhooks/alertmanager").glob("*.json")):
        payload = json.loads(file.read_text())
        run = harness.wait(harness.emit(f"alert.{payload['status']}", data=payload).run_ids[0])
        assert run.status == "succeeded", file
        assert run.output["causes"] if payload["status"] == "firing" else "closed" in run.output
