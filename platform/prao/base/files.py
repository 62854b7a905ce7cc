"""Files that travel with a run."""

from prao.base.errors import InvalidInput
from prao.base.values import MIB

MAX_FILE = 50 * MIB
"""The most bytes that one file of a run may have."""


def check_file(name: str, size: int) -> None:
    if name in ("", ".", "..") or len(name) > 255 or not name.isprintable() or set(name) & set("/\\"):
        raise InvalidInput(
            f"{name!r} cannot name a file. Give a plain name with no folder, such as report.csv."
        )
    if size > MAX_FILE:
        raise InvalidInput(f"{name} is {size:,} bytes, and the limit for a file is {MAX_FILE // MIB} MiB.")
