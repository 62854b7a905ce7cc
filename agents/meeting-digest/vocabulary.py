"""The patterns of layouts.yaml."""

import re
from functools import cache, cached_property
from pathlib import Path

from prao.tables import Layouts

CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2})?"
TIME = rf"[\[(]?(?:\d{{4}}-\d\d-\d\d )?(?P<at>{CLOCK})(?:[.,]\d+)?(?: ?[AP]M)?[\])]?"
NAME = r"[^\s:?!#][^:?!\t]{0,59}?"


class Vocabulary(Layouts):
    headings: list[str]
    starts: list[str]
    not_speech: list[str]

    @cached_property
    def heading_patterns(self) -> list[re.Pattern[str]]:
        named = (one.replace("NAME", f"(?P<name>{NAME})").replace("TIME", TIME) for one in self.headings)
        return list(map(re.compile, named))

    @cached_property
    def _not_speech(self) -> re.Pattern[str]:
        return re.compile("|".join(self.not_speech))

    def is_speech(self, line: str) -> bool:
        return not self._not_speech.fullmatch(line)

    def start(self, line: str) -> re.Match[str] | None:
        return next(filter(None, (re.fullmatch(one, line) for one in self.starts)), None)


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary.at(Path(__file__).with_name("layouts.yaml"))
