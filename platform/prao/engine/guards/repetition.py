"""A model that goes round in circles. A cycle of calls shows as each of its calls coming round again."""

import re
from collections.abc import Sequence
from typing import Any

from prao.base.values import as_json, fingerprint
from prao.engine.guards.verdicts import Verdict
from prao.run.calls import SUCCEEDED, CallRecord, Pending, spelled
from prao.store.runs.workspace import Workspace

_FILLER = frozenset(
    re.findall(
        r"\w+",
        """a about an and any are at be can could do does find for from get how i in is it look me my of on or
        our please s search show tell that the this to up us was we what which with you your""",
    )
)
_RECENT = 8
"""Times `limits.repeats`: how many calls back a reworded one is looked for."""
_WORD = re.compile(r"\w+(?:[./@:-]\w+)*[+#]*")


def _name(pending: Pending) -> str:
    return f"asked.{fingerprint(pending.tool, pending.args)}"


def _chosen(batch: Sequence[Pending]) -> list[Pending]:
    """The later items of a for_each were not chosen anew."""
    return [pending for pending in batch if pending.by_model and not pending.item]


def mark(space: Workspace, batch: Sequence[Pending]) -> None:
    """Keep the numbers of equal calls together, so that a circle of any length is found with one read."""
    for pending in _chosen(batch):
        (numbers,) = space.values([_name(pending)])
        space.changes.values[_name(pending)] = [*(numbers or []), pending.number][
            -space.agent.limits.repeats :
        ]


def stuck(space: Workspace, batch: Sequence[Pending]) -> Verdict | None:
    run, limits, chosen = space.run, space.agent.limits, _chosen(batch)
    if not chosen or run.calls - run.cycle_start <= limits.repeats:
        return None
    since = max(run.cycle_start, chosen[0].number - 1 - _RECENT * limits.repeats)
    equal = {number for numbers in space.values(list(map(_name, chosen))) for number in numbers or []}
    older = space.run_data.calls([number for number in equal if run.cycle_start < number <= since])
    earlier = [call for call in (*older, *space.calls(since)) if call.by_model]
    for place, pending in enumerate(chosen):
        repeats = _repeats(pending.args, [call for call in earlier if call.tool == pending.tool])
        if pending.tool == "wait":
            repeats = [call for call in repeats if call.number > _last_news(earlier)]
        twins = sum(each.tool == pending.tool and alike(each.args, pending.args) for each in chosen[:place])
        # A call that keeps failing is about to open the breaker, whose report says more.
        failing = repeats and repeats[-1].status not in SUCCEEDED and run.cycle_replans >= limits.replans
        if len(repeats) + twins >= limits.repeats and not failing:
            count = len(repeats) + twins + 1
            why = (
                f"The model has chosen {spelled(pending.tool, pending.args)}, or nearly that, {count} times."
            )
            return Verdict("repetition", "stuck", why)
    return None


def _answer(call: CallRecord) -> tuple[Any, ...]:
    return call.result.digest or call.result.head, as_json(call.result.value), call.error


def _is_poll(call: CallRecord) -> bool:
    return call.effect == "read" and call.status == "done" and call.tool not in ("emit", "delegate")


def _repeats(args: dict[str, Any], calls: Sequence[CallRecord]) -> list[CallRecord]:
    """Calls that are alike, or reworded more freely and that all brought back the same."""
    related = [call for call in calls if alike(args, call.args, loosely=True)]
    if len(set(map(_answer, related))) == 1:
        return related
    same = [call for call in related if alike(args, call.args)]
    # Polling is no circle while it brings news: only the calls with the latest answer count.
    if same and _is_poll(same[-1]) and same[-1].args | args == same[-1].args:  # which has the defaults too
        return [call for call in same if call.args != same[-1].args or _answer(call) == _answer(same[-1])]
    return same


def _last_news(calls: Sequence[CallRecord]) -> int:
    """The number of the last read that brought an answer which it had not given before."""
    seen: dict[str, set[tuple[Any, ...]]] = {}
    last = 0
    for call in filter(_is_poll, calls):
        answers = seen.setdefault(fingerprint(call.tool, call.args), set())
        if answers and _answer(call) not in answers:
            last = call.number
        answers.add(_answer(call))
    return last


def alike(one: Any, other: Any, *, loosely: bool = False) -> bool:
    """Numbers, ids and paths must be equal, so paging is no repeat. Prose may be reworded."""
    if isinstance(one, dict) and isinstance(other, dict):
        return all(alike(one.get(key), other.get(key), loosely=loosely) for key in one.keys() | other.keys())
    if isinstance(one, list) and isinstance(other, list):
        pairs = zip(
            *(sorted(each, key=lambda item: as_json(item).casefold()) for each in (one, other)), strict=False
        )
        return len(one) == len(other) and all(alike(a, b, loosely=loosely) for a, b in pairs)
    if isinstance(one, str) and isinstance(other, str):
        return _same_meaning(one.casefold(), other.casefold(), loosely)
    return bool(one == other)


def _same_meaning(one: str, other: str, loosely: bool) -> bool:
    if one.split() == other.split():
        return True
    mine, theirs = _words(one), _words(other)
    if not mine or not all(word.isalpha() for word in mine ^ theirs):
        return False
    overlap = len(mine & theirs) / len(mine | theirs)
    # A word more or less is rewording. A word swapped for another ("Rome" for "Paris") is a new question.
    return (overlap >= 0.5 and (mine <= theirs or theirs <= mine)) or (
        loosely and overlap >= 0.4 and len(mine & theirs) > 1
    )


def _words(text: str) -> set[str]:
    words = _WORD.findall(text)
    if len(words) == 1:
        return set(words)
    # A last "a" or "I" is a name ("plan a"), not filler.
    telling = [word for word in words[:-1] if word not in _FILLER] + [
        w for w in words[-1:] if len(w) == 1 or w not in _FILLER
    ]
    return {
        re.sub(r"(?<=\w{3})(ies|ing|ed|es|[sey])$", "", word) if word.isalpha() else word for word in telling
    }
