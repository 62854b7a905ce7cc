"""Taking a backup, with the fleet at work or not."""

import json
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from prao.base.durations import moment
from prao.base.errors import ArchiveUnavailable, InvalidInput
from prao.base.settings import Settings
from prao.memory.records.questions import LANES, Lane, Stores
from prao.runtime.backups import data_folders
from prao.runtime.backups.archive import (
    ARCHIVE,
    FORMATS,
    REDIS,
    WITH_ARCHIVE,
    Manifest,
    Writer,
    lines_member,
    written,
)
from prao.runtime.backups.stores import exported, reached
from prao.runtime.embedded.temporary import attached
from prao.store.archive.link import ArchiveLink
from prao.store.archive.records import ArchivedRun
from prao.store.backups.restoring import is_run
from prao.store.backups.snapshots import snapshot
from prao.store.connection import Connection
from prao.store.registry import Registry


def back_up(given: Settings, path: Path, *, with_archive: bool = True) -> Manifest:
    root, path = data_folders.root_of(given), path.resolve()
    if path.is_relative_to(root.resolve()):
        raise InvalidInput(f"{path} is in the data folders, so it would hold itself. Choose another folder.")
    with (
        written(path) as writer,
        attached(given, worker=False) as settings,
        closing(Connection(str(settings.redis_url), settings.namespace)) as connection,
        closing(ArchiveLink(connection, settings.archive_url)) as link,
    ):
        try:
            archive = link.required() if with_archive else None
        except ArchiveUnavailable as error:
            raise ArchiveUnavailable(f"{error} To back up all the rest, add --without-archive.") from None
        now, workers = connection.now(), Registry(connection).workers()
        # Redis comes first. A write to memory is then in its outbox, or else in the store by the time
        # that the store is read.
        runs = _save_redis(connection, writer)
        memory: dict[str, int] = {}
        for lane in LANES:
            with reached(settings, connection, lane) as stores:
                memory[lane] = _save_memory(stores, lane, writer)
        # After Redis too, so that a run that is purged meanwhile is in both and not in neither.
        archived = _save_archive(archive.everything(), writer) if archive else None
        files, left_out = data_folders.save(root, writer)
        manifest = Manifest(
            formats=WITH_ARCHIVE if archive else FORMATS,
            archived=archived,
            id=secrets.token_hex(8),
            namespace=settings.namespace,
            taken_at=moment(now),
            under_way=bool(workers and runs["queued"] + runs["running"]),
            runs=runs,
            memory=memory,
            files=files,
            left_out=left_out,
        )
        return writer.seal(manifest)


def _save_redis(connection: Connection, writer: Writer) -> Counter[str]:
    """Returns how many runs had each status."""
    statuses: dict[str, str] = {}

    def lines() -> Iterator[bytes]:
        for piece in cut.pieces():
            if is_run(piece):
                fields = zip(piece.values[::2], piece.values[1::2], strict=True)
                statuses.update((piece.key, str(value)) for name, value in fields if name == "status")
            yield piece.model_dump_json(exclude_defaults=True).encode() + b"\n"

    with snapshot(connection) as cut:
        writer.add(lines_member(REDIS), lines())
    return Counter(statuses.values())


def _save_archive(runs: Iterator[ArchivedRun], writer: Writer) -> int:
    count = 0

    def lines() -> Iterator[bytes]:
        nonlocal count
        for archived in runs:
            count += 1
            yield archived.model_dump_json().encode() + b"\n"

    writer.add(lines_member(ARCHIVE), lines())
    return count


def _save_memory(stores: Stores, lane: Lane, writer: Writer) -> int:
    saved: set[str] = set()

    def lines() -> Iterator[bytes]:
        for record in exported(stores, lane):
            if record["id"] not in saved:
                saved.add(record["id"])
                yield json.dumps(record, ensure_ascii=False).encode() + b"\n"

    writer.add(lines_member(lane), lines())
    return len(saved)
