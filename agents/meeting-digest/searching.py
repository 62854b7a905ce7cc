"""Finding the places in a meeting where something was talked about."""

from collections import Counter
from math import log

from prao.kit import shortened, words_in

from .transcript import Transcript

_MOST, _AROUND, _LONGEST_LINE = 5, 2, 300


def passages(transcript: Transcript, words: str) -> list[str]:
    """Each is a cue that matches, with the cues around it. A rare word counts for more than a common one."""
    cues, wanted = transcript.cues, words_in(words)
    held = [words_in(cue.line) & wanted for cue in cues]
    counts = Counter(word for each in held for word in each)
    scores = {
        n: sum(log(1 + len(cues) / counts[word]) for word in each) for n, each in enumerate(held) if each
    }
    chosen: list[int] = []
    for number in sorted(scores, key=lambda n: -scores[n]):
        if len(chosen) < _MOST and all(abs(number - other) > _AROUND for other in chosen):
            chosen.append(number)
    return [
        "\n".join(shortened(cue.line, _LONGEST_LINE) for cue in cues[max(0, n - _AROUND) : n + _AROUND + 1])
        for n in sorted(chosen)
    ]
