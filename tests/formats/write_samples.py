"""Writes a sample of each stored format: `python -m tests.formats.write_samples FOLDER`.

A release's folder is never written again once that release is out. A later format gets a new folder.
"""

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
from tests.support.backups import site, stock
from tests.support.episodes import serving_embeddings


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
        stock(settings, Path(scratch) / "agents")
        LocalCrm(settings.data_folder(None)).load_contacts([Contact(email="ann@example.com", name="Ann")])
        back_up(settings, folder / "prao.backup")

        with closing(sqlite3.connect(settings.home / "facts" / "prao.sqlite3")) as facts:
            facts.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(settings.home / "facts" / "prao.sqlite3", folder / "facts.sqlite3")
        with tarfile.open(folder / "episodes.tar.xz", "w:xz", preset=1) as archive:
            archive.add(settings.home / "qdrant", "qdrant", filter=_anonymous)


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]))
