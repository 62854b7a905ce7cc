import subprocess
import sys

import pytest

from prao import Client, Conflict, InvalidInput, NotFound, PraoError, Unavailable, UnknownAgent
from prao.base.settings import Settings
from tests.support.runs import answer, play
from tests.support.waiting import free_port

NOTHING = "playbook: {steps: []}\n"
ASKS = "playbook: {steps: [{tool: ask_human, args: {question: Well?}}]}"


def test_an_unknown_agent_is_refused_with_the_nearest_name(harness):
    with pytest.raises(UnknownAgent, match='Did you mean "shop"'):
        harness(NOTHING).submit("shpo")


def _nested(depth):
    return {"a": _nested(depth - 1)} if depth > 1 else {}


@pytest.mark.parametrize(
    ("job", "told"),
    [
        ({"data": {"n": "seven"}}, "input_schema"),
        ({"text": "x" * (1 << 20) + "and more"}, "1 MiB"),
        ({"data": _nested(65)}, "64 deep"),
        ({"data": {"x": object()}}, "JSON"),
        ({"data": [1]}, "data"),
        ({"text": "\ud800"}, "JSON"),
        ({"text": 7}, "text"),
        ({"urgency": 2}, "urgency"),
        ({"key": ""}, "key"),
        ({"files": {"big": b"x" * ((50 << 20) + 1)}}, "50 MiB"),
        ({"files": ["no-such-file"]}, "cannot be read"),
    ],
)
def test_bad_input_is_refused_by_name_and_leaves_no_run(harness, job, told):
    h = harness(NOTHING + "input_schema: {properties: {n: {type: integer}}}")
    with pytest.raises(InvalidInput, match=told):
        h.submit("shop", **job)
    assert list(h.runs()) == []


def test_input_at_the_limits_is_accepted(harness):
    h = harness(NOTHING)
    assert play(h, data=_nested(64)).status == play(h, "x" * ((1 << 20) - 10)).status == "succeeded"


def test_a_repeated_key_returns_the_first_run_and_other_input_is_a_conflict(harness):
    h = harness(NOTHING)
    first = play(h, "Hi", key="a:b *", data={"x": 1, "y": 2})
    assert h.submit("shop", "Hi", key="a:b *", data={"y": 2, "x": 1}) == first
    with pytest.raises(Conflict, match=first.id):
        h.submit("shop", "Ho", key="a:b *", data={"x": 1, "y": 2})


def test_runs_are_listed_newest_first_by_any_filter(harness):
    h = harness(NOTHING)
    ids = [h.submit("shop", subject=f"s{n % 2}").id for n in range(205)]
    assert [run.id for run in h.runs()] == ids[::-1]
    assert [run.id for run in h.runs(agent="shop", subject="s1", status="queued")] == ids[1::2][::-1]
    assert list(h.runs(status="failed")) == list(h.runs(agent="other")) == []
    with pytest.raises(InvalidInput, match="succeeded"):
        h.runs(status="suceeded")


def test_files_travel_with_the_job_and_tools_can_attach_more(harness, tmp_path):
    def shout(ctx, value):
        ctx.attach("loud.txt", ctx.read_file(value).upper())

    (tmp_path / "in.txt").write_bytes(b"abc\xff")
    config = 'tools: [echo]\nplaybook: {steps: [{tool: echo, args: {value: "${signal.data.files[0]}"}}]}'
    h = harness(config, tools={"echo": shout})
    run = play(h, files=[tmp_path / "in.txt"])
    assert dict(h.files(run.id)) == {"in.txt": b"abc\xff", "loud.txt": b"ABC\xff"}


def test_only_a_failed_run_can_be_retried(harness):
    h = harness(NOTHING)
    with pytest.raises(Conflict, match="succeeded"):
        h.retry(play(h).id)


def test_nothing_of_one_tenant_can_be_reached_from_another(harness):
    acme = harness(ASKS, tenant="acme")
    run = play(acme, key="k", subject="ann")
    for tenant in (None, "acme:run", "Acme", "*"):
        other = harness(ASKS, tenant=tenant)
        assert list(other.runs()) == list(other.escalations()) == []
        for reach in (other.get, other.cancel, other.retry, other.trace, other.files):
            with pytest.raises(NotFound):
                reach(run.id)
        with pytest.raises(NotFound):
            other.resolve(run.escalation_id, "abort")
        assert other.submit("shop", "other input", key="k").id != run.id


def test_an_ended_run_expires_with_all_that_belongs_to_it(harness, namespace):
    h = harness(
        """
        tools: [refund, echo]
        playbook:
          steps: [{tool: refund, args: {order_id: "7"}}, {tool: echo, args: {value: "${signal.text}"}}]
        """,
        retention="1d",
    )
    run = play(h, "x" * 9_000, key="k", subject="ann", files={"a.txt": "a"})
    h.advance("9d")
    h.resolve(run.escalation_id, "approve")
    h.advance("23h")
    assert h.get(run.id).status == "succeeded"
    h.advance("2h")
    redis = h._store.connection.redis
    lasting = {key.decode() for key in redis.keys(f"{namespace}:@*") if redis.ttl(key) < 0}
    assert (lasting, list(h.runs())) == (set(), [])


def test_erase_removes_a_subject_s_runs_and_no_others(harness):
    h = harness(ASKS)
    play(h, subject="ann")
    kept = play(h, subject="bob")
    assert h.erase(subject="ann") == 1
    assert ([run.id for run in h.runs()], [each.run_id for each in h.escalations()]) == ([kept.id], [kept.id])


def test_near_redis_s_memory_limit_new_jobs_are_refused_and_runs_under_way_finish(harness, own_redis):
    h = harness(ASKS, redis_url=own_redis.url)
    run = play(h)
    redis = h._store.connection.redis
    redis.setrange("ballast", 50_000_000, "x")
    redis.config_set("maxmemory", int(redis.info("memory")["used_memory"] * 1.05))
    with pytest.raises(Unavailable, match="maxmemory"):
        harness(ASKS, redis_url=own_redis.url).submit("shop")
    assert answer(h, run, "answer", value="Yes").status == "succeeded"


def test_redis_down_is_a_clear_error_with_no_password():
    client = Client(f"redis://:hunter2hunter2@127.0.0.1:{free_port()}/0")
    with pytest.raises(Unavailable, match="PRAO_REDIS_URL") as refused:
        client.submit("shop")
    assert isinstance(refused.value, PraoError) and "hunter2" not in str(refused.value)


def test_with_no_stack_the_error_says_how_to_start_one(tmp_path):
    with pytest.raises(Unavailable, match="prao up"):
        Client(settings=Settings(home=tmp_path)).agents()


def test_a_service_that_only_submits_loads_no_heavy_library(harness, redis_url, namespace):
    harness(NOTHING)
    code = f"""
import os, sys, prao
os.environ["PRAO_NAMESPACE"] = {namespace!r}
prao.Client({redis_url!r}).submit("shop")
print(*sys.modules)
"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    heavy = {
        "pydantic_ai",
        "numpy",
        "fastembed",
        "qdrant_client",
        "neo4j",
        "fastapi",
        "httpx",
        "httpx2",
        "typer",
    }
    assert "kombu" in loaded and not heavy & loaded
