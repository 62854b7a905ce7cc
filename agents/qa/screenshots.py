"""Screenshots against their baselines."""

import re
import uuid
from dataclasses import dataclass
from functools import reduce
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

from prao import ToolError
from prao.kit import fingerprint

from .outcomes import Bug, Untested
from .steps import LooksLike

if TYPE_CHECKING:
    from PIL.Image import Image

_FAINT = 16
"""Of 255. A channel that moves by no more than this has been rendered anew, not changed."""


@dataclass(frozen=True)
class Difference:
    pixels: int
    where: str
    picture: bytes
    """The new screenshot, faded, with what differs in red."""


def difference(before: bytes, after: bytes) -> Difference:
    from PIL import Image, ImageChops

    old, new = (Image.open(BytesIO(png)).convert("RGB") for png in (before, after))
    shared = (0, 0, min(old.width, new.width), min(old.height, new.height))
    strongest = reduce(ImageChops.lighter, ImageChops.difference(old.crop(shared), new.crop(shared)).split())
    # What only one of the two covers has changed, whatever its colour.
    changed = Image.new("L", (max(old.width, new.width), max(old.height, new.height)), 255)
    changed.paste(strongest.point(lambda level: 255 if level > _FAINT else 0))
    picture = Image.new("RGB", changed.size, "white")
    picture.paste(Image.blend(new, Image.new("RGB", new.size, "white"), 0.7))
    picture.paste("red", mask=changed)
    left, top, right, bottom = changed.getbbox() or (0, 0, 0, 0)
    where = f"within {right - left}x{bottom - top} at ({left}, {top})"
    if old.size != new.size:
        where += f", and the page went from {old.width}x{old.height} to {new.width}x{new.height}"
    return Difference(changed.histogram()[255], where, _png(picture))


def _png(image: "Image") -> bytes:
    image.save(written := BytesIO(), "PNG")
    return written.getvalue()


def slug(name: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", name.lower()))[:50] or "page"


class Baselines:
    """A folder of PNG files. With `accepting`, each screenshot replaces its baseline."""

    def __init__(self, folder: Path, viewport: tuple[int, int], *, accepting: bool = False) -> None:
        self._folder, self._viewport, self._accepting = folder, viewport, accepting
        self.recorded: dict[str, bytes] = {}

    def compare(self, step: LooksLike, screenshot: bytes) -> None:
        name = step.looks_like
        file = self._folder / f"{slug(name)}-{fingerprint(name, step.ignore, self._viewport)[:8]}.png"
        if not file.exists() or (self._accepting and name not in self.recorded):
            self._keep(file, screenshot)
            self.recorded[name] = screenshot
            return
        try:
            found = difference(baseline := file.read_bytes(), screenshot)
        except OSError:
            raise Untested(f"The baseline {file} cannot be read. Delete it to record a new one.") from None
        if found.pixels > step.tolerance:
            raise Bug(
                f'"{name}" looks different: {found.pixels:,} pixels changed, {found.where}.',
                {"page.png": screenshot, "baseline.png": baseline, "difference.png": found.picture},
            )

    def _keep(self, file: Path, screenshot: bytes) -> None:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            # Another worker may be reading it.
            (whole := file.with_suffix(f".{uuid.uuid4().hex}")).write_bytes(screenshot)
            whole.replace(file)
        except OSError as error:
            raise ToolError(
                f"A baseline cannot be kept in {self._folder}: {error.strerror}. "
                "Set `baselines` to a folder that the workers may write to."
            ) from None
