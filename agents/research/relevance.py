"""Which texts bear on a query, by the stems of their words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log

from prao.kit import words_in

_PASSAGE = 900


@dataclass(frozen=True)
class Passage:
    text: str
    terms: frozenset[int]

    @classmethod
    def of(cls, text: str) -> "Passage":
        return cls(text, frozenset(words_in(text)))


def passages_of(text: str) -> list[Passage]:
    from semantic_text_splitter import TextSplitter

    return [Passage.of(chunk) for chunk in TextSplitter(_PASSAGE).chunks(text)]


def scores(query: str, passages: Sequence[Passage]) -> list[float]:
    """For each passage, the weight of the query's words that it has. A rare word weighs more."""
    wanted = Passage.of(query).terms
    shared = [wanted & passage.terms for passage in passages]
    counts = Counter(term for terms in shared for term in terms)
    return [sum(log(1 + len(passages) / counts[term]) for term in terms) for terms in shared]


def excerpt(query: str, passages: Sequence[Passage], size: int, gap: str = "") -> str:
    """The best passages that fit in `size` characters, in their own order. `gap` marks what is left out."""
    scored = scores(query, passages)
    best = sorted(range(len(passages)), key=lambda n: -scored[n])
    chosen = {n for n in best if (size := size - len(passages[n].text)) >= 0}
    parts = ((gap if n and n - 1 not in chosen else "", passages[n].text) for n in sorted(chosen))
    return "\n\n".join(text for pair in parts for text in pair if text)
