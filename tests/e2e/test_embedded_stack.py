"""Lasting and temporary stacks: who shares them, and that nothing outlives them."""

import json
import re
import socket

import httpx2
import psutil
import redis

from prao import Client
from prao.base.settings import Settings
from prao.runtime import doctor
from prao.runtime.embedded.redis_server import RedisServer
from tests.support.command_line import prao  # noqa: F401
from tests.support.waiting import free_port, until

# ruff: noqa: F811


def start_up(prao):
    up = prao.start("up", "--port", 0, "--flower-port", 0)
    until(lambda: "ready" in up.out() or up.poll() is not None, timeout=120)
    assert up.poll() is None, up.err()
    return up, *re.findall(r"http://[\d.:]+", up.out())


def held_run(prao, name):
    hold = prao.write(name)
    return hold, prao.start("run", "shop", "--data", json.dumps({"cents": 1, "hold": name}))


def redis_servers(prao):
    return [process for process in prao.processes() if "redis-server" in "".join(process.info["cmdline"][:1])]


def test_up_serves_jobs_and_flower_restarts_redis_and_leaves_nothing_when_killed(prao):
    up, health, flower = start_up(prao)
    token = (prao.home / "token").read_text()
    assert (prao.home / "stack.json").stat().st_mode & 0o777 == 0o600
    assert [
        httpx2.get(f"{health}/{path}", trust_env=False).status_code for path in ("healthz", "readyz")
    ] == [
        200,
        200,
    ]
    assert f"process {up.pid}" in prao("up", "--port", 0, status=1).err()

    with Client(settings=Settings(home=prao.home, redis_url=None)) as client:
        run = client.wait(client.submit("shop", "private words", data={"cents": 1}).id, timeout=60)

        def tasks():
            return httpx2.get(f"{flower}/api/tasks", auth=("admin", token), trust_env=False).json().values()

        phases = {f"shop.{phase}" for phase in ("perceive", "reason", "act", "observe")}
        until(lambda: {task["name"] for task in tasks() if run.id in (task["args"] or "")} == phases)
        assert "private words" not in str(tasks())
        assert httpx2.get(f"{flower}/api/tasks", trust_env=False).status_code == 401

        (first,) = redis_servers(prao)
        first.kill()
        until(lambda: [server for server in redis_servers(prao) if server.pid != first.pid])
        until(lambda: httpx2.get(f"{health}/readyz", trust_env=False).is_success)
        assert client.wait(client.submit("shop", data={"cents": 2}).id, timeout=60).status == "succeeded"

    family = [psutil.Process(up.pid), *psutil.Process(up.pid).children(recursive=True)]
    seen = (
        str([process.cmdline() for process in family])
        + up.out()
        + up.err()
        + (prao.home / "flower.log").read_text()
    )
    assert token not in seen
    assert (prao.home / "redis/password").read_text() not in seen
    up.kill()
    until(lambda: not prao.processes())
    assert len(prao.json("runs")) == 2


def test_up_names_a_taken_port_and_ends_cleanly_on_sigterm(prao):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refusal = prao("up", "--port", 0, "--flower-port", port, status=1).err()
    assert f"port {port}" in refusal and "--flower-port" in refusal
    assert not prao.processes()

    up, *_ = start_up(prao)
    up.terminate()
    assert up.wait(60) == 0
    assert not prao.processes()
    assert not (prao.home / "stack.json").exists()


def test_commands_that_start_together_share_a_stack_that_ends_with_the_last(prao):
    holds, runs = zip(*(held_run(prao, name) for name in "abc"), strict=True)
    until(lambda: all("plans 2 steps" in run.out() for run in runs), timeout=120)
    assert len(redis_servers(prao)) == 1

    holds[0].unlink()
    assert runs[0].wait(60) == 0
    runs[1].kill()
    for hold in holds[1:]:
        hold.unlink()
    assert runs[2].wait(60) == 0
    until(lambda: not prao.processes())


def test_a_redis_without_workers_gets_one_for_the_while(prao, tmp_path):
    with RedisServer(tmp_path / "redis") as server:
        prao.env["PRAO_REDIS_URL"] = server.url
        hold, run = held_run(prao, "hold")
        until(lambda: "plans 2 steps" in run.out(), timeout=120)
        assert not redis_servers(prao)
        run.kill()
        hold.unlink()
        until(lambda: not prao.processes())


def test_doctor_warns_of_a_forgetful_redis_and_hides_secrets(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with RedisServer(tmp_path / "redis") as server, redis.Redis.from_url(server.url) as client:
        client.config_set("appendonly", "no", "maxmemory-policy", "allkeys-lru")
        nowhere = f"http://127.0.0.1:{free_port()}"
        settings = Settings(
            home=tmp_path, redis_url=server.url, api_token="hunter2", model=None, embedding_url=nowhere
        )
        findings = list(doctor.examine(settings))
    warnings = " ".join(finding.detail for finding in findings if finding.status == "warning")
    assert all(fault in warnings for fault in ("appendonly is off", "allkeys-lru", "appendfsync always"))
    shown = str([findings, doctor.settings_in_force(settings)])
    assert "lagging replica" in shown
    assert "hunter2" not in shown and (tmp_path / "redis/password").read_text() not in shown
