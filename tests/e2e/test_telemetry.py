import json
import re
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from prometheus_client.parser import text_string_to_metric_families

from prao.surfaces.metrics import exposition
from tests.support.agents import write_agent
from tests.support.model_server import ModelServer, call, say
from tests.support.needs import ROOT, program
from tests.support.runs import play
from tests.support.waiting import until

MONITORING = ROOT / "ops" / "monitoring"
REFUND = "tools: [refund]\nplaybook: {steps: [{tool: refund, args: {order_id: '7'}}]}"


def samples(client):
    families = text_string_to_metric_families(exposition(client.fleet()).decode())
    return {(one.name, *one.labels.values()): one.value for family in families for one in family.samples}


def test_metrics_cover_every_tenant_and_follow_the_backlog_and_the_inbox(harness, namespace):
    h, acme = harness(REFUND), harness(REFUND, tenant="acme")
    runs = [acme.submit("shop") for _ in range(20)]
    acme.cancel(runs[-1].id)
    assert samples(h)["prao_backlog", namespace] == 19
    acme.advance("1h")
    acme.resolve(acme.get(runs[0].id).escalation_id, "approve")
    acme.work()
    now = samples(acme)
    assert (now["prao_backlog", namespace], now["prao_inbox",]) == (0, 18)
    assert now["prao_inbox_oldest_seconds",] >= 3_600
    assert (now["prao_runs_total", "shop", "succeeded"], now["prao_runs_total", "shop", "failed"]) == (1, 0)
    assert now["prao_escalations_total", "shop", "approval"] == 19


def test_memory_that_waits_for_its_store_shows_in_the_metrics(harness):
    h = harness("tools: [echo]\nplaybook: {steps: [{tool: echo}]}", memory=True)
    play(h)
    h._store.connection.clock_offset += 100
    assert samples(h)["prao_outbox_oldest_seconds", "episodes"] >= 100


def test_the_alert_rules_pass_their_tests_and_use_only_metrics_that_exist(harness, tmp_path):
    subprocess.run([program("promtool"), "test", "rules", "alerts.test.yml"], cwd=MONITORING, check=True)
    h = harness(REFUND, archive_url=f"sqlite:///{tmp_path}/archive.db")
    play(h)
    files = [path for path in MONITORING.rglob("*") if path.suffix in (".yml", ".json")]
    used = {name for path in files for name in re.findall(r"(?<![:\w])prao_\w+", path.read_text())}
    assert used and used <= {name for name, *_ in samples(h)}


@contextmanager
def collector():
    spans = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            sent = ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["Content-Length"])))
            spans.extend(
                one for each in sent.resource_spans for scope in each.scope_spans for one in scope.spans
            )
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", spans
        server.shutdown()


CHATTY = """
import logging
from prao import tool

@tool(effect="read")
def chatter() -> None:
    "Logs."
    logging.getLogger("shop").warning("Two\\nlines")
"""


def test_a_run_is_one_trace_under_its_submitter_s_and_logs_are_json_with_its_id(fleet):
    write_agent(fleet.agents, "boss", "playbook: {steps: [{tool: delegate, args: {agent: shop}}]}")
    write_agent(fleet.agents, "shop", "tools: [chatter]", CHATTY)
    with collector() as (url, spans), ModelServer() as model:
        model.script(call("chatter"), say("A private answer."))
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": url, "OTEL_BSP_SCHEDULE_DELAY": "50", "PRAO_LOG_FORMAT": "json"}
        worker = fleet.start(PRAO_MODEL="openai:scripted", PRAO_MODEL_URL=model.url, **env)
        with TracerProvider().get_tracer("shop").start_as_current_span("checkout") as caller:
            run = play(fleet.client, "A private request.", agent="boss")
        until(lambda: any(span.name == "invoke_agent boss" for span in spans))

    assert {int.from_bytes(span.trace_id) for span in spans} == {caller.context.trace_id}
    names = {span.span_id: span.name for span in spans} | {caller.context.span_id.to_bytes(8): "checkout"}
    assert {(names[span.parent_span_id], span.name) for span in spans} >= {
        ("checkout", "invoke_agent boss"),
        ("invoke_agent boss", "invoke_agent shop"),
        ("invoke_agent shop", "shop.reason"),
        ("shop.reason", "chat scripted"),
        ("shop.act", "execute_tool chatter"),
    }
    assert "gen_ai.usage.input_tokens" in str(spans) and "private" not in str(spans)
    (line,) = [each for each in map(json.loads, worker.output.splitlines()) if each["logger"] == "shop"]
    assert (line["run_id"], line["level"], line["message"]) == (run.children[0], "warning", "Two\nlines")
