"""The words that reports use for their columns and rows, from layouts.yaml."""

import re
from functools import cache, cached_property
from pathlib import Path

from prao.tables import Layouts

_CODE = re.compile(r"^\d[\d.-]+\s*[-·:]?\s+(?=\D)|\s*\(\d[\d.-]+\)$")


class Vocabulary(Layouts):
    words: dict[str, str]

    @cached_property
    def patterns(self) -> dict[str, re.Pattern[str]]:
        return {name: re.compile(pattern, re.IGNORECASE) for name, pattern in self.words.items()}

    def mentions(self, kind: str, text: str) -> bool:
        return bool(self.patterns[kind].search(text[:200].replace("_", " ")))

    def names(self, kind: str, label: str) -> bool:
        """Whether the whole label is of this kind."""
        return bool(
            self.patterns[kind].fullmatch(bare(label[:200]).removeprefix("less ").removeprefix("plus "))
        )


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary.at(Path(__file__).with_name("layouts.yaml"))


def category_key(category: str) -> str:
    return " ".join(category.casefold().split())


def bare(category: str) -> str:
    """Without an account's number: `6200 Flour` and `Flour (6200)` are both `flour`."""
    return _CODE.sub("", category_key(category)).rstrip(":")
