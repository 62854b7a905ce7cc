"""Retrying, cancelling and resolving all that match."""

import json

import pytest
from typer.testing import CliRunner

from prao import InvalidInput, NotFound
from prao.client import bulk
from prao.surfaces.cli.app import app
from tests.support.agents import SHOP_TOOLS, write_agent
from tests.support.http_api import api_for, problem

SHOP = """
tools: [get_order, {name: send, needs_approval: "args.to.startsWith('boss')"}]
playbook:
  on_divergence: fail
  steps:
    - {tool: send, args: {to: "${signal.text}"}}
    - {tool: get_order, args: {order_id: "7"}}
"""


@pytest.fixture
def broken():
    return [True]


@pytest.fixture
def shop(harness, broken):
    def get_order(order_id: str) -> dict:
        assert not broken
        return {}

    return lambda **options: harness(SHOP, tools={"get_order": get_order}, **options)


def start(h, *texts, agent="shop"):
    return [h.wait(h.submit(agent, text).id) for text in texts]


def in_doubt(h, agent="shop"):
    h.crash_at("act.after_call")
    h.submit(agent, "doubt")
    h.work()
    h.advance("1m")
    return next(h.escalations(reason="uncertain"))


def test_a_retry_takes_only_what_was_counted_and_repeats_no_write(shop, broken, effects):
    h = shop()
    one, two, three, _ = start(h, "red one", "red two", "red three", "blue")
    preview = h.preview_retry(search="red")
    assert (preview.count, [item.id for item in preview.items]) == (3, [one.id, two.id, three.id])
    assert {run.status for run in h.runs()} == {"failed"}
    start(h, "red late")
    assert h.wait(h.retry(two.id).id).status == "failed"
    broken.clear()
    result = h.confirm(preview)
    assert [(item.id, item.why) for item in result.skipped] == [
        (two.id, "It has changed since it was counted.")
    ]
    h.work()
    assert [run.id for run in h.runs(status="succeeded")] == [three.id, one.id]
    assert h.confirm(preview.id).done == []
    assert len(effects.all("send")) == 5


def test_a_child_is_not_retried_beside_its_parent(shop, tmp_path, broken):
    steps = """[{tool: delegate, args: {agent: shop, text: x}, expect: "result.status == 'succeeded'"}]"""
    write_agent(tmp_path / "agents", "boss", f"playbook: {{on_divergence: fail, steps: {steps}}}", SHOP_TOOLS)
    h = shop()
    (parent,) = start(h, "", agent="boss")
    preview = h.preview_retry()
    assert ([item.id for item in preview.items], [item.id for item in preview.skipped]) == (
        [parent.id],
        parent.children,
    )
    broken.clear()
    h.confirm(preview)
    assert h.wait(parent.id).status == "succeeded"


def test_with_latest_runs_start_over_on_the_mended_definition(shop, tmp_path, effects):
    h = shop()
    failed, other, escalated = start(h, "ann", "bob", "boss")
    write_agent(
        tmp_path / "agents", "shop", SHOP.partition("    - {tool: get_order")[0].replace("'boss'", "'x'")
    )
    h.deploy(tmp_path / "agents")
    with api_for(h) as api:
        preview = api.post("/v1/bulk/retry", json={"search": "ann", "latest": True}).json()
        assert h.confirm(preview["id"]).done[0].id == failed.id
        assert api.post(f"/v1/runs/{other.id}/retry?latest=true").status_code == 200
    assert h.confirm(h.preview_retry(status="escalated", latest=True)).done[0].id == escalated.id
    assert h.preview_retry(status="queued", latest=True).count == 0
    h.work()
    assert [run.status for run in h.runs()] == ["succeeded"] * 3
    assert effects.values("send", "to") == ["ann", "bob", "boss"]


def test_an_approval_shows_its_calls_and_says_what_it_skipped(shop, effects):
    h = shop()
    first, second, third = start(h, "boss 1", "boss 2", "boss 3")
    doubt = in_doubt(h)
    preview = h.preview_resolve("approve", note="Checked.")
    assert [item.call.args["to"] for item in preview.items] == ["boss 1", "boss 2", "boss 3"]
    start(h, "boss late")
    h.resolve(second.escalation_id, "reject", by="bob")
    result = h.confirm(preview, by="ann")
    assert [item.run_id for item in result.done] == [first.id, third.id]
    why = {item.id: item.why for item in result.skipped}
    assert why[second.escalation_id] == "It is closed: resolved by bob." and "Nobody knows" in why[doubt.id]
    h.work()
    assert sorted(effects.values("send", "to")) == ["boss 1", "boss 3", "doubt"]
    answer = h.escalation(first.escalation_id).resolution
    assert (answer.by, answer.note) == ("ann", "Checked.")
    assert "Choose from: approve" in h.preview_resolve("retry", reason="approval").skipped[0].why


def test_where_two_must_approve_a_bulk_approval_counts_once_and_not_for_an_edited_call(harness, effects):
    h = harness(SHOP.replace("name: send,", "name: send, approvers: 2,"))
    plain, edited = start(h, "boss 1", "boss 2")
    preview = h.preview_resolve("approve", note="Fine.")
    h.resolve(edited.escalation_id, "approve", by="bob", args={"body": "Urgent"}, note="Reworded.")
    result = h.confirm(preview, by="ann")
    assert [(item.run_id, item.status) for item in result.done] == [(plain.id, "open")]
    assert "approved already" in h.confirm(preview, by="ann").skipped[0].why
    h.work()
    assert effects.all("send") == []
    assert len(h.confirm(h.preview_resolve("approve", note="Yes."), by="cy").done) == 2
    h.work()
    assert [(each.approvers, each.edited, each.note) for each in h.writes()] == [
        (["bob", "cy"], ["body"], "Reworded.\nYes."),
        (["ann", "cy"], [], "Fine.\nYes."),
    ]


def test_an_uncertain_write_is_never_settled_in_bulk(shop, tmp_path):
    write_agent(
        tmp_path / "agents", "boss", "playbook: {steps: [{tool: delegate, args: {agent: shop, text: x}}]}"
    )
    h = shop()
    doubt = in_doubt(h, "boss")
    for action in ("happened", "did_not_happen"):
        with pytest.raises(InvalidInput, match="never settled in bulk"):
            h.preview_resolve(action)
    assert [len(h.confirm(each).skipped) for each in (h.preview_resolve("abort"), h.preview_cancel())] == [
        1,
        2,
    ]
    assert h.escalation(doubt.id).status == "open"


def test_a_run_that_comes_into_doubt_after_it_was_counted_is_not_cancelled(shop):
    h = shop()
    run = h.submit("shop", "ann")
    preview = h.preview_cancel()
    h.crash_at("act.after_call")
    h.advance("1m")
    assert [item.id for item in h.confirm(preview).skipped] == [run.id]


def test_a_preview_holds_only_so_many_and_is_refused_where_it_would_mislead(shop, monkeypatch):
    monkeypatch.setattr(bulk, "MOST_ITEMS", 2)
    h = shop()
    start(h, "boss 1", "boss 2", "boss 3")
    for count, more in ((2, True), (1, False)):
        preview = h.preview_cancel()
        assert (preview.count, preview.more, len(h.confirm(preview).done)) == (count, more, count)
    for make, filters in [
        (h.preview_cancel, {"search": " "}),
        (h.preview_cancel, {"status": "failed"}),
        (h.preview_retry, {"status": "succeeded"}),
    ]:
        with pytest.raises(InvalidInput):
            make(**filters)
    with pytest.raises(NotFound):
        shop(tenant="acme").confirm(preview.id)


def test_over_http_it_takes_an_approver_and_to_cross_tenants_an_admin(shop):
    h, acme = shop(), shop(tenant="acme")
    start(h, "boss")
    (theirs,) = start(acme, "boss")
    with api_for(h) as api:
        every, approver = {"Prao-Tenant": "*"}, api.token("approve")
        for role in ("submit", "read"):
            problem(api.post("/v1/bulk/cancel", json={}, headers=api.token(role)), 403)
        assert api.post("/v1/bulk/cancel", json={}, headers=approver).json()["count"] == 1
        assert "serch" in problem(api.post("/v1/bulk/retry", json={"serch": "x"}), 422)
        preview = api.post("/v1/bulk/resolve", json={"action": "approve"}, headers=every).json()
        confirm = f"/v1/bulk/{preview['id']}/confirm"
        problem(api.post(confirm, headers=approver), 404)
        problem(api.post(confirm, headers=approver | every), 403)
        assert [item["tenant"] for item in api.post(confirm, headers=every).json()["done"]] == [None, "acme"]
    assert acme.escalation(theirs.escalation_id).resolution.by == "admin"


def test_the_commands_list_first_and_ask(shop, redis_url, namespace, tmp_path):
    h, acme = shop(), shop(tenant="acme")
    start(h, "boss one", "boss two", "ann")
    start(acme, "boss three")
    env = {"PRAO_REDIS_URL": redis_url, "PRAO_NAMESPACE": namespace, "PRAO_HOME": str(tmp_path / "home")}

    def prao(line, typed=""):
        return CliRunner().invoke(app, line.split(), input=typed, env=env)

    assert "--yes" in str(prao("resolve --all approve").exception)
    assert "--all" in str(prao("cancel --agent shop").exception)
    assert "goes with --all" in str(prao("cancel 123 --agent shop").exception)
    declined = prao("resolve --all approve --search one", "n\n")
    assert '"to":"boss one"' in declined.stdout and "Resolve 1 escalation with approve?" in declined.stderr
    assert (declined.exit_code, h.count_escalations()) == (1, 2)
    assert "Answered 1 escalation" in prao("resolve --all approve --search one --by ann", "y\n").stdout
    assert "approve by ann" in prao("inbox --status closed").stdout
    assert "--tenant=acme" in prao("inbox --all-tenants --search three").stdout
    assert "acme" in prao("runs --all-tenants --since 1h").stdout
    result = json.loads(prao("cancel --all --status escalated --all-tenants --yes --json").stdout)
    assert [(item["tenant"], item["status"]) for item in result["done"]] == [
        (None, "cancelled"),
        ("acme", "cancelled"),
    ]
    assert "Retried 1 run on today's definition." in prao("retry --all --agent shop --latest --yes").stdout
    assert "No run to retry." in prao("retry --all").stdout
