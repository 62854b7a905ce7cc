"""The files that tools keep in their tenants' data folders."""

import os
import shutil
import sqlite3
import stat
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from prao.base.errors import Unavailable
from prao.base.settings import Settings
from prao.base.values import encodable
from prao.runtime.backups.archive import Backup, Writer, chunks, file_member, sync_folder

_SQLITE = b"SQLite format 3\0"
_SQLITE_LOGS = ("-wal", "-shm", "-journal")


def root_of(settings: Settings) -> Path:
    return settings.data_folder(None).parent


def entries(root: Path) -> Iterator[Path]:
    """All but folders. A folder that cannot be read is an error, where `rglob` would pass over it."""
    with suppress(FileNotFoundError):
        for path in sorted(root.iterdir()):
            yield from entries(path) if path.is_dir() and not path.is_symlink() else [path]


def save(root: Path, writer: Writer) -> tuple[dict[str, int], list[str]]:
    """Returns the files with their permissions, and what was left out."""
    files: dict[str, int] = {}
    left_out, logs = [], set[Path]()
    for path in entries(root):
        name = path.relative_to(root).as_posix()
        with suppress(FileNotFoundError):  # A tool has just deleted it.
            mode = path.lstat().st_mode
            if not (stat.S_ISREG(mode) and _is_text(name)):
                left_out.append(os.fsencode(name).decode(errors="replace"))
            elif path not in logs:
                with _steady(path) as (file, is_database):
                    writer.add(file_member(name), chunks(file))
                files[name] = stat.S_IMODE(mode)
                logs.update(path.with_name(path.name + ending) for ending in _SQLITE_LOGS if is_database)
    return files, left_out


def restore(root: Path, backup: Backup) -> None:
    try:
        for name, mode in backup.manifest.files.items():
            path = root / name
            for folder in reversed([each for each in path.parents if each.is_relative_to(root.parent)]):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.unlink(missing_ok=True)
            with backup.file(name) as source, path.open("wb") as file:
                path.chmod(mode & 0o777)
                shutil.copyfileobj(source, file)
                file.flush()
                os.fsync(file.fileno())
            sync_folder(path.parent)
    except OSError as error:
        raise Unavailable(f"Cannot write the data folders in {root}: {error}.") from error


def _is_text(name: str) -> bool:
    """An archive holds only names in UTF-8."""
    return encodable(name) == name


@contextmanager
def _steady(path: Path) -> Iterator[tuple[IO[bytes], bool]]:
    """The file or, for an SQLite database, a copy as of one transaction. Also says which it is."""
    with ExitStack() as stack:
        with path.open("rb") as file:
            is_database = file.read(len(_SQLITE)) == _SQLITE
        if is_database:
            copy = Path(stack.enter_context(TemporaryDirectory(prefix="prao-"))) / "copy"
            try:
                with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(copy)) as still:
                    live.backup(still)
            except sqlite3.Error as error:
                raise Unavailable(f"The database {path} cannot be read: {error}. Mend or move it.") from error
            path = copy
        yield stack.enter_context(path.open("rb")), is_database
