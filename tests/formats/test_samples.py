"""What earlier releases stored must always open. Mend a failure here in the code, never in the sample."""
# ruff: noqa: F811

import shutil
import tarfile
from pathlib import Path

import pytest

from prao.connectors.crm.local import LocalCrm
from prao.runtime.backups import back_up, restore
from prao.runtime.backups.archive import FORMATS, verified
from tests.formats.runs_of_format_2 import finish_runs
from tests.support.backups import (
    check_memory,
    embeddings,  # noqa: F401
    finish_live_runs,
    shop_on,
    site,
)

RELEASES = sorted(Path(__file__).parent.glob("v*"), key=lambda folder: int(folder.name[1:]))
each_release = pytest.mark.parametrize("samples", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture
def settings(own_redis, tmp_path, embeddings, effects):
    return site(own_redis.url, tmp_path / "home", embeddings, namespace="prao")


@each_release
def test_a_backup_restores_and_its_live_runs_finish(samples, settings, tmp_path, effects):
    restore(settings, samples / "prao.backup", source_stopped=True)
    assert LocalCrm(settings.data_folder(None)).contact("ann@example.com").name == "Ann"
    with shop_on(settings, tmp_path / "agents") as shop:
        check_memory(shop)
        finish_live_runs(shop)
    if samples.name != "v1":
        finish_runs(settings)
    assert sorted(set(effects.values("send", "to")) - {"tick"}) == ["begun", "boss", "patient", "queued"]


@each_release
def test_the_embedded_stores_open(samples, settings, tmp_path):
    (settings.home / "facts").mkdir(parents=True)
    shutil.copy(samples / "facts.sqlite3", settings.home / "facts" / "prao.sqlite3")
    with tarfile.open(samples / "episodes.tar.xz") as archive:
        archive.extractall(settings.home, filter="data")
    with verified(samples / "prao.backup") as backup:
        assert back_up(settings, tmp_path / "again").memory == backup.manifest.memory
    with shop_on(settings, tmp_path / "agents") as shop:
        shop.memory("shop").record("The van is mended")
        assert shop.memory("shop").recall("van broke down")[0].id == "van"
        assert [fact.value for fact in shop.memory("shop").facts("Widget")] == [12]


def test_the_present_formats_have_samples():
    with verified(RELEASES[-1] / "prao.backup") as backup:
        assert backup.manifest.formats == FORMATS, "Write a new folder of samples: see write_samples.py."
