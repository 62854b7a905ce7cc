"""Ticks and crosses that are drawn and not written. On a price list they say what each plan includes."""

import re
from typing import Any

from prao.kit import fingerprint

TICK, CROSS = "✓", "✗"
UNNAMED = "icon "
"""Starts the text of a picture that stands alone in a table's cell, and whose meaning is not known."""

_YES = "check checked checkmark tick done yes ok true included available"
_NO = "x xmark times cross close clear cancel minus dash remove ban no false excluded unavailable"
_MEANINGS = dict.fromkeys(_YES.split(), TICK) | dict.fromkeys(_NO.split(), CROSS)
_ICON_SETS = (
    "bi bx bxs dashicons fa feather glyphicon heroicon ion la lni lucide mdi octicon ph pi ri tabler ti uil"
)
_STYLES = (
    "alt bold circle fill filled gray green grey lg line mark o outline red round sm small solid square thin"
)
_FILLERS = {"icon", "icons", "ico", "ic", "svg", "png", "gif", "webp", *_ICON_SETS.split(), *_STYLES.split()}
_NAMES = (
    ".//@src | .//@href | .//@*[name() = 'xlink:href'] | @class | @name | @icon | @data-icon | @data-lucide"
)
_LEFT_OUT = {"na", "disabled", "excluded", "not-included", "unavailable", "not-available"}


def write_out_icons(top: Any) -> None:
    """Put the meaning of each icon under this lxml element into its text.

    A table's cell that holds only an icon gets its label, or else a tick or a cross. Beside text only a cross
    is written, since a list without icons also means that its items are included.
    """
    for item in top.iter("li"):
        if _LEFT_OUT.intersection(item.get("class", "").split()):
            _cross_out(item)
    for icon in list(top.iter("i", "span", "em", "svg", "img", "ion-icon", "iconify-icon")):
        holder = next(icon.iterancestors("td", "th", "li", "p", "div", "a", "button", "summary"), None)
        if holder is None or holder.tag in ("a", "button", "summary"):
            continue
        meaning = _meaning(icon)
        if icon.tag != "svg" and "material-" in icon.get("class", "") and meaning:
            icon.text = None  # the font draws the word as a picture
        cell = next(icon.iterancestors("td", "th"), None)
        if cell is not None and not _has_text(cell):
            cell.text = _label(icon) or meaning or _unnamed(icon)
        elif meaning == CROSS and not _has_text(icon) and _has_text(holder):
            _cross_out(holder)


def _cross_out(element: Any) -> None:
    if CROSS not in (element.text or ""):
        element.text = f"{CROSS} {element.text or ''}"


def _has_text(element: Any) -> bool:
    return bool(
        element.xpath("boolean(.//text()[normalize-space(translate(., '\xa0', ''))][not(ancestor::svg)])")
    )


def _label(icon: Any) -> str:
    return str(icon.xpath("normalize-space(@alt | @aria-label | @title | title)"))


def _meaning(icon: Any) -> str:
    """By a name such as `fa-check-circle`, `icons/cross.svg` or `#x-mark`."""
    names = [name for value in icon.xpath(_NAMES) for name in value.split()]
    names += [icon.text or ""] if "material-" in icon.get("class", "") else []
    for name in [*names, _label(icon).replace("Not included", "no")]:
        last_part = re.split(r"[/#:]", name.partition("?")[0])[-1]
        words = [word for word in re.findall(r"[a-z]+|\d+x", last_part.lower()) if word not in _FILLERS]
        if len(words) == 1 and words[0] in _MEANINGS and not re.fullmatch(r"x-\d+", name):
            return _MEANINGS[words[0]]
    return ""


def _unnamed(icon: Any) -> str:
    """The same picture always gets the same text, so that a change of picture is seen."""
    drawing = icon.xpath(".//@d | .//@points | self::i/@class")
    drawing += [source.rpartition("/")[2].partition(".")[0] for source in icon.xpath("self::img/@src")]
    return UNNAMED + fingerprint(drawing)[:4] if drawing else ""
