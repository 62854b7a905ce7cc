"""The files in PRAO_HOME: secrets that only their owner may read, and logs."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from prao.base.errors import Unavailable
from prao.base.settings import Settings

_LONGEST_LOG = 5_000_000


def make_folder(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        advice = "Set PRAO_HOME to a folder that you can write to"
        raise Unavailable(f"Cannot keep data in {folder}: {error.strerror}. {advice}.") from error
    return folder


def write_private(path: Path, text: str) -> None:
    """A reader finds the whole text or none of it."""
    with _draft(path, text) as draft:
        draft.replace(path)


def kept_secret(path: Path) -> str:
    """The secret in the file, made on first use. Of two processes that make it at once, one wins."""
    if not path.exists():
        with _draft(path, secrets.token_hex(24)) as draft, suppress(FileExistsError):
            path.hardlink_to(draft)
    return path.read_text().strip()


def admin_token(settings: Settings) -> str:
    return settings.api_token or kept_secret(settings.home / "token")


def token_place(settings: Settings) -> str:
    return "PRAO_API_TOKEN" if settings.api_token else str(settings.home / "token")


def open_log(path: Path) -> IO[bytes]:
    if path.exists() and path.stat().st_size > _LONGEST_LOG:
        path.replace(path.with_suffix(".old.log"))
    return path.open("ab")


def last_words(log: Path) -> str:
    lines = log.read_text(errors="replace").strip().splitlines()
    return f"Its log, {log}, ends: {' '.join(lines[-2:])}"


@contextmanager
def _draft(path: Path, text: str) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(dir=make_folder(path.parent))
    try:
        with os.fdopen(descriptor, "w") as file:
            file.write(text)
            file.flush()
            os.fsync(descriptor)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)
