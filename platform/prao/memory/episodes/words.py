"""The sparse side of search: BM25 terms for words, and terms of the same kind for dates."""

import re
from itertools import pairwise
from zlib import crc32

from qdrant_edge import Bm25, Bm25Config, TokenizerType

from prao.memory.episodes.backend import Terms
from prao.memory.records.episodes import Episode

_LEAST_WEIGHT = 0.5  # BM25 alone would let a rare word vanish in a very long text.
_LONGEST_NAME = 80
_PIECE = 100_000  # Characters read at a time, to bound memory.
_MOST_WORDS = 200_000  # Distinct ones in an episode, to bound a request.

# Qdrant's multilingual tokenizer drops numbers, and splits one Japanese word in different ways.
_bm25 = Bm25(Bm25Config(b=0.3, avg_len=20, tokenizer=TokenizerType.Word, ascii_folding=True))

# Thai, Lao, Burmese, Khmer, Japanese, Chinese and Korean: scripts in which spaces do not mark off each word.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")

_MONTHS = "january|february|march|april|may|june|july|august|september|october|november|december"
_ISO_DATE = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?(?!\d)")
_SPOKEN_DATE = re.compile(
    rf"\b(?:(\d\d?)(?:st|nd|rd|th)? (?:of )?)?({_MONTHS})\b"
    r"(?: (\d\d?)(?:st|nd|rd|th)?\b)?(?:,? (\d{4})\b)?",
    re.IGNORECASE | re.ASCII,
)


def words_in(text: str) -> set[int]:
    return set(_bm25.embed_query(_spaced(text)).indices)


def episode_terms(episode: Episode) -> Terms:
    """The words of its text and short fields, and its date."""
    weights: Terms = {}
    for start in range(0, len(episode.text), _PIECE):
        piece = _bm25.embed_document(_spaced(episode.text[start : start + _PIECE + _LONGEST_NAME]))
        weights.update(zip(piece.indices, (max(w, _LEAST_WEIGHT) for w in piece.values), strict=True))
        if len(weights) > _MOST_WORDS:
            break
    others = _date_terms(episode.at.year, episode.at.month, episode.at.day) | words_in(_names(episode))
    return dict.fromkeys(others, 1.0) | (weights or {_term(episode.text): 1.0})


def query_terms(query: str) -> Terms:
    # Text with no words, such as `*:*`, is found by the same text.
    return dict.fromkeys((words_in(query) or {_term(query)}) | _dates_named(query), 1.0)


def label(episode: Episode) -> list[int]:
    """The words that say whose or what an episode is: those before a leading colon, and its short fields."""
    head, colon, _ = episode.text[:_LONGEST_NAME].partition(": ")
    return sorted(words_in(f"{head if colon else ''} {_names(episode)}"))


def _spaced(text: str) -> str:
    """Where there are no spaces, each character and each pair of characters stands for a word."""
    return _UNSPACED.sub(lambda run: f" {' '.join([*run[0], *map(''.join, pairwise(run[0]))])} ", text)


def _names(episode: Episode) -> str:
    values = (episode.outcome, *episode.fields.values())
    return " ".join(value for value in values if isinstance(value, str) and len(value) <= _LONGEST_NAME)


def _dates_named(query: str) -> set[int]:
    terms: set[int] = set()
    for year, month, day in _ISO_DATE.findall(query):
        terms |= _date_terms(int(year), int(month), int(day or 0))
    for day_before, month, day_after, year in _SPOKEN_DATE.findall(query):
        day = day_before or day_after
        is_verb = month.lower() in ("may", "march") and not (day or year or f"in {month}" in query)
        if not is_verb:
            terms |= _date_terms(int(year or 0), _MONTHS.split("|").index(month.lower()) + 1, int(day or 0))
    return terms


def _date_terms(year: int, month: int, day: int) -> set[int]:
    """A term for each way of naming the date. A part that is not known is 0."""
    return {_term(f"date {y} {month} {d}") for y in (0, year) for d in (0, day)}


def _term(text: str) -> int:
    return crc32(text.strip().encode())
