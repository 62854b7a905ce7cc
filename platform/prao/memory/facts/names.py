"""When two spellings are one name. In doubt they stay apart: a wrong merge would supersede a true fact."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby, islice

_LONGEST_NAME = 200
_WORDS_IN_A_NAME = 6
_MOST_MENTIONS = 1_500

_PLAIN = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "\N{LATIN SMALL LETTER DOTLESS I}": "i"}
    | dict.fromkeys("\u2018\u2019", "'")
    | dict.fromkeys("\u201c\u201d", '"')
    | dict.fromkeys("\u2010\u2011\u2013\u2014\u2212", "-")
)
# Only on Latin and Greek letters: in other scripts a mark makes another letter.
_ACCENTS = re.compile("(?<=[a-z\u03b1-\u03c9])[\u0300-\u036f]+")
_LEGAL_FORM = re.compile(
    r"(?<=[^\s,&])(?:[\s,&]+(?:inc|incorporated|corp|corporation|co|company|ltd|limited|l\.?l\.?[cp]|plc"
    r"|pty|pvt|gmbh|ag|kg|s\.?a|sarl|s\.?r\.?l|s\.p\.a|b\.?v|n\.?v|oy)\.?)+$"
)
_HOST_OR_FILE = re.compile(r"[\w.-]+\.[a-z]{2,}")
_PUNCTUATION = re.compile(
    r"""
      (?P<meant> (?<=\d)[.,:_-](?=\d)      # 1.5 is not 15
               | (?<!\S)(?:-(?=\d)|\.(?=\w))  # -5, .NET
               | (?<=\w)-$ )               # A-
    | [.,:;!?"()_-] | \#(?=\d)
    """,
    re.VERBOSE,
)
_WORD = re.compile(r"""(?:[^\s"()\[\]{}<>,;!?=`]|(?<=\d),(?=\d))+""")
_UNSPACED_SCRIPT = re.compile("([\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+)")


def name_key(name: str) -> str:
    """What all the spellings of a name have in common."""
    name = name.strip()
    if len(name) > _LONGEST_NAME or ("/" in name and " " not in name):
        return name  # Prose, a path or a URL, in which every character may count.
    if "@" in name:
        return name.lower()
    plain = _LEGAL_FORM.sub("", _folded(name).strip("\"'"))
    if _HOST_OR_FILE.fullmatch(plain):
        return plain
    spaced = _PUNCTUATION.sub(lambda mark: mark["meant"] or " ", plain.replace("'", ""))
    words = spaced.replace("&", " and ").split()
    return _joined(words) or name


def _folded(name: str) -> str:
    bare = re.sub("[™®©]", "", name)
    # Superscripts and fractions are left whole: 10² is not 102.
    parts = (c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKD", c) for c in bare)
    return _ACCENTS.sub("", "".join(parts).casefold()).translate(_PLAIN).strip()


def _joined(words: list[str]) -> str:
    """`open ai` is `openai` and `i b m` is `ibm`, but `ann a` is not `anna`, nor `1 5` `15`."""
    runs = groupby(words, key=lambda word: len(word) == 1 and word.isascii() and word.isalpha())
    text = "|".join(" ".join(run) for _, run in runs)
    return re.sub(r"(?<!\d) | (?!\d)|\|(?=\d)|(?<=\d)\|", "", text).replace("|", " ")


def names_in(text: str) -> set[str]:
    """The keys of all the names that the head of a text could be mentioning."""
    return {name_key(text), *map(name_key, islice(_phrases(text), _MOST_MENTIONS))}


def _phrases(text: str) -> Iterator[str]:
    spaced = _UNSPACED_SCRIPT.sub(r" \1 ", text[: _MOST_MENTIONS * 10])
    words = [word.rstrip(".:").strip("'*") for word in _WORD.findall(spaced)]
    for start, word in enumerate(words):
        if _UNSPACED_SCRIPT.fullmatch(word):
            yield from (word[at : at + size] for at in range(len(word)) for size in range(2, 9))
        for size in range(1, _WORDS_IN_A_NAME + 1):
            if phrase := " ".join(words[start : start + size]).strip():
                yield re.sub("['\u2019]s$", "", phrase)
                if re.search("['\u2019]s$", phrase):
                    yield phrase
