"""The plug-in points, through the package in `site`, which lies there as an installer would leave it."""

import hmac
import sys
from importlib import import_module
from pathlib import Path

import pytest

from prao import RetryLater, ToolError
from prao.agent.config import Recipient
from prao.agent.loading import load_catalog
from prao.base.settings import Settings
from prao.runtime import doctor
from prao.runtime.notices.escalations import notifier_named
from prao.surfaces.trace_words import step_words
from tests.support.agents import write_agent
from tests.support.http_api import api_for, bearer, problem

PAGED = """
settings: {pager_key: {env: PAGER_KEY}}
escalation: {notify: [{pager: night-shift}]}
playbook: {steps: [{tool: ask_human, args: {question: Ship it?}}]}
"""


@pytest.fixture(autouse=True)
def acme(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).with_name("site"))
    monkeypatch.setenv("PAGER_KEY", "pk-0123456789")
    yield import_module("acme_prao")
    del sys.modules["acme_prao"]


def told(h, run):
    return [step_words(entry) for entry in h.trace(run.id) if entry.type.endswith("notified")]


def test_an_outside_notifier_is_told_of_an_escalation_and_of_its_answer(harness, acme):
    h = harness(PAGED)
    run = h.wait(h.submit("shop", "Order 7, and by mistake pk-0123456789").id)
    (page,) = acme.pages
    assert page.to == "night-shift" and "Order 7, and by mistake [secret]" in page.text
    assert f"prao resolve {run.escalation_id}" in page.commands and "pk-0123456789" not in repr(page)
    (receipt,) = h.escalation(run.escalation_id).notified
    assert (receipt["pager"], receipt["page"], receipt["via"]) == ("night-shift", "1", "[secret]")
    assert told(h, run) == ["told night-shift"]
    h.resolve(run.escalation_id, "answer", value="yes", by="ann")
    h.advance("1m")
    [(text, page_id)] = acme.updates
    assert text.startswith("shop: ann answered") and page_id == "1" and len(acme.pages) == 1


def test_an_outside_notifier_is_tried_again_with_the_same_key_until_it_refuses(harness, acme):
    acme.failures += [RetryLater("Busy."), ToolError("No such team.")]
    h = harness(PAGED)
    run = h.wait(h.submit("shop").id)
    h.advance("2d")
    assert [page.attempt for page in acme.pages] == [1, 2] and len({page.key for page in acme.pages}) == 1
    assert told(h, run)[-1].startswith("gave up telling night-shift")


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ("{pagr: a}", 'unknown key "pagr": no such notifier is installed. Did you mean "pager"'),
        ("{slack: C1, aprovers: [U1]}", 'Did you mean "approvers"'),
        ("{pager: a, email: a@example.com}", "a second notifier"),
        ("{pager: 7}", "takes text"),
        ("{pager: a, approvers: [U1]}", "goes with `slack`"),
        ("{broken: a}", "cannot be imported. ModuleNotFoundError"),
        ("{mistyped: a}", "subclass of prao.plugins.Notifier"),
        ("{pager: a}", "needs `pager_key`"),
    ],
)
def test_a_mistake_in_notify_is_found_when_the_agent_loads(tmp_path, entry, said):
    write_agent(tmp_path, "a", f"escalation: {{notify: [{entry}]}}", tools=None)
    catalog = load_catalog(Settings(_env_file=None), [tmp_path])
    (found,) = catalog.problems.get("a") or catalog.agents["a"].warnings
    assert "agent.yaml:3" in found and said in found


def test_the_recipients_of_0_1_are_stored_as_they_were():
    assert Recipient(slack="#a").model_dump() == {"slack": "#a", "email": None, "approvers": []}


def test_no_package_takes_a_built_in_name_or_shares_one(tmp_path, monkeypatch):
    assert type(notifier_named("slack")).__name__ == "SlackNotifier"
    (rival := tmp_path / "rival-1.dist-info").mkdir()
    (rival / "METADATA").write_text("Name: rival\nVersion: 1")
    (rival / "entry_points.txt").write_text("[prao.notifiers]\npager = rival:Pager")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Exception, match="Both acme_prao:Pager and rival:Pager"):
        notifier_named("pager")


@pytest.fixture
def api(harness):
    with api_for(harness("triggers: [{event: shop.paid}, {event: depot.scanned}]")) as api:
        yield api


def test_an_outside_source_checks_its_signature_and_delivers_once(api, acme):
    def send(body, secret=acme.SECRET):
        signed = {"X-Shop-Signature": hmac.new(secret, body, "sha256").hexdigest()}
        return api.post("/v1/webhooks/shop", content=body, headers=signed)

    paid = b'{"id": "e1", "order": "A-7"}'
    problem(send(paid, b"wrong"), 401)
    problem(send(b"{"), 400)
    assert "order" in problem(send(b'{"id": "e1"}'), 422)
    first, again = send(paid), send(paid)
    assert (first.status_code, first.json()["duplicate"], again.json()["duplicate"]) == (202, False, True)
    signal = api.h.get(*first.json()["run_ids"]).signal
    assert (signal.type, signal.subject, signal.data["order"]) == ("shop.paid", "A-7", "A-7")
    described = api.get("/openapi.json").json()["paths"]["/v1/webhooks/shop"]["post"]
    assert described["description"] == "Becomes `shop.paid`."


def test_a_source_with_no_signature_needs_a_token_and_delivers_in_its_tenant(api):
    problem(api.post("/v1/webhooks/depot", content="P1", headers=bearer("wrong")), 401)
    assert "parcel" in problem(api.post("/v1/webhooks/depot", content="?"), 422)
    (run_id,) = api.post("/v1/webhooks/depot", content="P1", headers={"Prao-Tenant": "t"}).json()["run_ids"]
    assert api.backend.client("t").get(run_id).signal.subject == "P1"


def test_a_broken_source_is_logged_and_leaves_the_built_in_ones_as_they_are(api, caplog):
    assert "/v1/webhooks/broken" in "".join(record.getMessage() for record in caplog.get_records("setup"))
    assert api.post("/v1/webhooks/broken").status_code == 404
    assert "PRAO_GITHUB_WEBHOOK_SECRET" in problem(api.post("/v1/webhooks/github", content="P1"), 401)


def test_the_scheme_of_a_url_chooses_an_outside_store(harness, tmp_path):
    urls = {"qdrant_url": f"acme://{tmp_path}/e", "neo4j_url": f"acme://{tmp_path}/f"}
    memory = harness(memory=True, **urls).memory("shop")
    memory.record("The parcel was late.", subject="ann")
    memory.assert_fact("Ann", "lives in", "Oslo", subject="ann")
    assert [each.text for each in memory.recall("parcel", subject="ann")] == ["The parcel was late."]
    assert [each.value for each in memory.facts("Ann", subject="ann")] == ["Oslo"]
    assert any((tmp_path / "e/qdrant").iterdir()) and any((tmp_path / "f/facts").iterdir())


def test_the_doctor_tries_an_outside_store(tmp_path):
    def tried(folder):
        settings = Settings(_env_file=None, qdrant_url=f"acme://{folder}/e", neo4j_url=f"acme://{folder}/f")
        return [(each.status, each.detail) for each in doctor.examine(settings, ["episodes", "facts"])]

    assert tried(tmp_path) == [("ok", f"acme://{tmp_path}/e"), ("ok", f"acme://{tmp_path}/f")]
    (tmp_path / "a-file").touch()
    broken = tried(tmp_path / "a-file")
    assert [(status, "a-file" in detail) for status, detail in broken] == [("failed", True)] * 2
