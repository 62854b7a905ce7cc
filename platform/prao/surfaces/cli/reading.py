"""Files and JSON as people hand them to a command."""

import codecs
import json
import sys
from pathlib import Path
from typing import Any

from prao.domain.errors import InvalidInput
from prao.domain.files import check_file
from prao.surfaces.cli.terminal import note

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF, not text",
}


def read_bytes(path: Path) -> bytes:
    """`-` is standard input."""
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else path.expanduser().read_bytes()
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    raw = read_bytes(path)
    for start, what in _NOT_TEXT.items():
        if raw.startswith(start):
            raise InvalidInput(f"{path} is {what}.")
    encoding = encoding or _encoding_of(raw, path)
    try:
        return raw.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
    except LookupError:
        raise InvalidInput(f"{encoding} is not an encoding. Try utf-8, cp1252 or shift_jis.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise InvalidInput(f"{path}, line {line}: this is not {encoding} text. Save it as UTF-8.") from None


def _encoding_of(raw: bytes, path: Path) -> str:
    if marked := next((name for mark, name in _MARKS.items() if raw.startswith(mark)), None):
        return marked
    if raw.count(0) > len(raw) / 20:
        return "utf-16-le" if raw[1::2].count(0) > raw[::2].count(0) else "utf-16-be"
    as_utf8 = raw.decode(errors="ignore")
    lost = len(raw) - len(as_utf8.encode())
    # Mostly UTF-8 with a few stray bytes is damage to report, not another encoding.
    if not lost or len(as_utf8.encode()) - len(as_utf8) > lost:
        return "utf-8"
    from charset_normalizer import from_bytes

    guesses = from_bytes(raw)
    best = guesses.best()
    # A few accents in plain letters fit many code pages, of which Windows' Western one is the likeliest.
    western = lost < len(raw) / 10 and any("cp1252" in guess.could_be_from_charset for guess in guesses)
    encoding = "cp1252" if western or not best else best.encoding
    note(f"{path} is not UTF-8, so it was read as {encoding}.")
    return encoding


def parse_json(text: str) -> Any:
    """Raises ValueError, also for what Python's parser lets through and JSON does not have."""

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        return json.loads(text, parse_constant=refuse)
    except RecursionError:
        raise ValueError("it is nested far more than 64 deep, which is the limit") from None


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
