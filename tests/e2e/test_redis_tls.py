"""A real Redis that wants TLS and a client certificate, with the ACL user that the manual gives."""

import asyncio
import re
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import pytest
import redis
from kombu.exceptions import OperationalError

from prao import AsyncClient, Client, Unavailable
from prao.base.settings import Settings
from prao.client.broker import celery_app
from prao.runtime.backups.restoring import restore
from prao.runtime.backups.taking import back_up
from prao.runtime.embedded.redis_server import redis_program
from prao.store.pubsub import ChangeFeed
from tests.support.agents import write_agent
from tests.support.fleet import Fleet
from tests.support.http_api import REFUNDS
from tests.support.manual import ROOT, examples
from tests.support.needs import program
from tests.support.waiting import free_port, until

PASSWORD = "p@ss/word#1"
(RULES,) = [each.text.split() for each in examples(ROOT / "docs/celery.md") if each.language == "redis"]


@pytest.fixture(scope="module")
def server():
    with TemporaryDirectory() as folder:  # a socket's path must be short
        key, certificate, socket = (f"{folder}/{name}" for name in ("key.pem", "cert.pem", "redis.sock"))
        make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=redis -days 2"
        named = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
        subprocess.run([program("openssl"), *make.split(), *named], check=True, capture_output=True)
        port = free_port()
        options = f"--port 0 --bind 127.0.0.1 --tls-port {port} --unixsocket {socket} --requirepass admin "
        files = f"--tls-cert-file {certificate} --tls-key-file {key} --tls-ca-cert-file {certificate}"
        watcher, config = free_port(), Path(folder, "sentinel.conf")
        config.write_text(f"sentinel monitor shop 127.0.0.1 {port} 1\nsentinel auth-pass shop admin\n")
        watching = (
            f"{config} --sentinel --port 0 --bind 127.0.0.1 --tls-port {watcher} --tls-replication yes "
        )
        quietly = {"cwd": folder, "stdout": subprocess.DEVNULL}
        with (
            subprocess.Popen([redis_program(), *(options + files).split()], **quietly) as process,
            subprocess.Popen([redis_program(), *(watching + files).split()], **quietly) as sentinel,
        ):
            try:
                until(Path(socket).exists)
                admin = redis.Redis(
                    unix_socket_path=socket, password="admin", decode_responses=True, protocol=2
                )
                admin.execute_command(*(word.replace("PASSWORD", PASSWORD) for word in RULES))
                untrusting = f"rediss://prao:{PASSWORD}@127.0.0.1:{port}/0?ssl_certfile={certificate}&ssl_keyfile={key}"
                yield SimpleNamespace(
                    admin=admin,
                    untrusting=untrusting,
                    tls=f"{untrusting}&ssl_ca_certs={certificate}&ssl_cert_reqs=CERT_REQUIRED",
                    sentinel=untrusting.replace("rediss", "sentinels", 1).replace(f":{port}/", f":{watcher}/")
                    + f"&ssl_ca_certs={certificate}&master=shop",
                    unix=f"unix://prao:{PASSWORD}@{socket}",
                )
            finally:
                process.kill()
                sentinel.kill()


def test_the_user_has_every_command_that_the_sources_name(server):
    known = {name.upper() for name in server.admin.execute_command("COMMAND LIST")}
    package = ROOT / "platform/prao"
    beside_the_scripts = next(package.rglob("redis_urls.py")).parent
    sources = [*package.rglob("*.lua"), *beside_the_scripts.rglob("*.py")]
    named = {
        word for path in sources for word in re.findall(r"""["']([A-Z]+)["']""", path.read_text())
    } & known
    allowed = {word[1:].partition("|")[0].upper() for word in RULES if word.startswith("+")}
    assert {"HSET", "COPY", "SCAN"} <= named
    assert named - allowed == set(), "Add them to the ACL user in docs/celery.md."


@pytest.mark.parametrize("way", ["tls", "unix", "sentinel"])
def test_the_user_can_do_all_that_prao_does(server, tmp_path, effects, way):
    server.admin.flushall()
    server.admin.acl_log_reset()
    url = getattr(server, way)
    fleet = Fleet(tmp_path, url, "prao")
    write_agent(fleet.agents, "shop", REFUNDS)

    async def hear_of_changes(run_id):
        changes = ChangeFeed(url)
        with changes.watching("prao:anything") as bell:
            assert await bell.wait(30)
        await changes.close()
        async with AsyncClient(settings=fleet.settings) as client:
            return await client.wait(run_id, 30)

    try:
        worker = fleet.start()
        with celery_app(fleet.settings) as app:
            task = app.send_task(
                "prao.submit", kwargs={"agent": "shop", "data": {"cents": 900}, "subject": "ann"}
            )
            assert app.control.inspect(timeout=30, limit=1).ping()
        fleet.client.resolve(fleet.client.wait(task.id, 30).escalation_id, "approve")
        assert asyncio.run(hear_of_changes(task.id)).status == "succeeded"
        assert fleet.client.runs() and fleet.client.stats() and fleet.client.fleet().workers
        worker.process.terminate()
        assert worker.process.wait(30) == 0
        back_up(fleet.settings, tmp_path / "backup")
        server.admin.flushall()
        restore(fleet.settings.model_copy(update={"home": tmp_path / "new"}), tmp_path / "backup")
        assert fleet.client.get(task.id).status == "succeeded"
        fleet.client.erase(subject="ann")
    finally:
        fleet.close()
        refused = {entry["object"] for entry in server.admin.acl_log(100)} - {"client|setinfo"}
        assert refused == set(), "Add them to the ACL user in docs/celery.md."
    assert "ss/word" not in worker.output


@pytest.mark.parametrize("fault", ["authority", "name"])
def test_no_link_accepts_a_certificate_that_it_cannot_verify(server, fault):
    url = server.untrusting if fault == "authority" else server.tls.replace("127.0.0.1", "localhost")
    with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED") as caught, Client(url) as client:
        client.agents()
    assert "ss/word" not in str(caught.value)
    broker = celery_app(Settings(redis_url=url)).connection_for_write()
    with pytest.raises(OperationalError, match="CERTIFICATE_VERIFY_FAILED"):
        broker.ensure_connection(max_retries=0)

    unchecked = Settings(redis_url=f"{server.untrusting}&ssl_cert_reqs=none")
    with celery_app(unchecked).connection_for_write() as broker, Client(settings=unchecked) as client:
        assert broker.ensure_connection(max_retries=0).connected and client.escalations() is not None
