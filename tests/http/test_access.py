import pytest

from prao import Conflict, NotFound
from tests.support.http_api import REFUNDS, bearer, problem

ANY, READ = "submit read approve admin", "read approve admin"
ROLES = {
    "POST /v1/runs": "submit admin",
    "GET /v1/runs": READ,
    "GET /v1/runs/{id}": ANY,
    "GET /v1/runs/{id}/files/{name}": ANY,
    "GET /v1/runs/{id}/trace": ANY,
    "POST /v1/runs/{id}/cancel": "submit approve admin",
    "POST /v1/runs/{id}/retry": "submit approve admin",
    "POST /v1/runs/{id}/undo": "admin",
    "GET /v1/escalations": READ,
    "GET /v1/escalations/{id}": READ,
    "POST /v1/escalations/{id}/resolve": "approve admin",
    "GET /v1/writes": READ,
    "POST /v1/bulk/retry": "approve admin",
    "POST /v1/bulk/cancel": "approve admin",
    "POST /v1/bulk/resolve": "approve admin",
    "POST /v1/bulk/{id}/confirm": "approve admin",
    "POST /v1/events": "submit admin",
    "POST /v1/webhooks/alertmanager": "submit admin",
    "POST /v1/webhooks/github": "",
    "POST /v1/webhooks/slack": "",
    "GET /v1/agents": READ,
    "GET /v1/agents/{agent}/state": "admin",  # a tenant's own needs only READ
    "POST /v1/agents/{agent}/pause": "admin",
    "POST /v1/agents/{agent}/resume": "admin",
    "POST /v1/agents/{agent}/retire": "admin",
    "GET /v1/stats": READ,
    "GET /v1/backtests": READ,
    "GET /v1/backtests/{id}": READ,
    "GET /v1/memory/{agent}/episodes": READ,
    "POST /v1/memory/{agent}/episodes": "admin",
    "GET /v1/memory/{agent}/facts": READ,
    "POST /v1/memory/{agent}/facts": "admin",
    "GET /v1/memory/{agent}/procedures": READ,
    "POST /v1/memory/{agent}/procedures/{id}/review": "admin",
    "GET /v1/memory/{agent}/lists/{name}": READ,
    "GET /v1/memory/{agent}/decisions": READ,
    "DELETE /v1/memory/{agent}/runs/{id}": "admin",
    "DELETE /v1/subjects": "admin",
    "GET /metrics": READ,
    "GET /openapi.json": ANY,
}


def test_every_route_is_locked_to_all_but_its_roles(api):
    paths = api.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert routes == {*ROLES, "GET /healthz", "GET /readyz"}
    tokens = {role: api.token(role) for role in ANY.split()}
    revoked = api.token("admin", name="gone")
    api.backend.root.tokens.revoke("gone")
    del api.headers["Authorization"]
    for route, allowed in ROLES.items():
        for stranger in ({}, bearer("prao_unknown"), {"Authorization": "Bearer"}, revoked):
            problem(api.request(*route.split(), headers=stranger, content=b"{"), 401)
        for role, headers in tokens.items():
            status = api.request(*route.split(), headers=headers, json={}).status_code
            assert status < 500
            assert (status not in (401, 403)) == (role in allowed.split()), (route, role)


def test_no_route_shows_or_changes_what_is_another_tenants(harness, serve):
    h = harness(REFUNDS, tenant="acme", memory=True)
    api, secret = serve(h), "confidential"
    run = h.wait(h.submit("shop", secret, data={"cents": 900}, subject="ann", files={"a": secret}).id)
    own = api.token("admin", "acme")
    for kind, body in (
        ("episodes", {"text": secret}),
        ("facts", {"entity": "a", "predicate": "is", "value": secret}),
    ):
        assert api.post(f"/v1/memory/shop/{kind}", json=body, headers=own).is_success
    h.memory("shop").learned("a").add(f"{secret}.example")
    procedure = h.memory("shop").learn_procedure(secret, triggers=["a"], steps=["b"])

    def leaks(headers, methods):
        for route in ROLES:
            method, path = route.split()
            ids = {"escalations": run.escalation_id, "procedures": procedure}
            named = next((id for kind, id in ids.items() if kind in path), run.id)
            body = {"verdict": "retire"} if "review" in path else {"action": "approve"}
            url = path.format(id=named, agent="shop", name="a")
            if method in methods:
                reply = api.request(method, f"{url}?query=a&subject=ann", json=body, headers=headers)
                if secret in reply.text or (reply.is_success and "{id}" in path and method != "DELETE"):
                    yield route

    for stranger in (api.token("admin", "rival"), api.token("admin")):
        assert list(leaks(stranger, ("GET", "POST", "DELETE"))) == []
    assert len(list(leaks(own, ["GET"]))) == len(list(leaks({"Prao-Tenant": "acme"}, ["GET"]))) == 10
    assert h.get(run.id).status == "escalated"
    for confined in (api.token("admin", "other"), api.token("approve")):
        problem(api.get("/v1/runs", headers=confined | {"Prao-Tenant": "acme"}), 403)
    assert "every tenant" in problem(api.get("/metrics", headers=own), 403)
    assert api.delete("/v1/subjects?subject=ann", headers=own).json() == {"runs": 1}


def test_tokens_have_one_name_each_and_are_stored_only_as_hashes(api):
    tokens, redis = api.backend.root.tokens, api.h._store.connection.redis
    text = tokens.create("ann", "read")
    for taken in ("ann", "admin"):
        with pytest.raises(Conflict):
            tokens.create(taken, "admin")
    with pytest.raises(NotFound, match='Did you mean "ann"'):
        tokens.revoke("anne")
    stored = [redis.hgetall(key) for key in redis.keys(f"{api.backend.settings.namespace}:token*")]
    assert ("ann" in str(stored), text in str(stored), api.backend.identify(text).role) == (
        True,
        False,
        "read",
    )
