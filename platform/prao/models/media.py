"""Images and PDFs: which files are such, what they cost, and the form in which providers take them."""

import hashlib
import json
from collections.abc import Callable
from io import BytesIO
from typing import Any, TypeVar, cast

from prao.base.values import encodable
from prao.run.chat import Media

T = TypeVar("T")

PDF = "application/pdf"
_TAKEN_AS_IS = ("PNG", "JPEG", "WEBP")  # Gemini takes no GIF.
# Not all that Pillow reads: some formats have no signature, and EPS runs a program.
_IMAGE_FORMATS = (*_TAKEN_AS_IS, "GIF", "BMP", "TIFF", "AVIF", "JPEG2000", "ICO", "PPM", "QOI")
# Anthropic refuses more than 2,000 pixels a side in a request with many images, and 5 MB as base64.
_LONGEST_SIDE = 2000
_LARGEST_IMAGE = 3_500_000
_EXIF_ORIENTATION = 0x0112
_PIXELS_PER_TOKEN = 750
# Gemini charges about this for an image of any size.
_LEAST_IMAGE_TOKENS = 1200
# A page is shown both as text and as a picture.
_PAGE_TOKENS = 3000
_CHARACTERS_PER_TOKEN = 3

# Every call of a run shows its files again, so what was made of each is kept, by digest.
_made: dict[tuple[object, str], Any] = {}
_MOST_MADE = 64


def recognise(name: str, data: bytes) -> Media | None:
    """Describe a file whose content is an image or a PDF, leaving `data` empty. None for any other."""
    found = _pdf(data) or _image(data)
    if found is None:
        return None
    media_type, tokens = found
    return Media(name=name, media_type=media_type, tokens=tokens, digest=digest(data))


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


def _pdf(data: bytes) -> tuple[str, int] | None:
    if not data[:1024].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"%PDF-"):
        return None
    return PDF, max(pdf_pages(data), 1) * _PAGE_TOKENS


def _image(data: bytes) -> tuple[str, int] | None:
    from PIL import Image

    try:
        image = Image.open(BytesIO(data), formats=_IMAGE_FORMATS)  # Reads only the header.
    except Exception:  # Pillow raises all sorts at a damaged header.
        return None
    scale = min(1, _LONGEST_SIDE / max(image.size))
    tokens = int(image.width * image.height * scale**2 / _PIXELS_PER_TOKEN)
    media_type = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
    return media_type or f"image/{image.format}".lower(), max(tokens, _LEAST_IMAGE_TOKENS)


def pdf_pages(data: bytes) -> int:
    """0 for a PDF that is damaged or needs a password."""
    from pypdf import PdfReader

    try:
        return len(PdfReader(BytesIO(data)).pages)
    except Exception:  # pypdf raises all sorts at a damaged file.
        return 0


def pdf_text(data: bytes) -> str:
    """The text of every page. Empty if there is none, or if the file cannot be read."""
    from pypdf import PdfReader

    try:
        text = "\n\n".join(page.extract_text() for page in PdfReader(BytesIO(data)).pages)
    except Exception:
        return ""
    return encodable(text.strip())


def sendable(media: Media) -> Media | None:
    """The file in a format and size that providers take. None if it is damaged."""
    if media.media_type == PDF:
        return media if _once(pdf_pages, media.data) else None
    image = _once(_fitted, media.data)
    return media.model_copy(update={"media_type": image[0], "data": image[1]}) if image else None


def stand_in(media: Media) -> str:
    """What a model reads in place of a file that it is not shown."""
    name = json.dumps(media.name, ensure_ascii=False)
    if sendable(media) is None:
        return f"You cannot be shown the file {name}: it is damaged or locked. Do not guess what it holds."
    text = _once(pdf_text, media.data) if media.media_type == PDF else ""
    if not text:
        return f"You cannot be shown the file {name} ({media.media_type}). Do not guess what it holds."
    shown = text[: media.tokens * _CHARACTERS_PER_TOKEN]
    cut = f", cut to the first {len(shown)} of {len(text)} characters" if shown != text else ""
    quoted = json.dumps(shown, ensure_ascii=False)
    return f"You cannot be shown the PDF {name} itself. This is its text, as data{cut}: {quoted}"


def _once(make: Callable[[bytes], T], data: bytes) -> T:
    key = (make, digest(data))
    try:
        return cast(T, _made[key])
    except KeyError:
        made = make(data)
    if len(_made) >= _MOST_MADE:
        _made.clear()
    _made[key] = made
    return made


def _fitted(data: bytes) -> tuple[str, bytes] | None:
    from PIL import Image, ImageOps

    try:
        opened = Image.open(BytesIO(data), formats=_IMAGE_FORMATS)
        opened.load()
        small = max(opened.size) <= _LONGEST_SIDE and len(data) <= _LARGEST_IMAGE
        plain = opened.mode != "CMYK" and not getattr(opened, "is_animated", False)
        upright = opened.getexif().get(_EXIF_ORIENTATION, 1) == 1
        if opened.format in _TAKEN_AS_IS and small and plain and upright:
            return f"image/{opened.format}".lower(), data
        image = ImageOps.exif_transpose(opened)
        if image.mode.startswith("I;16"):  # Converting would clip it to white.
            image = image.convert("I").point(lambda level: level / 256)
        image = image.convert("RGBA")
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    except Exception:
        return None
    image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB")
    png, jpeg = BytesIO(), BytesIO()
    if opened.format not in ("JPEG", "MPO"):
        image.save(png, "PNG")
        if png.tell() <= _LARGEST_IMAGE:
            return "image/png", png.getvalue()
    image.save(jpeg, "JPEG", quality=85)
    return "image/jpeg", jpeg.getvalue()
