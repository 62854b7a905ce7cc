"""The private redis-server: durable, closed to others, and never left behind."""

import socket
import subprocess
import sys
import threading

import psutil
import pytest
import redis

from prao import Unavailable
from prao.runtime.embedded.redis_server import RedisServer
from tests.support.waiting import until


def test_it_keeps_its_data_and_url_through_a_kill_and_a_new_start(tmp_path):
    with RedisServer(tmp_path, appendfsync="always") as server:
        url, client = server.url, redis.Redis.from_url(server.url)
        client.set("kept", "yes")
        assert client.config_get("appendfsync", "maxmemory-policy", "bind") == {
            "appendfsync": "always",
            "maxmemory-policy": "noeviction",
            "bind": "127.0.0.1",
        }
        server.kill()
        assert server.start().url == url
        assert client.get("kept") == b"yes"
    with RedisServer(tmp_path) as again:
        assert redis.Redis.from_url(again.url).get("kept") == b"yes"


def test_it_needs_a_password_that_only_its_owner_can_read(tmp_path):
    with RedisServer(tmp_path) as server, socket.create_connection(("127.0.0.1", server.port)) as stranger:
        stranger.sendall(b"PING\r\n")
        assert stranger.recv(100).startswith(b"-NOAUTH")
        password = tmp_path / "password"
        assert password.stat().st_mode & 0o777 == 0o600
        assert password.read_text() not in " ".join(psutil.Process(server.pid).cmdline())


def test_it_outlives_the_thread_that_started_it(tmp_path):
    server = RedisServer(tmp_path)
    starter = threading.Thread(target=server.start)
    starter.start()
    starter.join()
    pid = server.pid
    with server:
        assert redis.Redis.from_url(server.url).ping()
        assert server.pid == pid


def test_it_dies_with_a_process_that_is_killed(tmp_path):
    script = (
        "import sys; from prao.runtime.embedded.redis_server import RedisServer;"
        "server = RedisServer(sys.argv[1]).start(); print(flush=True); input()"
    )
    command = [sys.executable, "-c", script, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        children = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    assert children
    until(lambda: all(map(gone, children)))


def gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with pytest.raises(Unavailable, match=f"port {port}"):
            RedisServer(tmp_path, port).start()


def test_it_moves_when_its_last_port_is_taken(tmp_path):
    with RedisServer(tmp_path) as first:
        pass
    with socket.create_server(("127.0.0.1", first.port)), RedisServer(tmp_path) as second:
        assert second.port != first.port


def test_damaged_data_is_reported_with_the_log(tmp_path):
    with RedisServer(tmp_path):
        pass
    next(tmp_path.glob("appendonlydir/*.incr.aof")).write_text("not a command\n")
    with pytest.raises(Unavailable, match=r"redis\.log, ends: .*append only file"):
        RedisServer(tmp_path).start()
