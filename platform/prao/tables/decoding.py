"""Bytes to text, in whichever encoding they were saved."""

import codecs
import re
from collections.abc import Callable

from prao.tables.faults import BadFile

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF, not text. Export its content as text or CSV",
    b"\x89PNG": "a picture, not text. Export its content as text or CSV",
    b"\xff\xd8\xff": "a picture, not text. Export its content as text or CSV",
}
_CONTROLS = bytes([*range(1, 9), *range(14, 26)])
_SIGNS = "€£¥©®™°§·•«»¿¡…\u00a0\u2013\u2014\u2018\u2019\u201c\u201d\u201e"
_UNWESTERN = re.compile(
    rf"[^\x00-\x7fÀ-ÿœŒªº{_SIGNS}]|[À-ÿ]{{3}}|[^\x00-\x7f]{{4}}|[£¥¿¡«»©®§](?<=[A-Za-z].)[a-z]|[£¥][a-zÀ-ÿ]"
)
"""What text in another encoding turns into when it is read as Windows-1252."""


def decode_text(
    raw: bytes, name: str, encoding: str | None = None, note: Callable[[str], object] | None = None
) -> str:
    """Without a byte-order mark. `note` is told when the encoding had to be guessed. Raises BadFile."""
    for start, what in _NOT_TEXT.items():
        if raw.startswith(start):
            raise BadFile(f"{name} is {what}.")
    if not (encoding := encoding or _evident_encoding(raw)):
        if len(raw) - len(raw.translate(None, _CONTROLS)) > len(raw) / 50:
            raise BadFile(f"{name} is not text, or is damaged. Export it again.")
        encoding = _likely_encoding(raw)
        if note:
            note(f"{name} is not UTF-8, so it was read as {encoding}.")
    try:
        return raw.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
    except LookupError:
        raise BadFile(f"{encoding} is not an encoding. Try utf-8, cp1252 or shift_jis.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not {encoding} text. Save it as UTF-8.") from None


def _evident_encoding(raw: bytes) -> str | None:
    if marked := next((name for mark, name in _MARKS.items() if raw.startswith(mark)), None):
        return marked
    odd, even = raw[1::2].count(0), raw[::2].count(0)
    if abs(odd - even) > len(raw) / 20:
        return "utf-16-le" if odd > even else "utf-16-be"
    as_utf8 = raw.decode(errors="ignore")
    lost = len(raw) - len(as_utf8.encode())
    # Mostly UTF-8 with a few stray bytes is damage to report, not another encoding.
    return "utf-8" if not lost or len(as_utf8.encode()) - len(as_utf8) > lost else None


def _likely_encoding(raw: bytes) -> str:
    # The detector goes by language, and a table of figures has too little of it.
    if not _UNWESTERN.search(raw.decode("cp1252", errors="replace")):
        return "cp1252"
    from charset_normalizer import from_bytes

    guesses = from_bytes(raw)
    best = guesses.best()
    lost = len(raw) - len(raw.decode(errors="ignore").encode())
    western = lost < len(raw) / 10 and any("cp1252" in guess.could_be_from_charset for guess in guesses)
    return "cp1252" if western or not best else best.encoding
