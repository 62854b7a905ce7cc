"""The text of a document: Word, PDF, or text in any encoding."""

from collections.abc import Iterator
from io import BytesIO
from typing import Any
from zipfile import ZipFile

from prao.kit import MIB
from prao.tables import BadFile, decode_text

_LARGEST_UNPACKED = 200 * MIB


def document_text(raw: bytes, name: str) -> str:
    """The kind is told from the content, since names lie. Lines end in `\\n`. Raises BadFile."""
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        raise BadFile(f"{name} is an old or encrypted Office file. Save it as .docx, with no password.")
    if raw.startswith((b"PK\x03\x04", b"%PDF-")):
        kind, read = ("Word document", _word) if raw.startswith(b"PK") else ("PDF", _pdf)
        try:
            text = "\n\n".join(read(raw))
        except Exception as error:  # on a damaged file, these libraries raise almost anything
            raise BadFile(
                f"{name} is not a {kind} that can be read: it is damaged, locked, too large or of another "
                "kind. Export it again, or as text."
            ) from error
    else:
        text = decode_text(raw, name)
    if not text.strip():
        raise BadFile(f"{name} holds no text. Export it again or, if it is a scan, run OCR on it.")
    return "\n".join(text.splitlines())


def _word(raw: bytes) -> Iterator[str]:
    from docx import Document

    if sum(member.file_size for member in ZipFile(BytesIO(raw)).infolist()) > _LARGEST_UNPACKED:
        raise ValueError("too large once unpacked")
    return _paragraphs(Document(BytesIO(raw)))


def _paragraphs(holder: Any) -> Iterator[str]:
    for block in holder.iter_inner_content():
        if hasattr(block, "rows"):
            yield from ("\t".join(" ".join(_paragraphs(cell)) for cell in row.cells) for row in block.rows)
        else:
            yield block.text


def _pdf(raw: bytes) -> Iterator[str]:
    from pypdf import PdfReader

    return (page.extract_text() for page in PdfReader(BytesIO(raw)).pages)
