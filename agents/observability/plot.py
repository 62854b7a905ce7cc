"""Series drawn one above another on a shared time axis, as a PNG."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

from prao.kit import shortened

from .causes import Deploy
from .series import Series, clock, figure

_MOST_PANELS = 8
_WIDTH, _PANEL = 1_400, 230
_LEFT, _RIGHT, _TOP, _GAP = 130, 30, 45, 20
_INK, _FRAME, _LINE, _ALARM, _DEPLOY = "#222222", "#cccccc", "#1f6fb2", "#d1342f", "#7a3fb0"


@dataclass(frozen=True)
class Panel:
    series: Series
    marks: Sequence[int]
    """The indexes of the points to ring."""
    deploy: Deploy | None = None


def plot(panels: Sequence[Panel], since: float | None = None) -> bytes:
    from PIL import Image, ImageDraw, ImageFont

    panels = panels[:_MOST_PANELS]
    start = min(panel.series.times[0] for panel in panels)
    start, end = max(start, since or start), max(panel.series.times[-1] for panel in panels)
    image = Image.new("RGB", (_WIDTH, _PANEL * len(panels) + 30), "white")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(18)

    def x(time: float) -> float:
        return _LEFT + (_WIDTH - _LEFT - _RIGHT) * (time - start) / (end - start or 1)

    def write(place: tuple[float, float], text: str, anchor: str, colour: str = _INK) -> None:
        draw.text(place, shortened(" ".join(text.split()), 120), colour, font, anchor)

    for row, panel in enumerate(panels):
        top, bottom = row * _PANEL + _TOP, (row + 1) * _PANEL - _GAP
        pairs = enumerate(zip(panel.series.times, panel.series.values, strict=True))
        shown = {index: point for index, point in pairs if point[0] >= start}
        low, high = (extreme(value for _, value in shown.values()) for extreme in (min, max))
        points = {
            index: (x(time), bottom - (bottom - top) * (value - low) / (high - low or 1))
            for index, (time, value) in shown.items()
        }
        draw.rectangle((_LEFT, top - 8, _WIDTH - _RIGHT, bottom + 8), outline=_FRAME)
        write((_LEFT, top - 15), panel.series.name, "ls")
        write((_LEFT - 10, top), figure(high), "rm")
        write((_LEFT - 10, bottom), figure(low), "rm")
        draw.line(list(points.values()), _LINE, 2)
        for index in points.keys() & panel.marks:
            draw.circle(points[index], 7, outline=_ALARM, width=3)
        if panel.deploy and start <= panel.deploy.at <= end:
            place = x(panel.deploy.at)
            draw.line((place, top - 8, place, bottom + 8), _DEPLOY, 2)
            write((place - 8, top), panel.deploy.version, "ra", _DEPLOY)
    for time, anchor in ((start, "la"), ((start + end) / 2, "ma"), (end, "ra")):
        write((x(time), _PANEL * len(panels) - 3), clock(time), anchor)
    image.save(png := BytesIO(), "PNG")
    return png.getvalue()
