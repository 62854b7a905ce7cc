"""Files and JSON as people hand them to a command."""

import sys
from pathlib import Path
from typing import Any

from prao.base.errors import InvalidInput
from prao.base.files import check_file
from prao.base.values import parse_json
from prao.surfaces.cli.terminal import note


def read_bytes(path: Path) -> bytes:
    """`-` is standard input."""
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.expanduser().read_bytes()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    from prao.tables import decode_text

    return decode_text(read_bytes(path), str(path), encoding, note)


def json_object(given: str, option: str) -> dict[str, Any]:
    """The object in `JSON` or `@FILE`."""
    source = given[1:] if given.startswith("@") else option
    try:
        value = parse_json(read_text(Path(source)) if given.startswith("@") else given)
    except ValueError as error:
        example = f"""{option} '{{"name": "value"}}' or {option} @FILE"""
        raise InvalidInput(f"{source} is not valid JSON: {error}. Write {example}.") from None
    if not isinstance(value, dict):
        raise InvalidInput(f"""{source} must be a JSON object, such as {{"name": "value"}}.""")
    return value


def attachments(paths: list[Path]) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for path in paths:
        if path.name in files:
            raise InvalidInput(
                f"Two files are named {path.name}, and a job knows its files by name. Rename one."
            )
        if path.is_file():
            check_file(path.name, path.stat().st_size)
        files[path.name] = read_bytes(path)
    return files
