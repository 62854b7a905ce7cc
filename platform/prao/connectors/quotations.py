"""Finding a quotation in the text that it is said to come from."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

SHORTEST = 3
"""Words. Fewer can be found in almost any text, and so prove nothing."""

_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[\u00ad\u0300-\u036f\u0900-\u0963])"
# Signs, separators and currencies count, since 1.5 is not 15; and "can" must not be found in "can't".
_WORD = re.compile(
    r"(?:(?<![\w%])[-\u2212])?(?:(?<![\w.])\.)?\d+(?:[.,]\d+)*"
    rf"|{_LETTER}+(?:['\u2019]{_LETTER}+)*|[{_UNSPACED}%$€£¥<>≤≥]"
)
_SAME = str.maketrans("\u2212", "-", "'\u2019\u00ad")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?![\sa-z])|(?<=[\u3002\uff01\uff1f])|\n\s*\n|\n(?=\s*[-*#|•])")


@dataclass(frozen=True)
class Quotation:
    text: str
    """As the source spells it."""
    piece: int
    """Where it begins."""


class Quotable:
    """A text in consecutive pieces. Case, spacing and punctuation may differ in a quotation; no word may."""

    def __init__(self, *pieces: str) -> None:
        self._text = " ".join(pieces)
        self._piece_ends = list(accumulate(len(piece) + 1 for piece in pieces))
        self._words = list(_WORD.finditer(self._text))
        self._spelt = _spelt([word[0] for word in self._words])

    def find(self, quotation: str) -> Quotation | None:
        wanted = _WORD.findall(quotation)
        if len(wanted) < SHORTEST or (at := self._spelt.find(_spelt(wanted))) < 0:
            return None
        first = self._spelt.count("\n", 0, at)
        start, end = self._words[first].start(), self._words[first + len(wanted) - 1].end()
        end += self._text.startswith((".", "?", "!"), end)
        return Quotation(" ".join(self._text[start:end].split()), bisect_right(self._piece_ends, start))


def why_not_found(quotation: str, source: str) -> str:
    if len(_WORD.findall(quotation)) < SHORTEST:
        return f"Its quotation has fewer than {SHORTEST} words."
    return f"Its quotation is not in {source}."


def sentences(text: str) -> list[str]:
    return [tidy for each in _SENTENCE_END.split(text) if (tidy := " ".join(each.split()))]


def _spelt(words: Sequence[str]) -> str:
    return unicodedata.normalize("NFKC", "\n".join(["", *words, ""])).casefold().translate(_SAME)
