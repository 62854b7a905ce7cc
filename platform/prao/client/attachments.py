"""Files given with a job."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from prao.base.errors import InvalidInput
from prao.base.files import check_file

Files = Mapping[str, bytes | str | os.PathLike[str]] | Iterable[str | os.PathLike[str]]
"""Paths, or by name the contents (bytes or text) or paths."""


def read_files(files: Files | None) -> dict[str, bytes]:
    if isinstance(files, str | os.PathLike):
        files = [files]
    named = (
        list(files.items()) if isinstance(files, Mapping) else [(Path(p).name, Path(p)) for p in files or []]
    )
    contents: dict[str, bytes] = {}
    for name, given in named:
        if name in contents:
            raise InvalidInput(f"Two files are called {name}. Rename one.")
        try:
            if isinstance(given, os.PathLike):
                check_file(name, Path(given).stat().st_size)
                given = Path(given).read_bytes()
        except OSError as error:
            raise InvalidInput(f"{error.filename} cannot be read: {error.strerror}.") from None
        contents[name] = given.encode() if isinstance(given, str) else bytes(given)
        check_file(name, len(contents[name]))
    return contents
