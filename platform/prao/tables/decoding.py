"""Bytes to text, in whichever encoding they were saved."""

from collections.abc import Callable

from prao.tables.faults import BadFile

_NOT_TEXT = {
    b"PK\x03\x04": "a workbook or a zip archive. Save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook. Save the sheet as CSV",
    b"\x1f\x8b": "compressed. Unpack it first",
    b"%PDF-": "a PDF, not text. Export its content as text or CSV",
    b"\x89PNG": "a picture, not text. Export its content as text or CSV",
    b"\xff\xd8\xff": "a picture, not text. Export its content as text or CSV",
}
# A table of names and figures has too little language to tell by, so a close call goes to
# the encoding that Excel most often saves.
_ODDS: dict[str | None, float] = {"Windows-1252": 1.6}


def decode_text(
    raw: bytes, name: str, encoding: str | None = None, note: Callable[[str], object] | None = None
) -> str:
    """Return the text of a file, without a byte-order mark. Raises BadFile.

    `raw` is the file's content, and `name` is for messages. With no `encoding`, it is detected, and `note`
    is told if that was a guess.
    """
    from chardet import EncodingEra, detect_all

    for start, what in _NOT_TEXT.items():
        if raw.startswith(start):
            raise BadFile(f"{name} is {what}.")
    if not encoding:
        guesses = detect_all(
            raw, ignore_threshold=True, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(raw) or 1
        )
        best = max(guesses, key=lambda guess: guess["confidence"] * _ODDS.get(guess["encoding"], 1))
        encoding = best["encoding"]
        if not encoding:
            raise BadFile(f"{name} is not text, or is damaged. Export it again.")
        if note and not encoding.lower().startswith(("utf", "ascii")):
            note(f"{name} is not UTF-8, so it was read as {encoding}.")
    try:
        return raw.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
    except LookupError:
        raise BadFile(f"{encoding} is not an encoding. Try utf-8, cp1252 or shift_jis.") from None
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise BadFile(f"{name}, line {line}: this is not {encoding} text. Save it as UTF-8.") from None
