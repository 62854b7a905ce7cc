"""Writes a sample of each stored format: `python -m tests.formats.write_samples FOLDER`.

A release's folder is never written again once that release is out. A later format gets a new folder.
The archive's samples are apart, in a folder named `archive-REVISION`.
"""

import lzma
import os
import shutil
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from prao.connectors.crm.local import LocalCrm
from prao.connectors.crm.records import Contact
from prao.runtime.backups import back_up
from prao.runtime.embedded.redis_server import RedisServer
from tests.formats.runs_of_format_2 import begin_runs
from tests.support.backups import PICTURE, shop_on, site, stock
from tests.support.episodes import serving_embeddings
from tests.support.runs import answer, play


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def write_samples(folder):
    folder.mkdir(exist_ok=True)
    with (
        TemporaryDirectory() as scratch,
        RedisServer(Path(scratch) / "redis", appendfsync="no") as redis,
        serving_embeddings() as embeddings,
    ):
        os.environ["SHOP_LOG"] = f"{scratch}/shop.log"
        settings = site(redis.url, f"{scratch}/home", embeddings, namespace="prao")
        begin_runs(settings)
        stock(settings, Path(scratch) / "agents")
        LocalCrm(settings.data_folder(None)).load_contacts([Contact(email="ann@example.com", name="Ann")])
        back_up(settings, folder / "prao.backup")

        with closing(sqlite3.connect(settings.home / "facts" / "prao.sqlite3")) as facts:
            facts.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(settings.home / "facts" / "prao.sqlite3", folder / "facts.sqlite3")
        with tarfile.open(folder / "episodes.tar.xz", "w:xz", preset=1) as archive:
            archive.add(settings.home / "qdrant", "qdrant", filter=_anonymous)


def write_archive_samples(folder):
    folder.mkdir(exist_ok=True)
    with (
        TemporaryDirectory() as scratch,
        RedisServer(Path(scratch) / "redis", appendfsync="no") as redis,
        serving_embeddings() as embeddings,
    ):
        os.environ["SHOP_LOG"] = f"{scratch}/shop.log"
        archive = {"archive_url": f"sqlite:///{scratch}/archive.db", "retention": "1m"}
        settings = site(redis.url, f"{scratch}/home", embeddings, namespace="prao", **archive)
        with shop_on(settings, Path(scratch) / "agents", tenant="acme") as shop:
            answer(shop, play(shop, "boss", subject="ann", files={"picture.bin": PICTURE}), "approve")
            play(shop, "missing")
            shop.drain()
            shop.advance("2m")
        back_up(settings, folder / "prao.backup")
        (folder / "archive.sqlite3.xz").write_bytes(lzma.compress(Path(scratch, "archive.db").read_bytes()))


if __name__ == "__main__":
    target = Path(sys.argv[1])
    (write_archive_samples if target.name.startswith("archive-") else write_samples)(target)
