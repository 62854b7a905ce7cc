"""What a page offers: prices and features under stable names, apart from the rest of its wording."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

from prao.connectors.web.icons import CROSS, TICK

from .noise import MARK, without_noise
from .prices import Price, prices_in

PRICE = "price of "

_SENTENCE = re.compile(r"(?<=[.!?;])\s+(?=[A-Z])| [·•] ")
_HEADING = re.compile(r"(#{1,6}) (.*)")
_OF_FEATURES = re.compile(r"feature|compar|includ|capabilit|integration|funktion|fonction", re.IGNORECASE)
_NAMES_NOTHING = re.compile(r"(?:our )?(?:plans?|prices?|pricing|costs?|preise?|prix|precios?|\W|and)*", re.I)
_NO_NAME = re.compile(r"(?:most )?popular|recommended|best value|new|from|starting at|only", re.IGNORECASE)
_TERMS = re.compile(r"(?:/|per |a month|a year|billed ).{0,40}", re.IGNORECASE)
_QUANTITY = re.compile(r"(?<!\S)(?:\d[\d,.]*[kKM]?(?=\s|[KMGT]B|%)|[Uu]nlimited\b)")
_LONGEST = 2_000


@dataclass
class Offers:
    facts: dict[str, str] = field(default_factory=dict)
    """Such as `price of Pro` and `Pro feature: SSO`."""
    wording: list[tuple[str, str]] = field(default_factory=list)
    """All other sentences, each after its heading."""
    _taken: Counter[str] = field(default_factory=Counter)

    def add(self, name: str, value: str, heading: str) -> None:
        """A name that is taken is told apart by its heading, or else by a number."""
        name = name[:200]
        chosen = name if name not in self.facts or heading in name else f"{name} ({heading[:80]})"
        while self.facts.setdefault(chosen, value) != value:
            self._taken[name] += 1
            chosen = f"{name} ({self._taken[name] + 1})"


def offers_in(text: str, ignored: Sequence[re.Pattern[str]] = ()) -> Offers:
    offers, sections = Offers(), list(_sections(text, ignored))
    has_prices = any(prices_in(line) for _, _, lines in sections for line in lines)
    for level, heading, lines in sections:
        rest: list[str] = []
        for is_table, block in groupby(lines, key=lambda line: " | " in line or line.startswith("| ")):
            rows = list(block)
            if is_table and len(rows) > 1 and (has_prices or _OF_FEATURES.search(heading)):
                _read_table(rows, heading, offers)
            else:
                rest += (
                    part for row in rows for part in ([row] if row[:2] == "- " else _SENTENCE.split(row))
                )
        _read_section(level, heading, _with_terms_joined(rest), offers)
    return offers


def _sections(text: str, ignored: Sequence[re.Pattern[str]]) -> Iterator[tuple[int, str, list[str]]]:
    level, heading, lines = 0, "", list[str]()
    for whole in text.splitlines():
        for start in range(0, len(whole), _LONGEST):
            line = _quiet(whole[start : start + _LONGEST].strip(), ignored)
            found = _HEADING.fullmatch(line)
            # A price is often set as a heading, for its size.
            price = prices_in(found[2]) if found else []
            if found and not (price and not price[0].name):
                yield level, heading, lines
                level, heading, lines = len(found[1]), price[0].name if price else found[2], []
                lines += [price[0].value] if price else []
            elif re.search(r"[\w$€£]", line):
                lines.append(found[2] if found else line)
    yield level, heading, lines


def _quiet(line: str, ignored: Sequence[re.Pattern[str]]) -> str:
    # A long price could pass for a token, so a figure beside a currency sign is set aside first.
    parts = re.split(r"((?<=[$€£¥₩₹])\d{7,})", line)
    return "".join(part if at % 2 else without_noise(part, ignored) for at, part in enumerate(parts))


def _with_terms_joined(lines: list[str]) -> list[str]:
    """Cards often put `$`, `29` and `per month` in blocks of their own."""
    joined: list[str] = []
    for line in lines:
        if joined and joined[-1] in ("$", "€", "£") and line[:1].isdigit():
            joined[-1] += line
        elif joined and _TERMS.fullmatch(line) and len(joined[-1]) < 100 and prices_in(joined[-1]):
            joined[-1] += line if line[0] == "/" else f" {line}"
        else:
            joined.append(line)
    return joined


def _read_section(level: int, heading: str, lines: list[str], offers: Offers) -> None:
    """The heading names the plan, unless it is general or stands over cards that name themselves."""
    prices = [prices_in(line.removeprefix("- ")) for line in lines]
    bare = [at for at, found in enumerate(prices) if found and not found[0].name and lines[at][:2] != "- "]
    cards = {at: _card_name(lines[before + 1 : at]) for before, at in zip([-1, *bare], bare, strict=False)}
    general = bool(_NAMES_NOTHING.fullmatch(heading))
    by_cards = all(cards.values()) and (general or level == 1 or len(cards) > 1)
    is_plan = bool(bare) and not by_cards
    plan = heading if is_plan or _OF_FEATURES.search(heading) else None
    used = {cards[at] for at in bare} if by_cards else set()
    if heading and not is_plan:
        offers.wording.append((heading, heading))
    for at, line in enumerate(lines):
        if by_cards and at in cards:
            plan = cards[at]
        for name, value in prices[at]:
            of = ", ".join(filter(None, [heading if is_plan and name != heading else "", name]))
            offers.add(PRICE + (of or plan or heading or "the offer"), value, heading)
            plan = name if name and not (bare or line.startswith("- ")) else plan
        if not prices[at] and plan is not None and line.startswith("- "):
            _add_feature(plan, line[2:], heading, offers)
        elif not prices[at] and line not in used:
            offers.wording.append((heading, line))


def _card_name(above: list[str]) -> str:
    """The nearest line above a price that is short enough to be a name."""
    near = reversed([line for line in above[-3:] if not line.startswith("- ")])
    names = (line for line in near if len(line.split()) <= 3 and not _NO_NAME.fullmatch(line))
    fit = [name for name in names if name[-1] not in f".!{MARK}" and not name.lower().startswith("for ")]
    return fit[0] if fit else ""


def _add_feature(plan: str, feature: str, heading: str, offers: Offers) -> None:
    """`10 seats` and `15 seats` are one feature with two values, as is an item with and without a cross."""
    feature = feature.removeprefix(TICK).strip()
    name = _QUANTITY.sub("N", feature.removeprefix(CROSS).strip())
    owner = "" if _OF_FEATURES.search(plan) else plan
    offers.add(f"{owner} feature: {name}".strip(), feature, heading)


def _read_table(lines: list[str], heading: str, offers: Offers) -> None:
    rows = [[cell.strip() for cell in line.split("|")] for line in lines]
    header = [] if any(map(prices_in, rows[0])) and rows[0][0] and len(rows[0]) == 2 else rows.pop(0)
    columns = [(prices_in(cell) or [Price(cell, "")])[0] for cell in header]
    for name, value in columns:
        if value:
            offers.add(PRICE + (name or heading), value, heading)
    counts = Counter(row[0] for row in rows)
    for label, *cells in rows:
        if MARK in label or counts[label] > 1:  # a log, whose rows have no name
            offers.wording.append((heading, " | ".join([label, *cells])))
            continue
        for at, cell in enumerate(cells, 1):
            column = columns[at][0] if at < len(columns) else ""
            if prices_in(cell):
                of = ", ".join(part for part in (label, column) if not _NAMES_NOTHING.fullmatch(part))
                offers.add(PRICE + (of or heading), cell, heading)
            elif cell:
                offers.add(f"{column} feature: {label}".strip(), cell, heading)
