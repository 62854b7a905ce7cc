"""Images and PDFs: which files are such, what they cost, and the form in which providers take them."""

import hashlib
from io import BytesIO

from prao.domain.chat import Media

PDF = "application/pdf"
_TAKEN_AS_IS = ("PNG", "JPEG", "GIF", "WEBP")
# Not all that Pillow reads: some formats have no signature, and EPS runs a program.
_IMAGE_FORMATS = (*_TAKEN_AS_IS, "BMP", "TIFF", "AVIF", "JPEG2000", "ICO", "PPM", "QOI")
# Anthropic refuses more than 2,000 pixels a side in a request with many images, and 5 MB as base64.
_LONGEST_SIDE = 2000
_LARGEST_IMAGE = 3_500_000
_PIXELS_PER_TOKEN = 750
# Gemini charges about this for an image of any size.
_LEAST_IMAGE_TOKENS = 1200
# A page is shown both as text and as a picture.
_PAGE_TOKENS = 3000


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
    return text.strip().encode(errors="replace").decode()
