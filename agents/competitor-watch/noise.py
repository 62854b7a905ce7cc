"""The parts of a page that change on every visit and mean nothing: dates, tokens and counters."""

import re
from collections.abc import Sequence

MARK = "…"

_MONTH = (
    r"(?:jan(?:uary?|vier)?|feb(?:ruary?|rero)?|février|mar(?:ch|s|zo)?|märz|apr(?:il)?|avril|abril|ma[yi]o?"
    r"|jun(?:e|io?)?|juin|jul(?:y|io?)?|juillet|aug(?:ust)?|août|agosto|sep(?:t|tember|tembre|tiembre)?|enero"
    r"|o[ck]t(?:ober|obre|ubre)?|nov(?:ember|embre|iembre)?|de[cz](?:ember)?|décembre|diciembre)\b\.?"
)
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?\b\.?,? )"
_DAY, _YEAR = r"\d\d?(?:st|nd|rd|th|er|\.)?", r"(?:19|20)\d\d"
_SPAN = r"(?:sec(?:ond)?|min(?:ute)?|h(?:ou)?r|day|week|month|year)s?"
_FIGURE = r"\d[\d,.]{0,14}[km]?\+?"
_COUNTED = r"views|visits|visitors|likes|comments|shares|followers|stars|votes|reviews|downloads"
_PATTERNS = (
    # A label says that what follows is one request's own.
    r"\b(?:session|token|csrf|nonce|request|trace|ray|correlation|visitor|build|ref|cache|served by)"
    r"(?:[ _-]?(?:id|key|token|number))?(?: ?[:=#] ?#?(?=[\w+/=.-]{6}|\S{0,40}\d)| (?=\w{4})(?=\w{0,40}\d))"
    r"[\w+/=.-]*[\w=]",
    r"(?<=[?&])(?:utm_\w+|sid|v|t|ts|_|cb)=[^\s&]*",
    rf"\b{_YEAR}-\d\d-\d\dT\d\d:\d\d[\d:.]*(?:Z|[+-]\d\d:?\d\d)?",
    rf"\b{_WEEKDAY}?(?:{_YEAR}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]{_YEAR}|\d\d?/\d\d?/\d\d)\b",
    rf"\b{_WEEKDAY}?(?:{_DAY}[ -](?:of |de )?{_MONTH}(?:,?[ -](?:de )?{_YEAR})?|{_MONTH} {_YEAR}\b"
    rf"|{_MONTH} \d\d?(?:st|nd|rd|th)?\b(?:,? {_YEAR})?)",
    rf"{_YEAR}年\d\d?月\d\d?日",
    r"\b\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?(?: ?(?:UTC|GMT|(?-i:[A-Z]{1,3}T))\b)?"
    r"(?: ?[+-]\d\d:?\d\d)?",
    rf"\b(?:(?:\d+|an?|one|a few) {_SPAN}|\d+ ?[smhdw]) ago\b",
    r"\b(?:just now|yesterday)\b|(?<=updated )today\b",
    rf"\b(?:\d+ {_SPAN},? ){{1,4}}(?:left|remaining)\b|(?<=ends in )(?:\d+ ?(?:{_SPAN}|[dhms])\b,? ?){{1,4}}",
    rf"(?:©|\(c\)|copyright) ?(?:© )?{_YEAR}(?: ?[-\u2013] ?{_YEAR})?",
    r"\b(?:generated|rendered|loaded|served) in [\d.,]+ ?(?:ms|s|seconds?)\b",
    # A quota is round, and a counter seldom is.
    rf"(?<![\d,.]){_FIGURE}(?<!00) (?:{_COUNTED})\b(?! ?(?:per|a|/|included)\b)",
    rf"(?<![\d,.]){_FIGURE} (?:people|users|others|visitors) (?:are )?(?:online|viewing|looking|watching)\b",
    r"\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b",
    r"\b(?!\d+000\b)(?:(?=[a-f]{0,6}\d)[\da-f]{7,}|[\da-f]{8,})\b",
)
_NOISE = re.compile("|".join(_PATTERNS), re.IGNORECASE)
_LONG_WORD = re.compile(r"(?<![\w+=-])[A-Za-z\d_+=-]{8,}")
_TURN = re.compile(r"(?=[A-Za-z]\d|\d[A-Za-z]|[a-z][A-Z])")


def without_noise(text: str, ignored: Sequence[re.Pattern[str]] = ()) -> str:
    """Each piece of noise becomes MARK."""
    for pattern in (*ignored, _NOISE):
        text = pattern.sub(MARK, text)
    return _LONG_WORD.sub(lambda word: MARK if _looks_random(word[0]) else word[0], text)


def _looks_random(word: str) -> bool:
    """Names such as ISO27001 and SharePoint turn between letters, capitals and digits only once or twice."""
    turns = len(_TURN.findall(word))
    return turns >= (3 if any(map(str.isdigit, word)) else 4) and turns * 8 >= len(word)
