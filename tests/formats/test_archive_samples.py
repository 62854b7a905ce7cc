"""An archive that an earlier release wrote must always open, and so must a backup that holds one."""
# ruff: noqa: F811

import lzma
from pathlib import Path

import pytest

from prao import Client, InvalidInput, Unavailable
from prao.runtime.backups import back_up, restore
from prao.runtime.backups.archive import WITH_ARCHIVE, verified
from prao.store.archive.tables import REVISION
from tests.support.backups import PICTURE, embeddings, shop_on, site  # noqa: F401
from tests.support.postgres import postgres  # noqa: F401

SAMPLES = sorted(Path(__file__).parent.glob("archive-*"), key=lambda folder: int(folder.name.split("-")[1]))
each_sample = pytest.mark.parametrize("samples", SAMPLES, ids=lambda folder: folder.name)


@pytest.fixture
def settings(own_redis, tmp_path, embeddings, effects):
    return site(own_redis.url, tmp_path / "home", embeddings, namespace="prao")


def check(settings):
    """What write_samples.py archived. None of it is in Redis."""
    with Client(settings=settings, tenant="acme") as client:
        failed, run = client.runs()
        assert (failed.status, run.status) == ("failed", "succeeded")
        assert list(client.runs(search="BOSS ann", status="succeeded")) == [run] == [client.get(run.id)]
        assert dict(client.files(run.id)) == {"picture.bin": PICTURE}
        assert list(client.trace(run.id))[-1].type == "ended"
        assert [(each.tool, each.approvers) for each in client.writes()] == [("send", ["ann"])]
        assert [each.resolution.by for each in client.escalations(status="closed")] == ["ann"]


@each_sample
def test_the_file_opens(samples, settings, tmp_path):
    (tmp_path / "a.db").write_bytes(lzma.decompress((samples / "archive.sqlite3.xz").read_bytes()))
    check(settings.model_copy(update={"archive_url": f"sqlite:///{tmp_path}/a.db"}))


@each_sample
def test_a_backup_moves_the_archive_to_postgres_and_back(samples, settings, postgres, embeddings, tmp_path):
    with pytest.raises(InvalidInput, match="Set PRAO_ARCHIVE_URL"):
        restore(settings, samples / "prao.backup")
    on_postgres = settings.model_copy(update={"archive_url": postgres.new_database()})
    restore(on_postgres, samples / "prao.backup")
    check(on_postgres)
    with shop_on(on_postgres, tmp_path / "agents") as shop:
        shop.work()
        assert shop.fleet().archive.up

    with pytest.raises(Unavailable, match="--without-archive"):
        back_up(settings, tmp_path / "again")
    assert back_up(settings, tmp_path / "again", with_archive=False).archived is None
    assert back_up(on_postgres, tmp_path / "again").archived == 2
    where = {"database": 1, "namespace": "prao", "archive_url": f"sqlite:///{tmp_path}/b.db"}
    elsewhere = site(settings.redis_url, tmp_path / "elsewhere", embeddings, **where)
    restore(elsewhere, tmp_path / "again")
    check(elsewhere)


def test_what_release_0_1_stored_is_found_and_archived(settings, tmp_path):
    settings = settings.model_copy(update={"archive_url": f"sqlite:///{tmp_path}/a.db"})
    restore(settings, Path(__file__).with_name("v1") / "prao.backup", source_stopped=True)
    with shop_on(settings, tmp_path / "agents") as shop:
        (run,) = shop.runs(search="ANN", all_tenants=True)
        assert [each.call.args["to"] for each in shop.escalations(search="boss", reason="approval")] == [
            "boss"
        ]
        assert [(each.tool, each.status) for each in shop.writes(subject="ann")] == [("send", "done")]
        shop.work()
        archived = {each.run.id: each for each in shop._store.archive.open().everything()}
        assert archived.keys() == {each.id for each in shop.runs() if each.ended_at}
        assert (archived[run.id].run, archived[run.id].files) == (run, {"picture.bin": PICTURE})


def test_the_present_format_has_a_sample():
    with verified(SAMPLES[-1] / "prao.backup") as backup:
        assert backup.manifest.formats["archive"] == WITH_ARCHIVE["archive"]
    assert SAMPLES[-1].name == f"archive-{REVISION}", "Write a new one: see write_samples.py."
