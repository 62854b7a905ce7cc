"""The archive, on SQLite and on a real PostgreSQL."""
# ruff: noqa: F811

import csv
import io
import json
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from typer.testing import CliRunner

from prao import Client, Conflict, NotFound, Unavailable
from prao.base import fault_points
from prao.base.errors import InvalidInput, NewerFormat
from prao.base.settings import Settings
from prao.runtime.doctor import examine
from prao.store.archive import archiver, tables
from prao.store.archive.database import Archive
from prao.surfaces.cli.app import app
from prao.surfaces.metrics import exposition
from tests.console.conftest import Browserless
from tests.support.agents import write_agent
from tests.support.http_api import ADMIN, api_for, problem
from tests.support.postgres import postgres  # noqa: F401
from tests.support.runs import answer, play
from tests.support.waiting import until

SHOP = """
tools: [get_order, tag, {name: send, needs_approval: "args.to == 'boss'"}]
playbook:
  on_divergence: fail
  steps:
    - {tool: tag, args: {label: seen}}
    - {tool: get_order, args: {order_id: "${signal.text}"}}
    - {tool: send, when: "signal.text in ['boss', 'ann']", args: {to: "${signal.text}"}}
"""
ODD = "O'Brien\0 50%_ \\ " + "".join(map(chr, range(0x20000, 0x201F0)))


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/archive.db"


@pytest.fixture(params=["sqlite", "postgres"])
def url(request, sqlite_url):
    """Tests share one PostgreSQL database, each in its namespace."""
    return sqlite_url if request.param == "sqlite" else request.getfixturevalue("postgres").url("prao")


@pytest.fixture
def shop(harness, url):
    return lambda config=SHOP, **options: harness(config, **{"archive_url": url, "retention": "1d"} | options)


def in_redis(h):
    return h._store.connection.call("KEYS", f"{h._keys.namespace}:@*:run:*")


def archived(h, run):
    key = h._keys.run(run.id)
    return h._store.archive.open().runs([key]).get(key)


def all_about(h, run):
    parts = [
        h.get(run.id),
        h.wait(run.id),
        list(h.trace(run.id)),
        list(h.trace(run.id, after=3, follow=True)),
    ]
    return [*parts, dict(h.files(run.id)), list(h.escalations(run_id=run.id, status="closed"))]


def test_a_run_reads_the_same_once_it_has_left_redis(shop):
    h = shop(tenant=ODD)
    run = answer(h, play(h, "boss", subject=ODD, files={"a.bin": bytes(range(256))}), "approve")
    before, history = all_about(h, run), list(h.escalations(status="closed"))
    assert archived(h, run) == run and h.count_escalations(status="closed") == 1
    h.advance("2d")
    assert in_redis(h) == [] and all_about(h, run) == before
    assert list(h.runs(subject=ODD, agent="shop", status="succeeded", search="o'brien 50%_ BOSS")) == [run]
    assert list(h.runs(search=run.id[:6])) == [run] and h.cancel(run.id) == run
    for filters in (
        {"search": "5%_"},
        {"search": "b_ss"},
        {"agent": "\0"},
        {"status": "failed"},
        {"since": "1d"},
    ):
        assert list(h.runs(**filters)) == []
    assert list(h.escalations(status="resolved", reason="approval", search="boss")) == history
    assert (h.count_escalations(status="closed"), h.count_escalations(status="expired")) == (1, 0)
    with pytest.raises(Conflict, match="resolved with approve by ann"):
        h.resolve(history[0].id, "reject")
    for other in (shop(), shop(tenant="acme"), shop(tenant=ODD, namespace=f"{h._keys.namespace}x")):
        assert list(other.runs()) == list(other.escalations(status="closed")) == list(other.writes()) == []
        for read in (other.get, other.trace, other.files):
            with pytest.raises(NotFound):
                read(run.id)
    assert list(shop().runs(all_tenants=True)) == [run]


def test_the_prompts_of_a_conversation_outlast_its_runs(shop):
    h = shop("conversation: true", model=["Hello, Ann.", "It is on its way."])
    play(h, "Hello", subject="ann")
    h.advance("12h")
    run = play(h, "Where is my parcel?", subject="ann")
    before = h.prompts(run.id), h.replies(run.id)
    assert "Hello, Ann." in before[0][0].model_dump_json()
    for _ in ("the first run has left Redis", "both have"):
        h.advance("13h")
        assert (h.prompts(run.id), h.replies(run.id)) == before


def test_pages_go_through_both_stores_with_each_run_once(shop, tmp_path):
    steps = (
        "[{for_each: '${[1, 2, 3, 4, 5, 6, 7]}', steps: [{tool: delegate, args: {agent: shop, text: x}}]}]"
    )
    write_agent(tmp_path / "agents", "boss", f"playbook: {{steps: {steps}}}")
    h = shop()
    for _ in range(2):
        play(h, "boss")  # which stays live
        assert play(h, agent="boss").status == "succeeded"
        ids = [run.id for run in h.runs()]
        h.advance("20h")
    with api_for(h) as api:
        seen, params = [], {"limit": 2}
        while params.get("cursor", "first"):
            page = api.get("/v1/runs", params=params).json()
            seen += [run["id"] for run in page["items"]]
            params["cursor"] = page["next"]
        assert seen == ids and len(set(ids)) == 18
        gone = ids[-2]
        assert not h._store.runs.existing(h._keys, [gone])
        assert api.get(f"/v1/runs/{gone}?wait=5").json()["status"] == "succeeded"
        assert '"ended"' in api.get(f"/v1/runs/{gone}/trace").text
        assert '"ended"' in api.get(f"/v1/runs/{gone}/trace", headers={"Accept": "text/event-stream"}).text


def test_the_console_shows_a_run_that_has_left_redis(harness, sqlite_url):
    h = harness(SHOP, archive_url=sqlite_url, retention="1d", tenant="acme")
    waiting = play(h, "boss", subject="Annabel", files={"a.txt": "Attached"})
    run = answer(h, waiting, "approve")
    h.advance("2d")
    with (
        api_for(h) as api,
        Browserless(base_url=api.base_url, trust_env=False, follow_redirects=True) as person,
    ):
        person.log_in(ADMIN)
        for path, shown in [
            ("/runs?tenant=acme&search=annabel", run.id),
            (f"/runs/{run.id}", "Annabel"),
            (f"/runs/{run.id}/files/a.txt?tenant=acme", "Attached"),
            (f"/inbox/{waiting.escalation_id}", "boss"),
        ]:
            page = person.get(path)
            assert page.status_code == 200 and shown in page.text, path


def test_a_full_redis_is_emptied_into_the_archive(harness, own_redis, sqlite_url):
    before = harness(SHOP, redis_url=own_redis.url, retention="1d")
    run = answer(before, play(before, "boss"), "approve")
    h = harness(SHOP, redis_url=own_redis.url, archive_url=sqlite_url)
    h._store.connection.redis.config_set("maxmemory", 1)
    h._store.connection.clock_offset += 2 * 86_400
    h._store.sweeper.sweep()
    assert h.count_escalations(status="closed", search="boss", all_tenants=True) == 1
    h.work()
    assert in_redis(h) == [] and list(h.runs(search="boss")) == [run]


def test_a_run_that_is_retried_after_it_was_archived_is_archived_again(shop):
    broken = [True]
    h = shop(tools={"get_order": lambda order_id: {"left": 1 / (not broken)}})
    run, abandoned = play(h, "boss"), play(h, "x")
    assert archived(h, run).status == "failed"
    broken.clear()
    run = h.wait(h.retry(run.id).id)
    h.advance("2d")
    assert [each.id for each in h.runs(status="failed")] == [abandoned.id]
    assert h.preview_retry().count == 0
    with pytest.raises(Conflict, match="only in the archive"):
        h.retry(abandoned.id)
    run = answer(h, run, "approve")
    h.advance("2d")
    assert in_redis(h) == [] and (h.get(run.id), run.status) == (run, "succeeded")


def test_a_run_is_undone_once_wherever_it_is(shop, effects):
    h = shop()
    early, late = play(h, "7"), play(h, "7")
    undos = [h.undo(early.id)]
    h.advance("2d")
    undos.append(h.undo(late.id))
    h.advance("2d")
    assert [h.get(run.id).undone_by for run in (early, late)] == [each.id for each in undos]
    for run in (early, late):
        assert len(h.undo(run.id).output["undone"]) == 1
    assert len(effects.all("untag")) == 2


def test_what_ended_before_there_was_an_archive_is_copied_and_kept_for_its_retention(shop, monkeypatch):
    monkeypatch.setattr(archiver, "_AT_ONCE", 2)
    before = shop(archive_url=None)
    runs = [play(before, "7") for _ in range(5)]
    h = shop(archive_retention="10d")
    h.work()
    assert [archived(h, run) for run in runs] == runs
    h.advance("9d")
    new = play(h, "7")
    assert len(list(h.runs())) == 6
    h.advance("2d")
    assert list(h.runs()) == [new]


def test_a_worker_without_the_setting_purges_nothing_until_the_archive_is_detached(harness, sqlite_url):
    h, other = harness(SHOP, archive_url=sqlite_url), harness(SHOP, retention="1d")
    run = play(other, "7", subject="ann")
    other.advance("2d")
    assert other.get(run.id) == run
    with pytest.raises(NotFound, match="PRAO_ARCHIVE_URL is not set here"):
        other.get("unknown")
    with pytest.raises(Unavailable, match="PRAO_ARCHIVE_URL is not set here"):
        other.erase(subject="bob")
    assert "It had not yet taken 1 run" in command(h, "archive detach").stdout
    other.advance("1s")
    assert in_redis(h) == []


def command(h, line):
    given = h._settings
    env = {"PRAO_REDIS_URL": given.redis_url, "PRAO_NAMESPACE": given.namespace, "PRAO_HOME": str(given.home)}
    return CliRunner().invoke(app, line.split(), env=env | {"PRAO_ARCHIVE_URL": given.archive_url or ""})


def test_nothing_is_purged_after_the_file_has_been_deleted(harness, sqlite_url, tmp_path):
    h = harness(SHOP, archive_url=sqlite_url, retention="1d")
    run = play(h, "7")
    assert (tmp_path / "archive.db").stat().st_mode & 0o077 == 0
    (tmp_path / "archive.db").unlink()
    for _ in range(2):
        h.advance("2d")
    assert in_redis(h) and not h.fleet().archive.up
    assert "prao archive detach" in next(examine(h._settings, ["archive"])).detail
    h._store.archive.detach()
    h.advance("1s")
    h.advance("1s")
    assert in_redis(h) == [] and h.get(run.id) == run


def test_a_run_that_cannot_be_copied_holds_up_no_other(harness, sqlite_url):
    before = harness(SHOP, retention="1d")
    unreadable, run = play(before, "7"), play(before, "7")
    before._store.connection.call("HSET", before._keys.run(unreadable.id), "format", 99)
    h = harness(SHOP, archive_url=sqlite_url)
    h.advance("2d")
    assert h._store.runs.existing(h._keys, [unreadable.id, run.id]) == {unreadable.id}
    assert unreadable.id in list(examine(h._settings, ["archive"]))[-1].detail


def test_a_crash_or_a_retry_between_the_copy_and_the_purge_loses_nothing(shop):
    h = shop()
    run = play(h, "missing")
    h.crash_at("archive.after_copy")
    h._store.connection.clock_offset += 2 * 86_400
    h._store.sweeper.sweep()
    h.work()
    assert in_redis(h)

    def retry_meanwhile():
        del fault_points.armed["archive.after_copy"]
        h.retry(run.id)
        while h.step():
            pass

    fault_points.armed["archive.after_copy"] = retry_meanwhile
    h.work()
    again = h.get(run.id)
    assert again.ended_at > run.ended_at and in_redis(h)
    h.advance("2d")
    assert h.get(run.id) == again


def test_erasing_covers_the_archive_and_a_copy_that_is_under_way(shop, url, tmp_path, monkeypatch):
    h = shop()
    answer(h, play(h, "boss", subject="Annabel", key="k", files={"a": "Annabel's"}), "approve")
    h.advance("2d")
    play(h, "7", subject="Annabel")
    kept, put, counts = play(h, "7", subject="bob"), Archive.put, []

    def erase_first(archive, runs):
        counts.append(h.erase(subject="Annabel"))
        put(archive, runs)

    with Client(settings=h._settings, tenant="acme") as other:
        assert other._store.history.erase_archived(other._keys, "Annabel") == []
    with monkeypatch.context() as patch:
        patch.setattr(Archive, "put", erase_first)
        play(h, "7", subject="Annabel")
    h.work()
    assert counts == [3] and list(h.runs()) == [kept] and h.count_escalations(status="closed") == 0
    assert [each.run for each in h._store.archive.open().everything()] == [kept]
    assert not any(b"nnabel" in file.read_bytes() for file in tmp_path.glob("archive.db*"))


def test_the_export_says_who_allowed_each_write(shop):
    h = shop()
    waiting = play(h, "boss", subject="=cmd|' /C calc'!A0")
    h.advance("3d")
    run = answer(h, waiting, "approve", by="+Ann, Lee", args={"body": "Grüße"}, note='@say "so"\nsoon')
    answer(h, play(h, "boss"), "reject")
    h.advance("2d")
    live = play(h, "boss")
    assert [(each.tool, each.approvers) for each in h.writes()] == [("tag", [])] * 3 + [
        ("send", ["+Ann, Lee"])
    ]
    assert [each.run_id for each in h.writes(since="1d")] == [live.id]
    (write,) = h.writes(since="4d", until="1d", subject=run.signal.subject)
    assert (write.status, write.args["body"], write.edited) == ("done", "Grüße", ["body"])
    with api_for(h) as api:
        lines = api.get("/v1/writes").text.splitlines()
        assert json.loads(lines[-1]) == write.model_dump(mode="json")
        table = api.get("/v1/writes?format=csv").content
    assert table == command(h, "writes").stdout_bytes
    row = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"), newline="")))[-1]
    assert (row["approvers"], row["note"]) == ("'+Ann, Lee", '\'@say "so"\nsoon')
    assert row["subject"].startswith("'=cmd") and json.loads(row["args"]) == write.args


def test_with_the_archive_down_runs_go_on_and_wait_in_redis(harness, postgres):
    h = harness(SHOP, archive_url=postgres.url("prao"), retention="1d")
    old = play(h, "7")
    h.advance("2d")
    postgres.stop()
    try:
        overdue = play(h, "7")
        h.advance("2d")
        new = play(h, "7", subject="ann")
        assert [h.get(run.id) for run in (overdue, new)] == [overdue, new]
        assert list(h.runs(since="12h")) == [new]
        with pytest.raises(Unavailable, match="did not answer") as refusal:
            h.get(old.id)
        with api_for(h) as api:
            api.backend.root._store.connection.clock_offset = h._store.connection.clock_offset
            page = api.get("/v1/runs").json()
            assert [run["id"] for run in page["items"]] == [new.id]
            problem(api.get("/v1/runs", params={"cursor": page["next"]}), 503)
            assert api.get("/readyz").status_code == 200
        listed = command(h, "runs")
        assert new.id in listed.stdout and "Older ones cannot be listed" in str(listed.exception)
        metrics = exposition(h.fleet()).decode()
        assert "prao_archive_up 0.0" in metrics and "prao_archive_waiting 2.0" in metrics
        (finding,) = examine(h._settings, ["archive"])
        assert finding.status == "failed" and postgres.password not in finding.detail + str(refusal.value)
    finally:
        postgres.start()
    until(lambda: h.work() or h.fleet().archive.up)
    assert list(h.runs()) == [new, overdue, old] and h.fleet().archive.waiting == 0
    assert not h._store.runs.existing(h._keys, [overdue.id])


def test_real_workers_archive_and_one_takes_over_from_another_that_is_killed(fleet, postgres):
    write_agent(fleet.agents, "shop", SHOP)
    env = {"PRAO_ARCHIVE_URL": postgres.new_database("fleet"), "PRAO_RETENTION": "2s"}
    first = fleet.start(**env, PRAO_FAULT="archive.after_copy")
    ids = {fleet.client.submit("shop", "7").id for _ in range(5)}
    until(lambda: not first.alive, timeout=60)
    fleet.start(**env)
    with Client(
        settings=fleet.settings.model_copy(update={"archive_url": env["PRAO_ARCHIVE_URL"]})
    ) as client:
        until(lambda: not in_redis(client), timeout=90)
        assert {run.id for run in client.runs(status="succeeded")} == ids


def test_the_migrations_make_the_tables_and_many_may_run_them_at_once(url, request):
    url = url if url.startswith("sqlite") else request.getfixturevalue("postgres").new_database()
    archives = [Archive(url, "prao") for _ in range(4)]
    with ThreadPoolExecutor() as pool:
        assert len(set(pool.map(Archive.identity, archives))) == 1
    with archives[0]._connected(writes=True) as connection:
        context = MigrationContext.configure(connection, opts={"version_table": tables.VERSION_TABLE})
        extra = [(change, part.name) for change, part in compare_metadata(context, tables.metadata)]
        assert extra == ([] if url.startswith("sqlite") else [("remove_index", "prao_runs_by_words")])
        connection.exec_driver_sql(f"UPDATE {tables.VERSION_TABLE} SET version_num = '99'")
    with pytest.raises(NewerFormat, match="Upgrade"), closing(Archive(url, "prao")) as older:
        older.identity()
    for each in archives:
        each.close()


def test_a_run_in_a_later_format_is_refused(harness, sqlite_url, tmp_path):
    h = harness(SHOP, archive_url=sqlite_url, retention="1d")
    run = play(h, "7")
    h.advance("2d")
    with closing(sqlite3.connect(tmp_path / "archive.db")) as file, file:
        file.execute("UPDATE prao_records SET format = 99")
    with pytest.raises(NewerFormat):
        h.get(run.id)


@pytest.mark.parametrize(
    "url", ["archive.db", "sqlite://", "sqlite:///:memory:", "mysql://x/y", "postgresql://a:secret@h:x/d"]
)
def test_a_url_that_is_no_archive_is_refused(url, monkeypatch):
    monkeypatch.setenv("PRAO_ARCHIVE_URL", url)
    with pytest.raises(InvalidInput, match=r"PRAO_ARCHIVE_URL: .*write sqlite") as refusal:
        Settings.load()
    assert "secret" not in str(refusal.value)


def test_sqlalchemy_is_not_imported_unless_there_is_an_archive(redis_url, namespace):
    code = f"""
import sys, prao, prao.runtime.node, prao.runtime.backups, prao.runtime.doctor, prao.surfaces.cli.app
from prao.base.settings import Settings
list(prao.Client(settings=Settings(redis_url={redis_url!r}, namespace={namespace!r})).runs())
assert not {{"sqlalchemy", "alembic", "psycopg"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
