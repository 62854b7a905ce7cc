"""Restoring a backup into an empty installation."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from prao.base.errors import Conflict, InvalidInput, Unavailable
from prao.base.settings import Settings
from prao.memory.records.questions import LANES
from prao.memory.redis.holders import Holders
from prao.memory.redis.locks import Locks
from prao.memory.service.local_stores import LocalStores
from prao.memory.service.store_identity import store_identity
from prao.models.embeddings import Embedder
from prao.runtime.backups import data_folders
from prao.runtime.backups.archive import ARCHIVE, REDIS, Backup, Manifest, verified
from prao.runtime.backups.stores import exported, held
from prao.runtime.embedded.temporary import attached
from prao.store.archive.link import ArchiveLink
from prao.store.archive.records import ArchivedRun
from prao.store.backups.key_dump import Piece
from prao.store.backups.restoring import Restoring
from prao.store.connection import Connection
from prao.store.registry import Registry

_RECORDS, _BYTES = 256, 2**22


def restore(given: Settings, path: Path, *, source_stopped: bool = False) -> Manifest:
    """`source_stopped` is the operator's word that nothing has run in the source since the backup."""
    with ExitStack() as stack:
        backup = stack.enter_context(verified(path))
        _check_wish(given, backup.manifest, source_stopped)
        settings = stack.enter_context(attached(given, worker=False))
        connection = stack.enter_context(closing(Connection(str(settings.redis_url), settings.namespace)))
        if workers := Registry(connection).workers():
            raise Conflict(
                f"A worker is up here ({workers[0]['name']}). Stop every worker, and restore again. "
                "One that was killed counts for another 15 seconds."
            )
        try:
            stack.enter_context(Locks(connection, settings.lease).holding("restore"))
        except Unavailable as error:
            # With a cause, it is Redis that has failed.
            raise error if error.__cause__ else Conflict("Another restore is under way here.") from None
        embedder = Embedder(settings)
        holder = stack.enter_context(held(settings, connection, embedder))
        if any(backup.manifest.memory.values()):
            embedder.embed(["ready?"])
        link = stack.enter_context(closing(ArchiveLink(connection, settings.archive_url)))
        if backup.manifest.archived is not None:
            link.unchecked().check_writable()
        target = Restoring(connection, backup.manifest.id)
        if not target.was_begun():
            _require_empty(settings, target, holder)
            if not target.begin():
                raise _occupied("runs or other data in Redis")
        try:
            _fill(settings, connection, target, holder, backup, went_on=not source_stopped)
            if backup.manifest.archived is not None:
                for lines in _batches(backup.lines(ARCHIVE)):
                    link.unchecked().put([ArchivedRun.model_validate_json(line) for line in lines])
                link.forget_identity()
        except Unavailable as error:
            raise Unavailable(
                f"{error} The restore is unfinished: run it again once that is mended."
            ) from error
        target.finish()
        return backup.manifest


def _check_wish(settings: Settings, manifest: Manifest, source_stopped: bool) -> None:
    if manifest.namespace != settings.namespace:
        raise InvalidInput(
            f'The backup is of the namespace "{manifest.namespace}", and this is "{settings.namespace}". '
            f"Set PRAO_NAMESPACE={manifest.namespace}: a namespace cannot be renamed."
        )
    if manifest.archived is not None and not settings.archive_url:
        raise InvalidInput(
            f"The backup holds an archive, with {manifest.archived:,} runs. Nothing was changed. Set "
            "PRAO_ARCHIVE_URL to the database that is to take them, such as sqlite:////data/archive.db."
        )
    if source_stopped and manifest.under_way:
        raise InvalidInput(
            "Workers had runs to work on when this backup was taken, so its source did go on. Leave out "
            "--source-stopped, or stop the source and take another backup."
        )


def _require_empty(settings: Settings, target: Restoring, holder: LocalStores) -> None:
    if target.holds_data():
        raise _occupied("runs or other data in Redis")
    for lane in LANES:
        if next(exported(holder, lane), None):
            raise _occupied(f"{lane} in {store_identity(settings, lane)}")
    if next(data_folders.entries(root := data_folders.root_of(settings)), None):
        raise _occupied(f"files in {root}")


def _occupied(what: str) -> Conflict:
    return Conflict(
        f"This installation is not empty: it has {what}. Nothing was changed. Restore into a new "
        "PRAO_HOME, and into servers that hold nothing of this namespace."
    )


def _fill(
    settings: Settings,
    connection: Connection,
    target: Restoring,
    holder: LocalStores,
    backup: Backup,
    *,
    went_on: bool,
) -> None:
    """Every part is safe to do again."""
    for lane in LANES:
        Holders(connection).register(lane, store_identity(settings, lane), moved=settings.memory_moved)
        for lines in _batches(backup.lines(lane)):
            holder.restore(lane, [json.loads(line) for line in lines])
    data_folders.restore(data_folders.root_of(settings), backup)
    target.load(map(Piece.model_validate_json, backup.lines(REDIS)), went_on=went_on)


def _batches(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line)
        if len(batch) == _RECORDS or size > _BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
