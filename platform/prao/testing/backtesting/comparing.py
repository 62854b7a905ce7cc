"""Where a replay goes otherwise than the real run, and in what."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import zip_longest
from typing import Any

from prao.base.values import as_text, shortened
from prao.run.backtests import Aspect, Departure
from prao.run.calls import Call, spelled
from prao.run.escalations import Escalation
from prao.run.views import ENDED
from prao.testing.backtesting.histories import History
from prao.testing.backtesting.recorded_tools import UNRECORDED

_MISHAPS = ("uncertain", "crashed", "no_model", "no_worker", "changed")
"""Escalations that come of a bad day, and not of what the agent is. They count only while they are open."""
_OWN_RESULTS = ("judge", "solve", "wait")
"""Calls whose results come from the replay, and not from the record."""
_LINE = 300


@dataclass(frozen=True)
class _Step:
    aspect: Aspect
    what: Any
    words: str
    at: datetime
    call: Call | None = None
    outcome: Any = None
    """None where the replay stopped before it was known."""


@dataclass
class Differences:
    aspects: set[Aspect] = field(default_factory=set)
    departures: list[tuple[datetime, Departure]] = field(default_factory=list)

    @property
    def first(self) -> Departure | None:
        return min(self.departures, key=lambda each: each[0], default=(None, None))[1]


def differences(
    past: History, replay: History, is_write: Callable[[str, str], bool], *, stopped: bool
) -> Differences:
    """Of a `stopped` replay, only as far as it got. `is_write` takes an agent's name and a tool's."""
    found = Differences()
    for was, now in _pairs(past, replay):
        unfinished = stopped and now.run.status not in ENDED
        then, since = list(_steps(was, is_write)), list(_steps(now, is_write))
        if stopped and (unfinished or now is replay):
            since = [step for step in since if step.aspect not in ("status", "output")]
            since = [step for step in since if not _is_the_stop_itself(step)]
            unfinished = True
        for aspect in ("calls", "writes", "approvals", "status", "output"):
            kinds = (aspect, "writes") if aspect == "calls" else (aspect,)
            theirs, ours = ([step for step in steps if step.aspect in kinds] for steps in (then, since))
            if _first_difference(was, theirs, ours, unfinished):
                found.aspects.add(aspect)
        pair = _first_difference(was, then, since, unfinished)
        if pair:
            old, new = pair
            if old and new and old.aspect == "approvals":  # which a stopped replay shows only by going on
                found.aspects.add("approvals")
            call = old.call.id if old and old.call else None
            words = _contrasted(*(step.words if step else "nothing more" for step in pair))
            departure = Departure(
                run_id=was.run.id, agent=was.run.agent, call=call, was=words[0], now=words[1]
            )
            found.departures.append((new.at if new else now.trace[-1].at, departure))
    return found


def _pairs(past: History, replay: History) -> Iterator[tuple[History, History]]:
    """Children come first, since their parent's call ends after them. One more or less shows in that call."""
    for was, now in zip(past.children, replay.children, strict=False):
        if was.run.agent == now.run.agent:
            yield from _pairs(was, now)
    yield past, replay


def _is_the_stop_itself(step: _Step) -> bool:
    return step.aspect == "approvals" and "The backtest has " in step.words and step.what[0] != "approval"


def _first_difference(
    past: History, then: list[_Step], since: list[_Step], unfinished: bool
) -> tuple[_Step | None, _Step | None] | None:
    for old, new in zip_longest(then[: len(since)] if unfinished else then, since):
        if not (old and new and old.aspect == new.aspect and _same(past, old, new)):
            return old, new
    return None


def _same(past: History, old: _Step, new: _Step) -> bool:
    if old.call and new.call and old.aspect != "approvals":
        # If the call was answered from the record, a new argument is a default that the tool has gained.
        shared = old.call.args.keys() <= new.call.args.keys() and new.outcome == old.outcome == ["done"]
        args = {name: new.call.args[name] for name in old.call.args} if shared else new.call.args
        if not past.alike([old.call.tool, old.call.args], [new.call.tool, args]):
            return False
        return old.call.status == "uncertain" if new.outcome is None else past.alike(old.outcome, new.outcome)
    return past.alike(old.what, new.what)


def _steps(history: History, is_write: Callable[[str, str], bool]) -> Iterator[_Step]:
    run, end = history.run, history.trace[-1].at
    times = {entry.data["call"]: entry.at for entry in history.entries("called")}
    placed = [
        ((int(call.id[1:]), 1), _call(call, is_write(run.agent, call.tool), times.get(call.id, end)))
        for call in run.calls
    ]
    last = 0
    for entry in history.trace:
        asked = history.escalations.get(entry.data["id"]) if entry.type == "escalated" else None
        if entry.type == "called":
            last = max(last, int(entry.data["call"][1:]))
        elif asked and (asked.reason not in _MISHAPS or asked.status == "open"):
            placed.append(((last, 2), _escalation(asked, entry.at)))
    yield from (step for _, step in sorted(placed, key=lambda each: each[0]))
    if run.status != "escalated":
        why = f": {run.failure.message}" if run.failure else ""
        yield _Step("status", [run.status, run.failure and run.failure.reason], f"{run.status}{why}", end)
    if run.output is not None:
        yield _Step("output", run.output, f"answered {as_text(run.output)}", end)


def _call(call: Call, writes: bool, at: datetime) -> _Step:
    words, outcome = spelled(call.tool, call.args, 100_000), None
    if call.error != UNRECORDED:
        outcome = [call.status]
        if call.tool in _OWN_RESULTS and call.ok:
            result = call.result["timed_out"] if call.tool == "wait" else call.result
            outcome.append(result)
            words += (" timed out" if result else "") if call.tool == "wait" else f" gave {as_text(result)}"
        elif call.status != "done":
            words += f" {call.status}{f': {call.error}' if call.error else ''}"
    return _Step("writes" if writes else "calls", None, words, at, call, outcome)


def _escalation(asked: Escalation, at: datetime) -> _Step:
    call = asked.call if asked.reason == "approval" else None
    if call:
        several = f"{asked.approvals_needed} approvals" if asked.approvals_needed > 1 else "approval"
        words = f"asked for {several} of {spelled(call.tool, call.args, 100_000)}"
    else:
        words = f"went to a person ({asked.reason}): {asked.question or asked.need}"
    return _Step(
        "approvals",
        [asked.reason, asked.question, asked.approvals_needed, call and [call.tool, call.args]],
        words,
        at,
        call,
    )


def _contrasted(was: str, now: str) -> tuple[str, str]:
    """Both as short lines, which show where they differ even if that is far in."""
    was, now = (" ".join(text.split()) for text in (was, now))
    same = next((at for at, pair in enumerate(zip_longest(was, now)) if pair[0] != pair[1]), 0)
    if same > _LINE * 2 // 3:
        was, now = (f"{text[:60]}…{text[same - 60 :]}" for text in (was, now))
    return shortened(was, _LINE), shortened(now, _LINE)
