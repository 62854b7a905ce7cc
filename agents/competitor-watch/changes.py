"""A page as it was last seen, and how a new look differs from it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches

from pydantic import BaseModel

from prao.connectors.web import Page, Validators
from prao.connectors.web.icons import CROSS, TICK, UNNAMED
from prao.kit import fingerprint, shortened

from .noise import MARK, without_noise
from .offers import PRICE, offers_in
from .prices import same_value

FORMAT = 1
_REMEMBERED = 5_000
_ROTATES_AFTER = 2
"""A sentence that has come or gone this often is taken to rotate, as testimonials do."""
_PAIRED = 50
_ICON = re.compile(f"[{TICK}{CROSS}]|^{UNNAMED}", re.MULTILINE)


@dataclass(frozen=True)
class Change:
    what: str
    before: str | None
    after: str | None

    def in_brief(self) -> "Change":
        """An event's data is limited."""
        before, after = (text and shortened(text, 400) for text in (self.before, self.after))
        return Change(shortened(self.what, 400), before, after)


class Snapshot(BaseModel):
    format: int = FORMAT
    validators: Validators = Validators()
    asserted_at: datetime | None = None
    """When all of its facts were last stated, so that those which still hold do not go stale."""
    facts: dict[str, str] = {}
    wording: list[tuple[str, str]] = []
    entries: list[str] = []
    """Marks of a feed's entries, the newest last."""
    turns: dict[str, int] = {}
    """By a sentence's mark, how often it has come or gone."""
    has_icons: bool = False
    """False if it was taken by release 0.1, which did not read ticks and crosses."""


def compare(
    old: Snapshot | None, page: Page, ignored: Sequence[re.Pattern[str]]
) -> tuple[Snapshot, list[Change]]:
    """The first look at a page finds no change."""
    known = old or Snapshot()
    if page.kind == "feed":
        new, changes = _compare_feed(known, page, ignored)
    else:
        offers = offers_in(page.text, ignored)
        new = known.model_copy(update={"facts": offers.facts, "wording": offers.wording, "has_icons": True})
        changes = fact_changes(known.facts, new.facts)
        if old:
            new.turns, reworded = _compare_wording(old, new)
            changes += reworded
        if not known.has_icons:
            changes = [one for one in changes if not _ICON.search(f"{one.before}\n{one.after}")]
    return new, changes if old else []


def fact_changes(old: dict[str, str], new: dict[str, str]) -> list[Change]:
    """Prices first."""
    every = (Change(name, old.get(name), new.get(name)) for name in new | old)
    real = [one for one in every if not (one.before and one.after and same_value(one.before, one.after))]
    return sorted(real, key=lambda one: not one.what.startswith(PRICE))


def _compare_feed(
    old: Snapshot, page: Page, ignored: Sequence[re.Pattern[str]]
) -> tuple[Snapshot, list[Change]]:
    """An entry is known by its id or by its words, since some feeds make new ids each time."""
    known, marks, changes = set(old.entries), [], []
    for entry in page.entries:
        own = [_mark(entry.id), _mark(entry.title + without_noise(entry.text[:2_000], ignored))]
        marks += own
        if known.isdisjoint(own):
            changes.append(Change("feed entry", None, f"{shortened(entry.title, 200)} {entry.link}".strip()))
    current = set(marks)
    gone = [mark for mark in old.entries if mark not in current][-_REMEMBERED:]
    return old.model_copy(update={"entries": gone + marks}), changes


def _compare_wording(old: Snapshot, new: Snapshot) -> tuple[dict[str, int], list[Change]]:
    """Where a sentence stands makes no difference."""
    before, after = ({_mark(text): (heading, text) for heading, text in one.wording} for one in (old, new))
    turned = [mark for mark in before | after if (mark in before) != (mark in after)]
    news = [mark for mark in turned if old.turns.get(mark, 0) < _ROTATES_AFTER]
    gone, come = ([side[mark] for mark in news if mark in side] for side in (before, after))
    turns = Counter(old.turns) + Counter(turned)
    return dict(list(turns.items())[-_REMEMBERED:]), list(_paired(gone, come))


def _paired(gone: list[tuple[str, str]], come: list[tuple[str, str]]) -> Iterator[Change]:
    """A sentence that resembles one that has gone is its new wording, as is the only one in its place."""
    if len(gone) == len(come) == 1 and gone[0][0] == come[0][0]:
        yield Change(_where(*come[0]), gone[0][1], come[0][1])
        return
    left = {text: heading for heading, text in gone}
    for number, (heading, text) in enumerate(come):
        like = get_close_matches(text, list(left)[:_PAIRED], n=1) if number < _PAIRED else []
        yield Change(_where(heading, text), like[0] if like else None, text)
        if like:
            del left[like[0]]
    yield from (Change(_where(heading, text), text, None) for text, heading in left.items())


def _where(heading: str, text: str) -> str:
    return "heading" if heading == text else f"text under {heading}" if heading else "text"


def _mark(text: str) -> str:
    return fingerprint(re.findall(rf"[^\s{MARK}.,;:!'\"\u2019\u201c\u201d]+", text.casefold()))[:12]
