"""Who may see and do what, on every route of the console."""

from datetime import UTC, datetime

import pytest

from prao.run.backtests import Backtest
from prao.store import backtests
from prao.surfaces import console as package

OPEN = {"GET /login", "POST /login", "GET /static/{path:path}"}
ANYONE, APPROVERS, ADMINS = {"read", "approve", "admin"}, {"approve", "admin"}, {"admin"}
ALLOWED = {
    "GET /": ANYONE,
    "GET /inbox/changes": ANYONE,
    "GET /inbox/count": ANYONE,
    "GET /inbox/{escalation_id}": ANYONE,
    "GET /runs": ANYONE,
    "GET /runs/{run_id}": ANYONE,
    "GET /runs/{run_id}/changes": ANYONE,
    "GET /runs/{run_id}/prompts/{seq}": ANYONE,
    "GET /runs/{run_id}/values/{source}": ANYONE,
    "GET /runs/{run_id}/files/{name}": ANYONE,
    "GET /agents": ANYONE,
    "GET /agents/{name}": ANYONE,
    "GET /agents/{name}/job": ADMINS,
    "GET /backtests/{report_id}": ANYONE,
    "GET /memory": ANYONE,
    "GET /memory/{agent}": ANYONE,
    "GET /memory/{agent}/facts": ANYONE,
    "GET /memory/{agent}/procedures": ANYONE,
    "GET /memory/{agent}/lists": ANYONE,
    "GET /fleet": set(),  # nobody with a tenant
    "POST /inbox/{escalation_id}": APPROVERS,
    "POST /bulk/inbox": APPROVERS,
    "POST /bulk/runs": APPROVERS,
    "POST /bulk/plans/{plan_id}": APPROVERS,
    "POST /runs/{run_id}/cancel": APPROVERS,
    "POST /runs/{run_id}/retry": APPROVERS,
    "POST /runs/{run_id}/undo": ADMINS,
    "POST /agents/{name}/pause": ADMINS,
    "POST /agents/{name}/resume": ADMINS,
    "POST /agents/{name}/job": ADMINS,
    "POST /memory/{agent}/procedures/{procedure_id}": ADMINS,
    "POST /memory/{agent}/lists": ADMINS,
    "POST /memory/{agent}/forget": ADMINS,
    "POST /logout": ANYONE,
}
PRIVATE = "pineapple"


def a_report(client):
    counts = dict.fromkeys(
        ("total", "same", "different", "unjudged", "usd_was", "usd_now", "usd_spent", "max_usd"), 0
    )
    report = Backtest(id="b1", agent="planned", version=PRIVATE, created_at=datetime.now(UTC), **counts)
    backtests.save(client._store.connection, client._keys, report)
    return report.id


@pytest.fixture
def walk(client, settled, asking):
    """Asks for every route, with the ids of a tenant whose records all hold a private word."""
    escalation_id = asking(PRIVATE, PRIVATE).escalation_id
    run = settled("planned", PRIVATE, files={"planned": PRIVATE})
    memory = client.memory("planned")
    memory.record(PRIVATE)
    memory.assert_fact("Acme", "likes", PRIVATE)
    memory.learned("words").add(PRIVATE)
    ids = {
        "escalation_id": escalation_id,
        "run_id": run.id,
        "seq": next(entry.seq for entry in client.trace(run.id) if entry.type == "model_call"),
        "procedure_id": memory.learn_procedure(PRIVATE, triggers=["x"], steps=["y"]),
        "source": "request",
        "report_id": a_report(client),
        "plan_id": client.preview_cancel(search="nothing").id,
        "name": "planned",
        "agent": "planned",
    }
    form = {
        "action": "retry",
        "which": "all",
        "verdict": "retire",
        "list": "words",
        "remove": PRIVATE,
        "run_id": run.id,
    }

    def replies(person, csrf="", headers=None):
        for route in ALLOWED:
            method, path = route.format(**ids).split()
            data = form | {"csrf": csrf} if method == "POST" else None
            if route == "POST /inbox/{escalation_id}":
                data["action"] = "reject"
            yield route, person.request(method, path, data=data, headers=headers)

    def untouched():
        return (
            client.escalation(escalation_id).status == "open"
            and memory.learned("words").match(PRIVATE)
            and memory.procedures()
            and len(list(client.runs())) == 2
        )

    replies.untouched = untouched
    return replies


def test_the_walk_covers_every_route():
    routes = [route for part in package.PARTS for route in part.routes.routes]
    assert {f"{method} {route.path}" for route in routes for method in route.methods} == OPEN | set(ALLOWED)


def test_without_a_login_every_route_leads_to_the_login(console, walk):
    stranger = console.stranger()
    stranger.cookies["prao_session"] = "made-up"
    for route, reply in walk(stranger):
        assert reply.status_code == 303 and reply.headers["location"].startswith("/login"), route
    assert walk.untouched()


@pytest.mark.parametrize("role", sorted(ANYONE))
def test_each_role_has_the_rights_that_it_has_in_the_api(console, client, walk, role):
    person = console.person(role, client.tenant)
    for route, reply in walk(person, person.csrf):
        finished = 409 if route.endswith("retry") else None
        assert reply.status_code in ((200, 204, 303, finished) if role in ALLOWED[route] else (403,)), route
        assert "default-src 'none'" in reply.headers["content-security-policy"], route
        assert "unsafe" not in reply.headers["content-security-policy"]
    assert bool(walk.untouched()) == (role == "read")


def test_another_tenant_sees_and_changes_nothing(console, client, walk):
    owner, other = console.person("read", client.tenant), console.person("admin", f"not-{client.tenant}")
    assert sum(PRIVATE in reply.text for _, reply in walk(owner)) >= 10
    for route, reply in walk(other, other.csrf):
        assert PRIVATE not in reply.text, route
        if "_id}" in route:
            assert reply.status_code == 404, route
    assert walk.untouched()


@pytest.mark.parametrize(("role", "tenant"), [("approve", None), ("admin", "other")])
def test_only_an_admin_with_no_tenant_crosses_tenants(console, client, asking, role, tenant):
    run, person = asking(PRIVATE), console.person(role, tenant)
    for name in ("tenant", "of"):
        person.params = {name: client.tenant}
        replies = [
            person.get(path) for path in ("/", "/runs", f"/runs/{run.id}", f"/inbox/{run.escalation_id}")
        ]
        replies.append(
            person.press("/bulk/inbox", action="approve", ticked=f"{client.tenant}/{run.escalation_id}")
        )
        assert [reply.status_code for reply in replies] == [200, 200, 404, 404, 404]
        assert not any(PRIVATE in reply.text for reply in replies)


def test_a_form_needs_this_sessions_proof_and_this_site(console, client, walk):
    person, other = console.person("admin", client.tenant), console.person("admin", client.tenant)
    for how in (("",), (other.csrf,), (person.csrf, {"Sec-Fetch-Site": "same-site"})):
        assert {reply.status_code for route, reply in walk(person, *how) if "POST" in route} == {403}
    assert walk.untouched()
    assert console.stranger().post("/login", data={"token": console.token("read")}).status_code == 403


def test_only_a_persons_token_logs_in(console):
    for token, more, words in (
        ("wrong", {}, "unknown"),
        (console.token("submit"), {}, "for a service"),
        (console.token("approve"), {"tenant": "acme"}, "Only an admin"),
        (console.token("admin", "mine"), {"tenant": "acme"}, "Only an admin"),
    ):
        stranger = console.stranger()
        assert words in stranger.log_in(token, **more).text
        assert stranger.get("/").status_code == 303


def test_an_admin_with_no_tenant_may_choose_one_and_sees_the_fleet(console, client, asking):
    run, admin = asking(), console.stranger()
    admin.log_in(console.token("admin"), tenant=client.tenant)
    assert f"/tasks?name={run.id}%20OR%20args%3A{run.id}" in admin.get(f"/runs/{run.id}").text
    assert client.workers()[0]["name"] in admin.get("/fleet").text
    assert "Flower" not in console.person("admin", client.tenant).get(f"/runs/{run.id}").text


def test_a_session_hides_its_token_and_ends_with_a_logout_or_the_token(console, namespace):
    token, first, second = console.token("read", name=namespace), console.stranger(), console.stranger()
    cookie = first.log_in(token).headers["set-cookie"]
    assert token not in cookie and "HttpOnly" in cookie and "SameSite=lax" in cookie
    second.log_in(token)
    kept = dict(first.cookies)
    first.press("/logout")
    first.cookies.update(kept)
    assert (first.get("/").status_code, second.get("/").status_code) == (303, 200)
    console.backend.root.tokens.revoke(namespace)
    assert second.get("/").status_code == 303


@pytest.mark.parametrize("asked", ["/runs?agent=x", "//example.com", "/\\example.com", "https://example.com"])
def test_a_login_leads_back_only_to_the_console(console, asked):
    stranger = console.stranger()
    stranger.params = {"next": asked}
    led_to = stranger.log_in(console.token("read")).headers["location"]
    assert led_to == (asked if asked.startswith("/runs") else "/")
