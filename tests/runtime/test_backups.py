"""Backing up and restoring, with the Harness for a worker."""
# ruff: noqa: F811

import json
import os
import sqlite3
import stat
from contextlib import closing
from types import SimpleNamespace
from uuid import uuid4
from zipfile import ZipFile

import pytest
from qdrant_client import QdrantClient

from prao import Client, Conflict, InvalidInput, Unavailable
from prao.base.errors import NewerFormat
from prao.memory.episodes.server import ServerBackend
from prao.memory.redis.holders import Holders
from prao.run.views import STATUSES
from prao.runtime.backups import back_up, restore
from prao.runtime.backups.stores import exported
from prao.runtime.embedded.conda import conda_program
from prao.runtime.embedded.redis_server import RedisServer
from prao.store.backups.restoring import Restoring
from prao.store.registry import Registry
from prao.store.tokens import Tokens, digest
from tests.support.agents import write_agent
from tests.support.backups import (
    PICTURE,
    check_memory,
    connected,
    embeddings,  # noqa: F401
    finish_live_runs,
    holder_of,
    shop_on,
    site,
    stock,
)
from tests.support.episodes import write
from tests.support.needs import missing
from tests.support.neo4j import neo4j  # noqa: F401
from tests.support.runs import answer, asked, play

CHIEF = """
    playbook:
      steps:
        - {tool: emit, args: {type: order.placed, text: heard}}
        - {tool: delegate, args: {agent: shop, text: kid}}
"""


@pytest.fixture(scope="module")
def shop(redis_url, tmp_path_factory, embeddings):
    """A stocked installation that no test changes, and its backup."""
    folder = tmp_path_factory.mktemp("source")
    settings = site(redis_url, folder / "home", embeddings, namespace=f"t{uuid4().hex[:10]}")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_LOG", str(folder / "shop.log"))
        token = stock(settings, folder / "agents")
    file = folder / "shop.backup"
    return SimpleNamespace(settings=settings, token=token, file=file, manifest=back_up(settings, file))


@pytest.fixture
def target(redis_url, tmp_path, embeddings, shop, effects):
    settings = site(redis_url, tmp_path / "new", embeddings, database=1, namespace=shop.settings.namespace)
    yield settings
    with connected(settings) as connection:
        connection.call("FLUSHDB")


@pytest.fixture
def source(redis_url, tmp_path, embeddings, target):
    """An empty installation whose backup fits the target."""
    settings = site(redis_url, tmp_path / "old", embeddings, database=2, namespace=target.namespace)
    yield settings
    with connected(settings) as connection:
        connection.call("FLUSHDB")


def keys(settings):
    with connected(settings) as connection:
        return set(connection.call("KEYS", f"{settings.namespace}:*"))


def stored(settings):
    with connected(settings) as connection, holder_of(settings, connection) as holder:
        return {lane: list(exported(holder, lane)) for lane in ("episodes", "facts")}


def history(settings):
    with Client(settings=settings) as client:
        return [(run, list(client.trace(run.id))) for run in client.runs()], list(client.escalations())


def rewritten(file, folder, member, change):
    with ZipFile(file) as old, ZipFile(folder / "changed.backup", "w") as new:
        for name in old.namelist():
            if (content := change(old.read(name)) if name == member else old.read(name)) is not None:
                new.writestr(name, content)
    return folder / "changed.backup"


def test_everything_comes_back_and_the_live_runs_finish(shop, target, tmp_path, effects):
    assert set(shop.manifest.runs) == set(STATUSES)
    restore(target, shop.file, source_stopped=True)

    assert history(target) == history(shop.settings)
    assert stored(target) == stored(shop.settings)
    assert (target.data_folder("acme") / "notes" / "übersicht.bin").read_bytes() == PICTURE
    with connected(target) as connection:
        assert Tokens(connection).find(digest(shop.token)).name == "billing"
    with shop_on(target, tmp_path / "agents", tenant="acme") as acme:
        assert [fact.value for fact in acme.memory("shop").facts()] == ["euros"]
    with shop_on(target, tmp_path / "agents") as restored:
        assert any("crashed" in each.text for each in restored.memory("shop").recall("", limit=100))  # outbox
        check_memory(restored)
        finish_live_runs(restored)
        assert sorted(effects.values("send", "to")) == ["begun", "boss", "patient", "queued"]
        assert play(restored, "ann").calls[-1].status == "denied"  # her quota is used up
        restored.advance("1h")
        assert "tick" in effects.values("send", "to")


def test_the_file_is_private_and_holds_no_token(shop):
    assert stat.S_IMODE(shop.file.stat().st_mode) == 0o600
    with ZipFile(shop.file) as archive:
        everything = b"".join(map(archive.read, archive.namelist()))
    assert b"billing" in everything
    assert shop.token.encode() not in everything
    assert not any(b":backup" in key for key in keys(shop.settings))


def test_facts_move_to_neo4j_and_back(shop, target, source, neo4j, tmp_path):
    served = target.model_copy(update={"neo4j_url": neo4j.url, "neo4j_password": neo4j.password})
    restore(served, shop.file)
    with pytest.raises(Unavailable, match="keeps its facts in the server"):
        back_up(target, tmp_path / "again")
    back_up(served, tmp_path / "again")
    with pytest.raises(Conflict, match="facts in the server"):
        restore(served.model_copy(update={"redis_url": source.redis_url, "home": source.home}), shop.file)
    restore(source, tmp_path / "again")
    assert stored(source) == stored(shop.settings)


@pytest.mark.filterwarnings("ignore:Payload indexes have no effect")
def test_episodes_move_to_a_qdrant_server_and_back(shop, target, source, tmp_path, monkeypatch):
    if not (url := os.environ.get("PRAO_TEST_QDRANT_URL")):
        url, imitation = "http://imitation.invalid", QdrantClient(":memory:")
        monkeypatch.setattr(imitation, "close", lambda: None)
        monkeypatch.setattr(ServerBackend, "connect", lambda _, name: ServerBackend(imitation, name))
    served = target.model_copy(update={"qdrant_url": url})
    restore(served, shop.file)
    with shop_on(served, tmp_path / "agents") as restored:
        assert restored.memory("shop").recall("van broke", where={"route": 7})[0].id == "van"
    back_up(served, tmp_path / "again")
    restore(source, tmp_path / "again")
    with shop_on(source, tmp_path / "agents") as restored:
        check_memory(restored)


def test_a_backup_moves_to_valkey_and_back(shop, source, tmp_path, monkeypatch):
    try:
        valkey = conda_program("valkey-server", "valkey-server >=8", "valkey")
    except Exception as error:
        missing(f"Valkey: {error}")
    monkeypatch.setattr("prao.runtime.embedded.redis_server.redis_program", lambda: valkey)
    with RedisServer(tmp_path / "valkey", appendfsync="no") as server:
        there = source.model_copy(update={"redis_url": server.url, "home": tmp_path / "there"})
        restore(there, shop.file)
        back_up(there, tmp_path / "again")
    restore(source, tmp_path / "again")
    assert history(source) == history(shop.settings)


def test_memory_of_many_pages_comes_whole_though_it_is_compacted_meanwhile(source):
    with connected(source) as connection, holder_of(source, connection) as holder:
        writes = [write(f"e{n}", "word " * (300_000 if n < 3 else 1), days_ago=99) for n in range(600)]
        holder.episodes.add(writes)
        records = exported(holder, "episodes")
        read = [next(records)]
        assert holder.episodes.compact(writes[0].at.replace(year=2030)) > 500
        read += records
    payloads = [record["payload"] for record in read]
    folded = [member["episode"] for each in payloads for member in json.loads(each.get("members", "[]"))]
    whole = [json.loads(each["episode"]) for each in payloads]
    assert {episode["id"] for episode in folded + whole} >= {each.id for each in writes}


def test_a_restored_run_asks_before_each_write_and_so_does_what_it_starts(source, target, tmp_path, effects):
    agents = tmp_path / "agents"
    write_agent(agents, "chief", CHIEF)
    with shop_on(source, agents) as old:
        old.submit("chief")
        old.submit("shop", "bob")
        back_up(source, tmp_path / "file")
        old.work()
    restore(target, tmp_path / "file")

    with shop_on(target, agents) as new:
        new.advance("1m")
        held = {asked(new, run).call.args["to"]: run for run in new.runs(status="escalated")}
        assert set(held) == set(effects.values("send", "to")) == {"bob", "heard", "kid"}
        assert "comes from a backup" in asked(new, held["bob"]).summary
        assert answer(new, held["bob"], "happened").status == "succeeded"
        assert answer(new, held["kid"], "did_not_happen").status == "succeeded"
        answer(new, held["heard"], "abort")
        assert new.wait(new.retry(held["heard"].id).id).status == "escalated"
        assert play(new, "later").status == "succeeded"  # a new job is not held
    assert sorted(effects.values("send", "to")) == ["bob", "heard", "kid", "kid", "later"]


def test_an_answer_from_before_the_backup_does_not_release_a_write(source, target, tmp_path, effects):
    with shop_on(source, tmp_path / "agents") as old:
        old.crash_at("act.after_intent")
        run = play(old, "bob")
        old.resolve(run.escalation_id, "did_not_happen")
        back_up(source, tmp_path / "file")
        old.work()
    restore(target, tmp_path / "file")
    with shop_on(target, tmp_path / "agents") as new:
        assert asked(new, new.wait(run.id)).reason == "uncertain"
    assert effects.values("send", "to") == ["bob"]


@pytest.mark.parametrize(("source_stopped", "sent"), [(False, []), (True, ["tick"])])
def test_a_missed_tick_fires_only_if_the_source_stopped(
    source, target, tmp_path, effects, source_stopped, sent
):
    with shop_on(source, tmp_path / "agents"), connected(source) as connection:
        timers = connection.keys().fleet("timers")
        connection.call("ZINCRBY", timers, -5_000, connection.call("ZRANGE", timers, 0, 0)[0])
    back_up(source, tmp_path / "file")
    restore(target, tmp_path / "file", source_stopped=source_stopped)
    with shop_on(target, tmp_path / "agents") as new:
        new.advance("1m")
    assert effects.values("send", "to") == sent


def test_an_open_database_is_copied_whole_and_a_link_is_reported(source, target, tmp_path):
    (folder := source.data_folder(None)).mkdir(parents=True)
    (folder / "link").symlink_to(tmp_path)
    with closing(sqlite3.connect(folder / "crm.db")) as live:
        live.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (n); INSERT INTO t VALUES (1);")
        live.execute("INSERT INTO t VALUES (2)")  # not committed
        manifest = back_up(source, tmp_path / "file")
    assert (list(manifest.files), manifest.left_out) == (["default/crm.db"], ["default/link"])
    restore(target, tmp_path / "file")
    with closing(sqlite3.connect(target.data_folder(None) / "crm.db")) as copy:
        assert copy.execute("SELECT n FROM t").fetchall() == [(1,)]


def test_a_backup_that_fails_leaves_the_last_one(source, tmp_path):
    (folder := tmp_path / "backups").mkdir()
    (folder / "file").write_text("the last one")
    with connected(source) as connection:
        Holders(connection).register("facts", "the server elsewhere", moved=False)
    with pytest.raises(Unavailable):
        back_up(source, folder / "file")
    assert [path.read_text() for path in folder.iterdir()] == ["the last one"]
    with pytest.raises(InvalidInput, match="not a plain file"):
        back_up(source, folder)


def test_no_damage_goes_unnoticed(shop, target, tmp_path):
    whole, file = shop.file.read_bytes(), tmp_path / "damaged"
    with ZipFile(shop.file) as archive:
        middles = [each.header_offset + 90 + each.compress_size // 2 for each in archive.infolist()]
    flipped = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in middles]
    for content in [*flipped, *(whole[:length] for length in range(0, len(whole), 499)), whole[:-1]]:
        file.write_bytes(content)
        with pytest.raises(InvalidInput, match="is damaged"):
            restore(target, file)
    assert not keys(target) and not target.home.exists()


@pytest.mark.parametrize(
    ("member", "change", "error", "words"),
    [
        ("redis.jsonl", lambda old: old.partition(b"\n")[2], InvalidInput, "checksum"),
        ("facts.jsonl", lambda old: None, InvalidInput, "damaged"),
        ("manifest.json", lambda old: b"[]", InvalidInput, "damaged"),
        ("manifest.json", lambda old: old.replace(b'"default/', b'"../'), InvalidInput, "outside"),
        ("manifest.json", lambda old: b'{"formats": {"backup": 2}}', NewerFormat, "Upgrade"),
        ("manifest.json", lambda old: old.replace(b'"records": 1', b'"records": 9'), NewerFormat, "records"),
        ("manifest.json", lambda old: old.replace(b'space": "t', b'space": "u'), InvalidInput, "NAMESPACE"),
        ("manifest.json", lambda old: old.replace(b'way": false', b'way": true'), InvalidInput, "did go on"),
    ],
)
def test_a_backup_that_does_not_fit_changes_nothing(shop, target, tmp_path, member, change, error, words):
    with pytest.raises(error, match=words):
        restore(target, rewritten(shop.file, tmp_path, member, change), source_stopped=True)
    assert not keys(target) and not target.home.exists()


@pytest.mark.parametrize("what", ["runs", "episodes", "files", "worker"])
def test_a_target_in_use_is_refused(shop, target, tmp_path, what):
    with connected(target) as connection:
        if what == "runs":
            with shop_on(target, tmp_path / "agents") as used:
                used.submit("shop")
        elif what == "episodes":
            with holder_of(target, connection) as holder:
                holder.episodes.add([write("mine")])
        elif what == "files":
            target.data_folder("acme").mkdir(parents=True)
            (target.data_folder("acme") / "mine").touch()
        else:
            Registry(connection).announce({"name": "elsewhere:1"})
    before = keys(target)
    with pytest.raises(Conflict, match=what):
        restore(target, shop.file)
    assert keys(target) == before


def test_an_interrupted_restore_lets_nothing_run_and_can_be_run_again(shop, target, tmp_path, monkeypatch):
    shop_on(target, tmp_path / "agents").close()  # definitions alone leave it empty

    def interrupt(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Restoring, "finish", interrupt)
        restore(target, shop.file)
    with Client(settings=target) as client, pytest.raises(Unavailable, match="restore has not finished"):
        client.submit("shop")
    with pytest.raises(Unavailable, match="restore has not finished"):
        back_up(target, tmp_path / "half")
    other = rewritten(shop.file, tmp_path, "manifest.json", lambda old: old.replace(b'"id": "', b'"id": "x'))
    with pytest.raises(Conflict, match="another backup"):
        restore(target, other)

    restore(target, shop.file)
    assert history(target) == history(shop.settings)
    assert stored(target) == stored(shop.settings)
    with pytest.raises(Conflict, match="not empty"):
        restore(target, shop.file)
