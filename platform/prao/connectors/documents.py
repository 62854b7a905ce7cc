"""The text of a document: Word, PDF, or text in any encoding."""

from collections.abc import Callable, Iterable, Iterator
from io import BytesIO
from typing import Any, TypeVar
from zipfile import ZipFile

from prao import ToolContext, ToolError
from prao.kit import MIB
from prao.tables import BadFile, decode_text

_LARGEST_UNPACKED = 200 * MIB

T = TypeVar("T")


def read_each(
    ctx: ToolContext, names: Iterable[str], read: Callable[[bytes, str], T], *, need_one: bool = True
) -> tuple[dict[str, T], dict[str, str]]:
    """Read several of the job's files, so that one that cannot be read does not stop the others.

    `read` gets each file's content and name. Returns its results and the reasons for its failures, both by
    name. With `need_one`, it is a ToolError if every file fails.
    """
    results, unread = {}, {}
    for name in names:
        try:
            results[name] = read(ctx.read_file(name), name)
        except ToolError as error:
            unread[name] = str(error)
    if need_one and unread and not results:
        raise ToolError(" ".join(unread.values()))
    return results, unread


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
