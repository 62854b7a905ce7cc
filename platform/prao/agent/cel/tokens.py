"""An expression's tokens, nested by their brackets. The library has checked its syntax, but shows no tree."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

MACROS = ("all", "exists", "exists_one", "existsOne", "filter", "map")
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_TOKEN = re.compile(
    r"""//[^\n]*
    | b?r(?P<raw>'''|\"\"\"|'|").*?(?P=raw)
    | b?(?P<quote>'''|\"\"\"|'|"|`)(?:\\.|[^\\])*?(?P=quote)
    | 0x\w+ | \d*\.?\d+(?:e[+-]?\d+)?u? | \w+ | [<>=!]= | && | \|\| | \S""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)


class Group(NamedTuple):
    bracket: str
    tokens: tuple[Any, ...]


Tokens = tuple[Any, ...]
"""Each is a string or a Group."""


@lru_cache(maxsize=2048)
def tokens_of(source: str) -> Tokens:
    return _until_closed(found[0] for found in _TOKEN.finditer(source) if not found[0].startswith("//"))


def _until_closed(words: Iterator[str]) -> Tokens:
    tokens: list[Any] = []
    for word in words:
        if word in _CLOSING.values():
            break
        tokens.append(Group(word, _until_closed(words)) if word in _CLOSING else word)
    return tuple(tokens)


def written(tokens: Tokens | list[Any]) -> str:
    return " ".join(
        f"{each.bracket}{written(each.tokens)}{_CLOSING[each.bracket]}" if isinstance(each, Group) else each
        for each in tokens
    )


def flat(tokens: Tokens) -> Iterator[str]:
    for each in tokens:
        yield from flat(each.tokens) if isinstance(each, Group) else [each]


def arguments_at(tokens: Tokens, at: int) -> Tokens | None:
    """What is between the round brackets at this place, if there are any."""
    is_call = at < len(tokens) and isinstance(tokens[at], Group) and tokens[at].bracket == "("
    return tokens[at].tokens if is_call else None


def macro_at(tokens: Tokens, at: int) -> tuple[str, str, Tokens] | None:
    """The name, variable and body of a macro such as `.map(x, body)` whose dot is at this place."""
    inside = arguments_at(tokens, at + 2)
    if inside and tokens[at] == "." and tokens[at + 1] in MACROS and inside[1:2] == (",",):
        return tokens[at + 1], inside[0], inside[2:]
    return None
