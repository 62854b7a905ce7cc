"""How much a signal matters, and what that does to its place in the queue."""

from prao.run.signals import Signal

LEVELS = 10


def score(signal: Signal, similarity: float | None = None) -> float:
    """From 0 to 1. Where an agent has goals, half of it is how near the signal is to one of them."""
    stated = 0.6 * signal.urgency + 0.4 * signal.impact
    if similarity is None:
        return round(stated, 4)
    # Sentence embeddings put unrelated texts near 0.1, and texts on one matter at 0.6 or more.
    relevance = min(1, max(0, (similarity - 0.1) / 0.5))
    return round((stated + relevance) / 2, 4)


def level(score: float, *, new: bool) -> int:
    """0 goes first. Five bands of score; within a band, runs under way go before new ones."""
    band = 4 - min(4, int(round(score * 5, 6)))
    return 2 * band + new
