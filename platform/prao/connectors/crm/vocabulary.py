"""The words that CRMs' exports use, from contacts.yaml and deals.yaml."""

import re
from functools import cache
from pathlib import Path
from typing import Literal

from prao.tables import Layouts


class ContactWords(Layouts):
    could_be_opt_out: str
    refusals: list[str]


class DealWords(Layouts):
    won: str
    lost: str

    def ending(self, stage: str) -> Literal["won", "lost"] | None:
        if re.search(self.won, stage, re.IGNORECASE):
            return "won"
        return "lost" if re.search(self.lost, stage, re.IGNORECASE) else None


@cache
def contact_words() -> ContactWords:
    return ContactWords.at(Path(__file__).with_name("contacts.yaml"))


@cache
def deal_words() -> DealWords:
    return DealWords.at(Path(__file__).with_name("deals.yaml"))
