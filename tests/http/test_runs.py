import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from prao.run.chat import Reply, ToolRequest
from tests.support.http_api import REFUNDS, problem
from tests.support.waiting import until

STREAM = {"Accept": "text/event-stream"}


def every_page(api, path, **params):
    while True:
        found = api.get(path, params=params).json()
        yield [item["id"] for item in found["items"]]
        if not found["next"]:
            return
        params["cursor"] = found["next"]


def subscribers(api):
    connection = api.h._store.connection
    return connection.call("PUBSUB CHANNELS", f"{connection.namespace}:*")


def test_a_job_is_approved_with_edited_arguments_in_the_tokens_name(api, effects):
    run = api.submit(data={"cents": 900}, subject="ann@example.com")
    api.h.work()
    (escalation,) = api.get("/v1/escalations", params={"run_id": run["id"]}).json()["items"]
    path, lead = f"/v1/escalations/{escalation['id']}/resolve", api.token("approve", name="lead")
    assert "Choose from: approve" in problem(api.post(path, json={"action": "yes"}), 422)
    answer = {"action": "approve", "args": {"cents": 500}}
    assert api.post(path, json=answer, headers=lead).json()["resolution"]["by"] == "lead"
    assert "by lead" in problem(api.post(path, json=answer), 409)
    api.h.work()
    assert api.get(f"/v1/runs/{run['id']}").json()["status"] == "succeeded"
    assert effects.values("refund", "cents") == [500]
    assert {each["agent"]: each["runs"] for each in api.get("/v1/stats").json()["items"]}["shop"] == 1
    assert 'prao_runs_total{agent="shop",status="succeeded"} 1.0' in api.get("/metrics").text


def test_an_idempotency_key_returns_the_first_run_or_a_conflict(api):
    def send(text):
        return api.post("/v1/runs", json={"agent": "shop", "text": text}, headers={"Idempotency-Key": "t-77"})

    first = send("refund")
    assert api.get(first.headers["location"]).json()["key"] == "t-77"
    assert api.submit(text="refund", key="t-77")["id"] == send("refund").json()["id"] == first.json()["id"]
    problem(send("something else"), 409)


def test_runs_are_cancelled_retried_and_undone(harness, serve):
    api = serve(harness("tools: [tag]\nplaybook: {steps: [{tool: tag, args: {label: vip}}]}"))
    done = api.h.wait(api.submit()["id"]).id
    assert api.post(f"/v1/runs/{api.submit()['id']}/cancel").json()["status"] == "cancelled"
    assert "only a failed run" in problem(api.post(f"/v1/runs/{done}/retry"), 409)
    undoing = api.post(f"/v1/runs/{done}/undo?wait=0").json()
    assert [call["tool"] for call in api.h.wait(undoing["id"]).output["undone"]] == ["tag"]


def test_wait_holds_on_for_the_result_and_otherwise_gives_the_run_as_it_is(api):
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(api.post, "/v1/runs?wait=50", json={"agent": "shop"})
        until(lambda: subscribers(api))
        api.h.work()
        assert (reply.result().status_code, reply.result().json()["output"]) == (202, True)
    assert api.post("/v1/runs?wait=10ms", json={"agent": "shop", "files": None}).json()["status"] == "queued"


def test_files_go_up_and_come_down_but_never_as_a_page(api):
    job, content = {"agent": "shop", "files": {"note.txt": "é"}}, b"\xff<script>alert(1)</script>"
    run = api.post(
        "/v1/runs", data={"job": json.dumps(job)}, files={"files": ("Grüße 1.html", content)}
    ).json()
    assert run["signal"]["data"]["files"] == ["note.txt", "Grüße 1.html"]
    reply = api.get(f"/v1/runs/{run['id']}/files/Grüße 1.html")
    assert (reply.content, reply.headers["content-type"]) == (content, "application/octet-stream")
    assert reply.headers["content-disposition"].startswith("attachment")
    assert "note.txt" in problem(api.get(f"/v1/runs/{run['id']}/files/notes.txt"), 404)
    astray = api.post("/v1/runs", data={"job": json.dumps(job)}, files={"files": ("../x", b"")})
    assert "no folder" in problem(astray, 422)


def test_a_requests_trace_is_continued_and_does_not_leak_into_the_next(api):
    parent = f"00-{'ab' * 16}-{'cd' * 8}-01"
    traced = api.post("/v1/runs", json={"agent": "shop"}, headers={"traceparent": parent}).json()
    states = api.h._store.runs.states(api.h._keys, [traced["id"], api.submit()["id"]])
    assert [state.traceparent for _, state in states] == [parent, None]


def test_pages_neither_skip_nor_repeat_while_the_lists_change(api):
    ids = [api.submit(data={"cents": 900 if n % 2 else 1}, subject=f"s{n % 3}")["id"] for n in range(12)]
    api.h.work()
    assert list(every_page(api, "/v1/runs", status="escalated", subject="s0", limit=1)) == [
        [ids[9]],
        [ids[3]],
    ]
    answered = []
    for found in every_page(api, "/v1/escalations", agent="shop", limit=4):
        answered += [api.h.resolve(each, "abort").run_id for each in found]
    assert sorted(answered) == sorted(ids[1::2])
    seen = []
    for found in every_page(api, "/v1/runs", limit=5):
        seen += found
        api.submit()
    assert seen == ids[::-1]
    assert "not a cursor" in problem(api.get("/v1/runs?cursor=abc"), 422)


def events(lines):
    return [json.loads(line.removeprefix("data: ")) for line in lines if line.startswith("data: ")]


def test_a_stream_lasts_through_an_escalation_and_can_be_resumed(api):
    run = api.h.wait(api.submit(data={"cents": 900})["id"])
    path = f"/v1/runs/{run.id}/trace"
    with api.stream("GET", path, headers=STREAM) as stream:
        until(lambda: subscribers(api))
        api.h.resolve(run.escalation_id, "approve")
        api.h.work()
        *entries, end = events(stream.iter_lines())
    assert (entries, end) == (api.get(path).json()["items"], {"status": "succeeded"})
    resumed = api.get(path, headers=STREAM | {"Last-Event-ID": "3"}).text
    assert (resumed.splitlines()[0], events(resumed.splitlines())[:-1]) == ("id: 4", entries[3:])
    assert api.get(path, headers=STREAM | {"Last-Event-ID": str(len(entries))}).status_code == 204
    assert api.get(path, params={"cursor": 1, "limit": 2}).json() == {"items": entries[1:3], "next": "3"}


def test_a_models_text_comes_as_named_events_between_the_entries(harness, serve):
    config = "tools: [get_order]\ndone_when: output != 'No.'"
    aside = Reply(text="Let me look.", requests=[ToolRequest(tool="get_order", args={"order_id": "7"})])
    api = serve(harness(config, model=[aside, "No.", "It is paid."]))
    run = api.h.wait(api.submit(text="Is order 7 paid?")["id"])
    blocks = api.get(f"/v1/runs/{run.id}/trace", headers=STREAM).text.strip().split("\n\n")
    fields = [dict(line.split(": ", 1) for line in block.splitlines()) for block in blocks]
    named = [(each["event"], json.loads(each["data"]).get("data")) for each in fields if "id" not in each]
    assert named == [
        ("text", {"text": "Let me look.", "offset": 0, "purpose": "plan"}),
        ("text", {"text": "No.", "offset": 0, "purpose": "plan"}),
        ("void", {"why": "The reply is not the run's answer."}),
        ("text", {"text": "It is paid.", "offset": 0, "purpose": "plan"}),
        ("end", None),
    ]


def test_streams_share_a_connection_hold_no_threads_and_outlast_a_cut(harness, serve, own_redis):
    api = serve(harness(REFUNDS, redis_url=own_redis.url))
    paths = [f"/v1/runs/{api.submit()['id']}/trace" for _ in range(60)]
    redis, threads = api.h._store.connection.redis, threading.active_count()
    with ExitStack() as stack:
        streams = [stack.enter_context(api.stream("GET", path, headers=STREAM)) for path in paths]
        until(lambda: len(subscribers(api)) == 60)
        assert threading.active_count() < threads + 35
        assert redis.client_kill_filter(_type="pubsub") == 1
        until(lambda: len(subscribers(api)) == 60)
        streams.pop().close()
        until(lambda: len(subscribers(api)) == 59)
        api.h.work()
        assert all(events(stream.iter_lines())[-1] == {"status": "succeeded"} for stream in streams)
    until(lambda: not subscribers(api))


def test_without_redis_the_api_says_so(harness, serve, own_redis):
    api = serve(harness(REFUNDS, redis_url=own_redis.url))
    reader = api.token("read")
    own_redis.stop()
    assert [api.get(path).status_code for path in ("/healthz", "/readyz")] == [200, 503]
    assert "did not answer" in problem(api.post("/v1/runs", json={"agent": "shop"}), 503)
    assert "redis://" not in problem(api.get("/v1/runs", headers=reader), 503)


def test_a_tenants_admin_pauses_its_own_runs_and_cannot_retire_the_agent(harness, serve):
    api = serve(harness(REFUNDS))
    acme, bolt = api.token("admin", "acme", name="ann"), api.token("admin", "bolt")
    paused = api.post("/v1/agents/shop/pause", headers=acme).json()
    assert [(each["tenant"], each["by"]) for each in paused["pauses"]] == [("acme", "ann")]
    ids = [api.post("/v1/runs", json={"agent": "shop"}, headers=who).json()["id"] for who in (acme, bolt)]

    def statuses():
        api.h.work()
        return [
            api.get(f"/v1/runs/{id}", headers=who).json()["status"]
            for id, who in zip(ids, (acme, bolt), strict=True)
        ]

    assert statuses() == ["queued", "succeeded"]
    assert api.get("/v1/agents/shop/state", headers=api.token("read", "bolt")).json()["pauses"] == []
    assert api.post("/v1/agents/shop/retire", headers=acme).is_client_error
    api.post("/v1/agents/shop/resume", headers=bolt)
    assert statuses() == ["queued", "succeeded"]
    api.post("/v1/agents/shop/resume", headers=acme)
    assert statuses() == ["succeeded", "succeeded"]
    assert api.post("/v1/agents/shop/retire").json()["retired"]
    assert "retired" in api.post("/v1/runs", json={"agent": "shop"}).json()["detail"]
    problem(api.post("/v1/agents/shpo/pause"), 404)
