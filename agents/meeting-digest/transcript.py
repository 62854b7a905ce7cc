"""What was said in a meeting, by whom and when."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from prao.connectors.quotations import Quotable
from prao.kit import Record, fingerprint

_TURN = 1_000
"""Characters, after which a speaker's next cue starts a new turn."""
_OVERLAP = 600
"""Characters that a part repeats, so that a request is seen together with its answer."""


class Cue(Record):
    text: str
    speaker: str | None = None
    at: str | None = None

    @property
    def line(self) -> str:
        return f"{self.speaker}: {self.text}" if self.speaker else self.text


@dataclass(frozen=True)
class Said:
    quote: str
    cue: int


class Transcript(Record):
    format: int = 1
    title: str
    day: date
    cues: list[Cue]
    part_size: int = 12_000

    @cached_property
    def id(self) -> str:
        return fingerprint([cue.text for cue in self.cues])

    @cached_property
    def speakers(self) -> list[str]:
        return list(dict.fromkeys(cue.speaker for cue in self.cues if cue.speaker))

    def parts(self) -> list[str]:
        """A line for each turn, in pieces of at most `part_size` characters."""
        from semantic_text_splitter import TextSplitter

        text = "\n".join(turn.line for turn in self._turns())
        return TextSplitter(self.part_size, overlap=min(_OVERLAP, self.part_size // 4)).chunks(text)

    def find(self, quotation: str) -> Said | None:
        for numbers, quotable in self._readings:
            if found := quotable.find(quotation):
                return Said(found.text, numbers[found.piece])
        return None

    def person(self, name: str) -> str | None:
        """The speaker who goes by this name, or the name itself if anyone said it."""
        if not (given := _name_parts(name)):
            return None
        exact = [speaker for speaker in self.speakers if given == _name_parts(speaker)]
        if len(known := exact or [each for each in self.speakers if given <= _name_parts(each)]) == 1:
            return known[0]
        return name.strip() if known or given <= self._vocabulary else None

    @cached_property
    def _vocabulary(self) -> set[str]:
        return _name_parts(" ".join(cue.text for cue in self.cues))

    @cached_property
    def _readings(self) -> list[tuple[list[int], Quotable]]:
        """A quotation may run across cues, name its speakers, or pass over another's interruption."""
        everyone = list(range(len(self.cues)))
        named = [cue.text if self._goes_on(n) else cue.line for n, cue in enumerate(self.cues)]
        readings = [(everyone, Quotable(*(cue.text for cue in self.cues))), (everyone, Quotable(*named))]
        for speaker in self.speakers:
            own = [n for n in everyone if self.cues[n].speaker == speaker]
            readings.append((own, Quotable(*(self.cues[n].text for n in own))))
        return readings

    def _goes_on(self, number: int) -> bool:
        return number > 0 and self.cues[number - 1].speaker == self.cues[number].speaker

    def _turns(self) -> Iterator[Cue]:
        turn = self.cues[0]
        for cue in self.cues[1:]:
            if cue.speaker == turn.speaker and len(turn.text) < _TURN:
                turn = Cue(text=f"{turn.text} {cue.text}", speaker=turn.speaker)
            else:
                yield turn
                turn = cue
        yield turn


def _name_parts(name: str) -> set[str]:
    return set(re.findall(r"\w+", name.casefold()))
