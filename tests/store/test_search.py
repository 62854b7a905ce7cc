"""Finding runs and escalations."""
# ruff: noqa: RUF001

import asyncio
from datetime import UTC, date, datetime, timedelta
from itertools import islice

import pytest

from prao import AsyncClient, InvalidInput
from prao.run.queries import Search, run_query
from prao.store.search import Place, Scan
from tests.support.http_api import REFUNDS, api_for, problem

JOBS = {
    "ann": ("Where is my PARCEL?\nOrder 1042, Hauptstraße", "Ann.Lee@Example.com"),
    "ivan": ("ВОЗВРАТ денег, 100% (a+b) [x]", "Иван Петров"),
    "mei": ("请问我的包裹在哪里 cafe\u0301", None),
}
FOUND = {
    "lee@EXAMPLE": ["ann"],
    "  1042   parcel ": ["ann"],
    "ann parcel": ["ann"],
    "HAUPTSTRASSE": ["ann"],
    "возврат": ["ivan"],
    "ван ПЕТ": ["ivan"],
    "100% (a+b) [x]": ["ivan"],
    "包裹": ["mei"],
    "CAFÉ": ["mei"],
    "parcel возврат": [],
    ".*": [],
    "id:": [],
    "": ["mei", "ivan", "ann"],
}


def as_release_0_1_left_it(h):
    call = h._store.connection.call
    for key in call("KEYS", f"{h._keys.namespace}:*"):
        if key.endswith((b":closed", b":tenants")):
            call("DEL", key)
        elif call("TYPE", key) == b"hash":
            call("HDEL", key, "search", "closed")


@pytest.mark.parametrize("older", [False, True])
def test_runs_and_escalations_are_found_by_subject_id_and_words(harness, older):
    h = harness(REFUNDS)
    ids = {
        name: h.submit("shop", text, subject=subject, data={"cents": 900}).id
        for name, (text, subject) in JOBS.items()
    }
    h.work()
    if older:
        as_release_0_1_left_it(h)
    cases = FOUND | {ids["mei"][:8].upper(): ["mei"], ids["mei"][1:12]: []}
    for search, names in cases.items():
        if older:
            as_release_0_1_left_it(h)
        for _ in ("without the search texts", "with them"):
            assert [run.id for run in h.runs(search=search)] == [ids[name] for name in names], search
            assert {each.run_id for each in h.escalations(search=search)} == {ids[name] for name in names}
            assert h.count_escalations(search=search) == len(names)
    first = next(h.escalations())
    assert list(h.escalations(search=first.id[:7])) == [first]
    assert h.count_escalations(search="refund 900", reason="approval", agent="shop") == 3
    assert h.count_escalations(reason="stuck") == h.count_escalations(agent="sho") == 0


def test_a_message_that_joins_a_conversation_is_found(harness):
    h = harness(f"conversation: true\n{REFUNDS}")
    run = h.submit("shop", "hello", subject="ann")
    h.submit("shop", "my Umbrella", subject="ann")
    assert [each.id for each in h.runs(search="hello umbrella")] == [run.id]


def test_since_and_until_bound_when_it_began(harness):
    h, runs = harness(REFUNDS), []
    for _ in range(3):
        runs.append(h.submit("shop", data={"cents": 900}))
        h.advance("2d")
    old, middle, new = (run.id for run in runs)
    day = runs[1].created_at.date()
    for filters, wanted in [
        ({"since": "5d"}, [new, middle]),
        ({"until": timedelta(days=3)}, [middle, old]),
        ({"since": day, "until": day.isoformat()}, [middle]),
        ({"since": runs[1].created_at, "until": runs[2].created_at}, [middle]),
    ]:
        assert [run.id for run in h.runs(**filters)] == wanted
    assert [each.run_id for each in h.escalations(since="5d", until="3d")] == [middle]


NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "when",
    [
        *("2026-03-09", "20260309", "9.3.2026", "9 March 2026", "Mar 9, 2026", "2026/03/09", "Yesterday"),
        *("36h", "1d 12H ago", "2026-03-09 00:00", "2026-03-09T02:00+02:00", "2026-03-09T02:00 02:00"),
        *("1773014400", 1773014400, 129_600, date(2026, 3, 9), datetime.fromisoformat("2026-03-09")),
    ],
)
def test_a_time_may_be_spelled_in_any_ordinary_way(when):
    assert run_query(NOW.timestamp(), since=when).since == (NOW - timedelta(hours=36)).timestamp()


@pytest.mark.parametrize("when", ["7", "2026", "03/04/2026", "soon", "", "2026-02-30", float("nan"), [1]])
def test_a_time_that_is_unclear_is_refused(when):
    with pytest.raises(InvalidInput, match="until is"):
        run_query(NOW.timestamp(), until=when)


def test_filters_that_could_match_nothing_are_refused(harness):
    h = harness(tenant="acme")
    for call, message in [
        (lambda: h.runs(since="1d", until="2d"), "Swap"),
        (lambda: h.escalations(reason="aproval"), '"approval"'),
        (lambda: h.escalations(status="failed"), "not a status"),
        (lambda: h.runs(search="x" * 600), "512"),
        (lambda: h.runs(all_tenants=True), "either the tenant"),
    ]:
        with pytest.raises(InvalidInput, match=message):
            call()


@pytest.mark.parametrize("older", [False, True])
def test_closed_escalations_are_a_history_that_expires_with_its_runs(harness, older):
    h = harness(REFUNDS, retention="1d")
    runs = [h.wait(h.submit("shop", text, data={"cents": 900}).id) for text in ("one", "two", "three")]
    h.resolve(runs[1].escalation_id, "approve", by="ann")
    h.resolve(runs[0].escalation_id, "reject", by="bob")
    h.cancel(runs[2].id)
    if older:
        as_release_0_1_left_it(h)
    assert [each.resolution.by for each in h.escalations(status="resolved")] == ["bob", "ann"]
    assert [each.run_id for each in h.escalations(status="closed", search="three")] == [runs[2].id]
    assert [each.status for each in h.escalations(status="closed", run_id=runs[2].id)] == ["withdrawn"]
    counts = [h.count_escalations(status=status) for status in ("open", "closed", "resolved", "expired")]
    assert counts == [0, 3, 2, 0]
    h.advance("2d")
    assert h.count_escalations(status="closed") == 0


@pytest.mark.parametrize("older", [False, True])
def test_only_an_admin_who_asks_to_crosses_tenants(harness, older):
    tenants, ids = [None, "acme", "a:b/é", "*"], []
    shops = [harness(REFUNDS, tenant=tenant) for tenant in tenants]
    for h in shops * 2:
        ids.append(h.wait(h.submit("shop", "lost", data={"cents": 900}).id).id)
    if older:
        as_release_0_1_left_it(shops[0])

    async def listed():
        async with AsyncClient(settings=shops[0]._settings) as client:
            return await client.runs(search="lost", all_tenants=True)

    assert [run.id for run in asyncio.run(listed())] == ids[::-1]
    with api_for(shops[0]) as api:
        every = {"Prao-Tenant": "*"}
        assert len(api.get("/v1/runs").json()["items"]) == 2
        first = api.get("/v1/escalations?limit=5&reason=approval", headers=every).json()
        rest = api.get("/v1/escalations", params={"cursor": first["next"]}, headers=every).json()
        assert (first["total"], rest["total"], rest["next"]) == (8, 8, None)
        assert [each["tenant"] for each in first["items"] + rest["items"]] == tenants * 2
        for token in (api.token("approve"), api.token("read"), api.token("admin", "acme")):
            problem(api.get("/v1/runs", headers=token | every), 403)
        its_own = api.get("/v1/runs", headers=api.token("admin", "*") | every).json()["items"]
        assert [run["tenant"] for run in its_own] == ["*", "*"]
        assert "name one tenant" in problem(api.get(f"/v1/runs/{ids[1]}", headers=every), 422)
        assert "since is" in problem(api.get("/v1/runs?since=soon"), 422)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_cursor_passes_through_ties_although_its_member_is_gone(harness, backwards):
    connection = harness()._store.connection
    key, members = connection.keys().fleet("set"), [f"{n:04}" for n in range(2_500)]
    connection.call("ZADD", key, *(each for member in members for each in (int(member) // 600, member)))
    connection.call("ZADD", f"{key}:few", 0, "0003", 0, "1250", 0, "2499")
    few = Scan(key, backwards, Search(), list, also=[f"{key}:few"]).places(connection, None, 70)
    assert [place.member for place in few] == sorted(["0003", "1250", "2499"], reverse=backwards)
    seen, cursor = [], ""
    while cursor is not None:
        places = Scan(key, backwards, Search(), list).places(connection, Place.of(cursor), 71)
        found = list(islice(places, 70))
        cursor = found[-1].cursor if next(places, None) else None
        seen += [place.member for place in found]
        connection.call("ZREM", key, seen[-1])
    assert seen == sorted(members, reverse=backwards)
