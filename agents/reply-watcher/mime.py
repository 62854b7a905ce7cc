"""Bytes into a message whose headers and body are text, whatever the sender's program got wrong."""

import re
from collections.abc import Iterator
from email import message_from_bytes, policy
from email.headerregistry import HeaderRegistry
from email.message import Message
from email.utils import getaddresses
from encodings import search_function
from functools import cached_property

from w3lib.encoding import html_to_unicode, resolve_encoding

from prao.connectors.html_text import html_as_text
from prao.kit import encodable

ADDRESS = re.compile(
    r"(?<![\w.+=%-])(?<!\w')\w[\w.+=%'-]{0,127}@(?:[a-zA-Z0-9-]{1,63}\.){1,10}[a-zA-Z0-9-]{2,63}"
)

_USABLE = re.compile(r"[^@]{1,64}@[^@\s]{1,180}")
_LONGEST_HEADER, _LONGEST_BODY = 4_000, 500_000
_UNSTRUCTURED = HeaderRegistry(use_default_map=False)
_ENCODED_WORD = re.compile(r"(?<==\?)[\w:.-]+(?=\?[bBqQ]\?)")


class Mail:
    def __init__(self, message: Message) -> None:
        self.message = message

    @classmethod
    def parse(cls, raw: bytes) -> "Mail":
        # policy.default raises on a malformed header, such as `From: "`. This one leaves headers unparsed.
        return cls(message_from_bytes(raw, policy=policy.compat32))

    def header(self, name: str) -> str:
        """Empty if there is none."""
        written = _ENCODED_WORD.sub(_known_to_python, self._undecoded(name))
        return " ".join(_encodable(str(_UNSTRUCTURED(name, written))).split())

    def addresses(self, name: str) -> list[str]:
        """In lower case. They are read before names are decoded, since a name may hold anything."""
        written = self._undecoded(name)
        parsed = [address for _, address in getaddresses([written]) if "@" in address]
        found = parsed or ADDRESS.findall(written)[-1:]
        return [address.lower() for address in found if _USABLE.fullmatch(address) and address.isprintable()]

    @cached_property
    def sender(self) -> str | None:
        return next(iter(self.addresses("From")), None)

    @cached_property
    def subject(self) -> str:
        return self.header("Subject")

    @cached_property
    def parts(self) -> list[Message]:
        """The message's own. Those inside an attached message are not among them."""
        return list(_leaves(self.message))

    @cached_property
    def body(self) -> str:
        return _body(self.message)[:_LONGEST_BODY].strip()

    @cached_property
    def enclosed(self) -> "Mail | None":
        """The message that this one returns or forwards, or its headers."""
        for part in self.parts:
            if re.search("rfc822|global(-headers)?$", part.get_content_type()):
                inner = part.get_payload()
                if isinstance(inner, list) and isinstance(inner[0], Message) and inner[0].keys():
                    return Mail(inner[0])
                return Mail.parse(text_of(part).lstrip().encode())
        return None

    def report(self, kind: str) -> str:
        """The text of the parts whose type ends so, such as `delivery-status`."""
        return "\n\n".join(text_of(part) for part in self.parts if part.get_content_type().endswith(kind))

    def _undecoded(self, name: str) -> str:
        value = next((value for key, value in self.message.raw_items() if key.lower() == name.lower()), "")
        raw = value[:_LONGEST_HEADER].encode(errors="surrogateescape")
        return re.sub(r"[\r\n]", "", _decoded(raw, None))


def text_of(part: Message) -> str:
    inner = part.get_payload() if part.is_multipart() else None
    if isinstance(inner, list):
        return "\n\n".join(_written_out(block) for block in inner if isinstance(block, Message))
    raw = part.get_payload(decode=True)
    text = _decoded(raw[: 4 * _LONGEST_BODY], part.get_content_charset()) if isinstance(raw, bytes) else ""
    text = re.sub(r"\r+\n?", "\n", text)
    return html_as_text(text) if part.get_content_type() == "text/html" else text


def _written_out(block: Message) -> str:
    fields = "".join(f"{name}: {value}\n" for name, value in block.raw_items())
    return _encodable(fields).replace("\r", "") + text_of(block)


def _leaves(part: Message) -> Iterator[Message]:
    if part.get_content_maintype() == "multipart" and part.is_multipart():
        for inner in part.get_payload():
            if isinstance(inner, Message):
                yield from _leaves(inner)
    else:
        yield part


def _body(part: Message) -> str:
    kind = part.get_content_type()
    if kind.startswith("multipart/") and part.is_multipart():
        inner = [each for each in part.get_payload() if isinstance(each, Message)]
        if kind == "multipart/alternative":
            plain_first = sorted(inner, key=lambda each: each.get_content_type() != "text/plain")
            return next(filter(str.strip, map(_body, plain_first)), "")
        return "\n".join(filter(str.strip, map(_body, inner)))
    # A multipart whose boundary is wrong arrives here whole, and is better read than dropped.
    readable = kind in ("text/plain", "text/html") or kind.startswith("multipart/")
    return text_of(part) if readable and part.get_content_disposition() != "attachment" else ""


def _known_to_python(charset: re.Match[str]) -> str:
    """Mail programs use names that Python lacks, such as `iso-8859-8-i` and `windows-874`."""
    return charset[0] if search_function(charset[0].lower()) else resolve_encoding(charset[0]) or charset[0]


def _decoded(raw: bytes, charset: str | None) -> str:
    """As a browser would decode it. Text that claims to be ASCII, and is not, counts as naming no charset."""
    content_type = None if charset in (None, "us-ascii") else f"text/plain; charset={charset}"
    return _encodable(html_to_unicode(content_type, raw)[1])


def _encodable(text: str) -> str:
    return encodable(text).replace("\0", "").removeprefix("\ufeff")
