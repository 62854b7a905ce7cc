"""The backup file: a ZIP archive whose manifest gives its formats, and the SHA-256 of every other member."""

import hashlib
import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from prao.base import records
from prao.base.errors import InvalidInput, NewerFormat, Unavailable
from prao.base.records import Record
from prao.memory.episodes import backend as episodes
from prao.memory.facts import store as facts
from prao.memory.records.questions import LANES
from prao.store.archive import records as archived

FORMATS = {
    "backup": 1,
    "records": records.FORMAT,
    "runs": records.RUN_FORMAT,
    "episodes": episodes.FORMAT,
    "facts": facts.FORMAT,
}
"""Of the file itself, and of what it carries."""
REDIS, ARCHIVE = "redis", "archive"
WITH_ARCHIVE = FORMATS | {ARCHIVE: archived.FORMAT}
"""Stated only by a backup that holds the archive, which a release that would drop it then refuses."""

_MANIFEST = "manifest.json"
_CHUNK = 2**20


class Manifest(Record):
    formats: dict[str, int] = FORMATS
    id: str
    namespace: str
    taken_at: datetime
    under_way: bool
    """Workers were up with runs to work on, so the source has certainly gone on."""
    runs: dict[str, int]
    """By status."""
    memory: dict[str, int]
    """How many records each store gave."""
    files: dict[str, int]
    """Those of the data folders, each with its permissions."""
    left_out: list[str] = []
    """What stood in the data folders and is no plain file, such as a link."""
    archived: int | None = None
    """How many runs the archive gave, if it is included."""
    sha256: dict[str, str] = {}


def chunks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _CHUNK), b"")


def lines_member(name: str) -> str:
    return f"{name}.jsonl"


def file_member(name: str) -> str:
    return f"data/{name}"


class Writer:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._digests: dict[str, str] = {}

    def add(self, member: str, content: Iterable[bytes]) -> None:
        digest = hashlib.sha256()
        with self._archive.open(member, "w", force_zip64=True) as file:
            for chunk in content:
                digest.update(chunk)
                file.write(chunk)
        self._digests[member] = digest.hexdigest()

    def seal(self, manifest: Manifest) -> Manifest:
        sealed = manifest.model_copy(update={"sha256": self._digests})
        self._archive.writestr(_MANIFEST, sealed.model_dump_json(indent=2))
        return sealed


@contextmanager
def written(path: Path) -> Iterator[Writer]:
    """The file appears whole or not at all, and only its owner can read it."""
    try:
        if path.exists() and not path.is_file():
            raise InvalidInput(f"{path} is not a plain file. Name one, such as prao.backup.")
        if not path.parent.is_dir():
            raise InvalidInput(f"There is no folder {path.parent}. Make it, or name another.")
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name[:50]}.")
        try:
            with os.fdopen(descriptor, "wb") as file:
                with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=3) as archive:
                    yield Writer(archive)
                file.flush()
                os.fsync(descriptor)
            Path(draft).replace(path)
        finally:
            Path(draft).unlink(missing_ok=True)
        sync_folder(path.parent)
    except OSError as error:
        raise Unavailable(f"{path} was not written: {error}. Check the folder and its disk.") from error


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


class Backup:
    """One whose every member has been checked."""

    def __init__(self, archive: ZipFile, manifest: Manifest) -> None:
        self._archive, self.manifest = archive, manifest

    def lines(self, name: str) -> Iterator[bytes]:
        with self._archive.open(lines_member(name)) as file:
            yield from file

    def file(self, name: str) -> IO[bytes]:
        return self._archive.open(file_member(name))


@contextmanager
def verified(path: Path) -> Iterator[Backup]:
    """Reads the whole file once. Raises InvalidInput if it is damaged, and NewerFormat."""
    with ExitStack() as stack:
        try:
            file = stack.enter_context(path.open("rb"))
        except OSError as error:
            raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
        try:
            archive = stack.enter_context(ZipFile(file))
            manifest = _manifest(path, json.loads(archive.read(_MANIFEST)))
            _check_members(archive, manifest)
        except NewerFormat:
            raise
        except Exception as error:  # zipfile and its decompressors have a dozen errors for damage.
            why = str(error).partition("\n")[0].strip("\"'.") or "it ends early"
            raise InvalidInput(
                f"{path} is damaged, cut short or no backup of prao's ({why}). Nothing was changed. "
                "Copy it again, or use an earlier backup."
            ) from None
        yield Backup(archive, manifest)


def _manifest(path: Path, stated: Any) -> Manifest:
    # The formats come first: a later manifest may have other fields.
    for part, version in dict(stated["formats"]).items():
        if version > WITH_ARCHIVE.get(part, 0):
            raise NewerFormat(
                f"{path} was written by a later prao ({part} in format {version}). Nothing was changed. "
                "Upgrade prao to restore it."
            )
    return Manifest.model_validate(stated)


def _check_members(archive: ZipFile, manifest: Manifest) -> None:
    for name in manifest.files:
        if {"", ".", ".."} & set(name.split("/")):
            raise ValueError(f"{name} would be outside the data folders")
    parts = (REDIS, *LANES, *([ARCHIVE] if ARCHIVE in manifest.formats else []))
    for member in (*map(lines_member, parts), *map(file_member, manifest.files)):
        digest = hashlib.sha256()
        with archive.open(member) as file:
            for chunk in chunks(file):
                digest.update(chunk)
        if digest.hexdigest() != manifest.sha256.get(member):
            raise ValueError(f"{member} does not match its checksum")
