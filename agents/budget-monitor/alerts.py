"""What has been said: which overruns people were told of, and how they explained them."""

from collections.abc import Collection, Iterable, Sequence

from prao import Unavailable
from prao.kit import Memory, fingerprint

from .overruns import Outlook, State
from .vocabulary import category_key

_EXPLANATION = "variance is explained by"


class Crossings:
    """A crossing is `STATE: CATEGORY (PERIOD)`. It stays in a learned list until it has ended."""

    def __init__(self, memory: Memory) -> None:
        self._told = memory.learned("alerted")

    def untold(self, states: Iterable[tuple[Outlook, State | None]]) -> list[str | None]:
        """For each cost, the crossing to tell of, if any. Those that have ended are forgotten."""
        told = {entry.value for entry in self._told.entries()}
        found: list[str | None] = []
        for cost, state in states:
            over, heading = (_crossing(cost, one) for one in ("over", "heading over"))
            if state == "over":
                found.append(None if over in told else over)
                continue
            # To fall from over to heading over is no news, but to go over again will be.
            eased = state and over in told
            found.append(heading if state and not eased and heading not in told else None)
            self.mark([heading] if eased else [])
            for ended in told.intersection([over] if state else [over, heading]):
                self._told.remove(ended)
        return found

    def mark(self, crossings: Iterable[str]) -> None:
        for crossing in crossings:
            self._told.add(crossing)


def _crossing(cost: Outlook, state: str) -> str:
    return f"{state}: {_short(cost.category)} (from {cost.period.start if cost.period else 'any date'})"


def _short(category: str) -> str:
    key = category_key(category)
    return key if len(key) <= 200 else f"{key[:200]} {fingerprint(key)[:8]}"


def keep_explanation(memory: Memory, category: str, explanation: str) -> None:
    memory.assert_fact(category, _EXPLANATION, explanation, exclusive=True)
    memory.seen("explained", keep="730d").add([category_key(category)])


def explanations(memory: Memory, categories: Collection[str], notes: list[str]) -> dict[str, str]:
    """By category. The list is asked first, so that a budget with none needs no store but Redis."""
    unexplained = set(memory.seen("explained").new(map(category_key, categories)))
    try:
        found = {one: _explanation(memory, one) for one in categories if category_key(one) not in unexplained}
    except Unavailable as error:
        notes.append(f"Some overruns have been explained, but memory is unavailable. {error}")
        return {}
    return {category: latest[0] for category, latest in found.items() if latest}


def _explanation(memory: Memory, category: str) -> Sequence[str]:
    facts = (fact for fact in memory.facts(category) if fact.predicate == _EXPLANATION)
    return [f"{fact.value} (said on {fact.at.date()})" for fact in facts]
