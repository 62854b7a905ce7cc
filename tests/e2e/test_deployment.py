"""docker-compose.yml, the Kubernetes manifests, the dashboard and the workflows, without a container."""
# ruff: noqa: F811

import json
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import httpx2
import pytest
from dotenv import dotenv_values
from ruamel.yaml import YAML

from prao import Client
from prao.base.settings import Settings
from prao.runtime.doctor import examine
from tests.support.agents import write_agent
from tests.support.compose import PlainStack, compose_config, from_conda, new_project
from tests.support.needs import ROOT, program
from tests.support.neo4j import neo4j  # noqa: F401
from tests.support.postgres import postgres  # noqa: F401
from tests.support.prometheus import prometheus_program
from tests.support.waiting import until

PASSWORDS = list(dotenv_values(ROOT / ".env.example"))
NOTES = """
    playbook:
      steps: [{tool: remember, args: {text: Noted, entity: Acme, predicate: plan, value: "${signal.text}"}}]
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return new_project(tmp_path_factory.mktemp("project"))


@pytest.fixture(scope="module")
def services(project):
    return json.loads(compose_config(project).stdout)["services"]


@pytest.fixture(scope="module")
def manifests():
    command = [from_conda("kubectl", "kubernetes-client"), "kustomize", ROOT / "ops" / "kubernetes"]
    documents = YAML(typ="safe").load_all(subprocess.check_output(command))
    return {(each["kind"], each["metadata"]["name"]): each["spec"] for each in documents}


@pytest.mark.parametrize("name", PASSWORDS)
def test_no_password_has_a_default(project, name):
    assert f"{name} is missing a value" in compose_config(project, **{name: ""}).stderr


def test_a_second_env_file_never_replaces_the_first(project):
    before = dotenv_values(project / ".env")
    again = subprocess.run([sys.executable, project / "ops" / "new_env.py"], capture_output=True)
    assert (again.returncode, dotenv_values(project / ".env")) == (1, before)
    assert len(set(before.values())) == len(PASSWORDS)


def test_images_are_pinned_ports_are_on_loopback_and_workers_can_be_scaled(services):
    images = [service["image"] for service in services.values() if "build" not in service]
    assert all(re.search(r":v?\d+\.\d+\.\d+|^postgres:\d+\.\d+", image) for image in images)
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    assert not {"ports", "container_name"} & set(services["worker"])
    assert services["qdrant"]["image"] in (ROOT / ".github" / "workflows" / "stack.yml").read_text()


@pytest.mark.parametrize("name", ["worker", "api", "flower"])
def test_kubernetes_runs_the_commands_that_compose_does(services, manifests, name):
    pod = manifests["Deployment", f"prao-{name}"]["template"]["spec"]
    (container,) = pod["containers"]
    assert container["args"] == services[name]["command"] and pod["securityContext"]["runAsNonRoot"]
    probe, check = container["readinessProbe"], services[name]["healthcheck"]["test"][1:]
    assert probe["exec"]["command"] == check if "exec" in probe else probe["httpGet"]["path"] in check[-1]


def test_the_workflows_are_valid():
    workflows = (ROOT / ".github" / "workflows").iterdir()
    subprocess.run([from_conda("actionlint", "actionlint"), *workflows], cwd=ROOT, check=True)


@pytest.fixture
def stack(tmp_path, neo4j, postgres):
    """Nothing listens where Qdrant should, so episodes wait in the outbox."""
    for needed in ("curl", "wget", "redis-server", "redis-cli"):
        program(needed)
    write_agent(tmp_path / "mine", "notes", NOTES, memory=True)
    variables = {"NEO4J_PASSWORD": neo4j.password, "AGENTS_FOLDER": "./mine"}
    variables["POSTGRES_PASSWORD"] = postgres.password
    with closing(
        PlainStack(new_project(tmp_path), {7687: neo4j.port, 5432: postgres.port}, **variables)
    ) as stack:
        stack.start("redis", more=["--bind", "127.0.0.1", "--port", str(stack.ports[6379])])
        stack.wait_until_healthy("redis")
        for name in ("worker", "api", "flower"):
            stack.start(name)
        made = stack.run("metrics-token", stack.services["metrics-token"]["command"])
        assert made.returncode == 0, made.stderr
        config = tmp_path / "ops" / "monitoring" / "prometheus.yml"
        config.write_text(stack.local(config.read_text()).replace("15s", "1s"))
        stack.start("prometheus", entrypoint=[prometheus_program()])
        for name in ("worker", "api", "flower", "prometheus"):
            stack.wait_until_healthy(name)
        yield stack


def query(stack, expression):
    reply = httpx2.get(
        f"{stack.url(9090)}/api/v1/query", params={"query": expression}, trust_env=False
    ).json()
    assert reply["status"] == "success", (expression, reply)
    return [float(series["value"][1]) for series in reply["data"]["result"]]


def dashboard_queries():
    dashboard = json.loads((ROOT / "ops/monitoring/grafana/dashboards/prao.json").read_text())
    for panel in dashboard["panels"]:
        for target in panel["targets"]:
            yield re.sub(r"\$__\w+", "5m", target["expr"]).replace("$agent", ".*")


@pytest.mark.timeout(400)
def test_the_stack_runs_a_job_and_prometheus_sees_it_and_then_a_backlog(stack, manifests, postgres):
    env = stack.environment("api")
    token = env["PRAO_API_TOKEN"]
    with (
        httpx2.Client(base_url=stack.url(8700), trust_env=False, timeout=90) as api,
        httpx2.Client(base_url=stack.url(5555), auth=("admin", token), trust_env=False, timeout=90) as flower,
        Client(settings=Settings(redis_url=env["PRAO_REDIS_URL"])) as client,
    ):
        until(lambda: flower.get("/api/workers?status=1").json(), timeout=90)  # it hears events
        job = {"agent": "notes", "text": "starter"}
        run = api.post("/v1/runs?wait=60", json=job, headers={"Authorization": f"Bearer {token}"}).json()
        assert run["status"] == "succeeded"
        until(lambda: client.fleet().outbox["facts"].size == 0, timeout=120)
        assert [fact.value for fact in client.memory("notes").facts("Acme")] == ["starter"]
        until(lambda: run["id"] in flower.get("/api/tasks").text)

        until(lambda: query(stack, 'prao_runs_total{agent="notes",status="succeeded"}') == [1], timeout=60)
        assert stack.healthy("postgres")
        until(lambda: query(stack, "prao_archive_up - prao_archive_waiting") == [1], timeout=60)
        assert postgres.sql("prao", "SELECT status FROM prao_runs") == [("succeeded",)]
        scraper = Path(stack.local("/run/prao/token")).read_text().strip()
        refused = api.post("/v1/runs", json=job, headers={"Authorization": f"Bearer {scraper}"})
        assert refused.status_code == 403
        needs_history = re.compile("^agent:|unpriced")
        for expression in dashboard_queries():
            until(lambda each=expression: query(stack, each) or needs_history.search(each))

        worker = stack.processes["worker"]
        assert all("message" in json.loads(line) for line in worker.log.read_text().splitlines())
        worker.stop(patience=90)
        assert not (worker.killed or stack.healthy("worker"))
        for _ in range(50):
            client.submit("notes")
        (trigger,) = manifests["ScaledObject", "prao-worker"]["triggers"]
        until(lambda: query(stack, trigger["metadata"]["query"]) == [50])


def test_the_failover_profile_gives_a_primary_that_can_be_replaced(tmp_path):
    env = new_project(tmp_path) / ".env"
    env.write_text(re.sub(r"# (?=COMPOSE_PROFILES|PRAO_MIN_REPLICAS|SENTINEL_URL)", "", env.read_text()))
    with closing(PlainStack(tmp_path, {})) as stack:
        stack.start("redis", more=["--bind", "127.0.0.1", "--port", str(stack.ports[6379])])
        for name in ("replica-1", "replica-2", "sentinel-1", "sentinel-2", "sentinel-3"):
            command = stack.services[name]["command"]
            command[-1] = f"{command[-1].rstrip()} --bind 127.0.0.1"
            stack.start(name)
            until(lambda: stack.healthy(name))  # noqa: B023
        given = stack.environment("worker")
        settings = Settings(redis_url=given["PRAO_REDIS_URL"], min_replicas=given["PRAO_MIN_REPLICAS"])

        def verdicts():
            found = examine(settings, only=["redis"])
            return [(each.service, each.status) for each in found if each.service != "workers"]

        until(lambda: verdicts() == [("redis", "ok"), ("failover", "ok"), ("sentinels", "ok")], 60)
