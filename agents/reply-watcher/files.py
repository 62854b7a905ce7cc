"""Mail from the job's .eml and mbox files."""

import json
import mailbox
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from prao import ToolContext, ToolError

from .arrivals import MOST_MESSAGES, Arrival, Haul

_OPENS_AS_MAIL = re.compile(rb">?From |[!-9;-~]+[ \t]*:")
_MAIL_HEADER = re.compile(rb"^(from|to|subject|date|received|message-id|content-type)[ \t]*:", re.I | re.M)
_OUTLOOK = b"\xd0\xcf\x11\xe0"


def read_files(ctx: ToolContext, names: list[str], skip: int) -> Haul:
    haul = Haul()
    for name in names:
        try:
            haul.arrivals += [Arrival(raw, file=name) for raw in messages_in(name, ctx.read_file(name))]
        except ToolError as error:
            haul.problems.append(str(error))
    if not haul.arrivals:
        raise ToolError(" ".join(haul.problems))
    total, end = len(haul.arrivals), skip + MOST_MESSAGES
    if total > end:
        haul.problems.append(f"{total - end:,} more messages were not read. Run again with data.skip: {end}.")
    return Haul(haul.arrivals[skip:end], haul.problems)


def messages_in(name: str, raw: bytes) -> Iterator[bytes]:
    raw = _as_sent(raw)
    if not raw:
        raise ToolError(f"{name} is empty. Save the message again.")
    if raw.startswith(_OUTLOOK):
        raise ToolError(f"{name} is an Outlook or Office file. Save the message as .eml.")
    if not (_OPENS_AS_MAIL.match(raw) and _MAIL_HEADER.search(raw.partition(b"\n\n")[0])):
        raise ToolError(f"{name} has no mail headers. Give a message saved as .eml, or an mbox file.")
    # Many an .eml opens like an mbox, but has not escaped the lines of its text that start with "From ".
    if name.lower().endswith(".eml") or not raw.startswith(b"From "):
        yield raw
        return
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "mbox").write_bytes(raw)
        with closing(mailbox.mbox(path)) as box:
            pieces = [box.get_bytes(key, from_=True) for key in box.iterkeys()]
    yield from (re.sub(rb"(?m)^>(>*From )", rb"\1", message) for message in _rejoined(pieces))


def _rejoined(pieces: list[bytes]) -> list[bytes]:
    """A "From " that no header follows was a line of text."""
    messages: list[bytes] = []
    for piece in pieces:
        if messages and not _MAIL_HEADER.search(piece.partition(b"\n\n")[0]):
            messages[-1] += b"\n" + piece
        else:
            messages.append(piece)
    return messages


def _as_sent(raw: bytes) -> bytes:
    """Without what an editor or a shell has done to it."""
    # This undoes UTF-16 and a byte-order mark. Other bytes pass as they are: each part names its own charset.
    encoding = json.detect_encoding(raw)
    raw = raw.decode(encoding, "surrogateescape" if "8" in encoding else "replace").encode(
        errors="surrogateescape"
    )
    return re.sub(rb"\r+\n" if b"\n" in raw else rb"\r", b"\n", raw).lstrip()
