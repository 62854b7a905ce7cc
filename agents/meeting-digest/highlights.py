"""A summary with no model: the sentences that hold most of the words that the meeting kept coming back to."""

from collections import Counter
from math import log, sqrt

from prao.kit import words_in

from .rules import spoken_sentences
from .transcript import Transcript

_MOST = 5
_WORDS = range(6, 46)
_SMALL_TALK = """
actually also anything basically bit cause come could even everyone get go going gonna good got guess guys
hello hmm kind know let like little look lot make maybe mean might mm much need oh ok okay one people
pretty probably really right said say see something sorry sort stuff sure take talk thank thing think try
uh um us use wanna want way well would yeah yep yes
"""


def highlights(transcript: Transcript) -> list[str]:
    """In the order in which they were said."""
    said, idle = list(spoken_sentences(transcript)), words_in(" ".join([_SMALL_TALK, *transcript.speakers]))
    terms = [words_in(sentence.text) - idle for sentence in said]
    weights = {term: log(1 + count) for term, count in Counter(t for each in terms for t in each).items()}
    lengths = [len(sentence.text.split()) for sentence in said]
    left = [n for n, each in enumerate(said) if lengths[n] in _WORDS and not each.text.endswith("?")]
    left = left or list(range(len(said)))
    chosen: list[int] = []
    while left and len(chosen) < min(_MOST, 2 + len(said) // 15):
        best = max(left, key=lambda n: sum(weights[term] for term in terms[n]) / sqrt(lengths[n]))
        left.remove(best)
        chosen.append(best)
        weights |= dict.fromkeys(terms[best], 0.0)  # so that the next is about something else
    return [" ".join(said[n].text.split()[: _WORDS.stop]) for n in sorted(chosen)]
