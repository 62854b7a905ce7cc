"""Chooses what memory adds to a prompt: by trigger, similarity and recency, within a budget.

A line that a transcript holds is not added to it again, so a line's text must change as seldom as it can.
"""

from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from prao.base.durations import moment
from prao.base.errors import Unavailable
from prao.base.values import as_json, as_text, leaves, shortened
from prao.memory.api.engine_port import Recollection
from prao.memory.api.memory import Memory, recall_for_prompt
from prao.memory.records.calibration import Calibration
from prao.memory.records.episodes import Episode
from prao.memory.records.facts import Fact
from prao.memory.records.procedures import Procedure
from prao.run.signals import Signal
from prao.run.state import RunState

_BYTES_PER_TOKEN = 4
_SIMILAR, _RECENT = 15, 5
_ENOUGH_PREDICTIONS = 3
_MANY_PREDICTIONS = 10
_LONGEST_TEXT = 1_200
HEADINGS = {
    "procedures": "Procedures that apply",
    "facts": "Facts",
    "episodes": "Earlier episodes",
    "calibration": "How stated confidences have turned out",
}


@dataclass(frozen=True)
class _Line:
    text: str
    traced: dict[str, Any]
    untrusted: bool = False


def recollect(memory: Memory, run: RunState, budget: int, until: float) -> Recollection:
    """`budget` is in tokens. What other runs did after `until` is left out."""
    query, faults = _query(run), list[str]()
    facts, episodes = list[Fact](), list[Episode]()
    try:
        similar = memory.facts(query=query, hops=2, limit=_SIMILAR)
        facts = _blended(similar, memory.facts(query="", hops=2, limit=_RECENT))
    except Unavailable as error:
        faults.append(str(error))
    try:
        held = {"runs": [run.id, *run.earlier], "decided": run.signal.subject if run.decisions else None}
        episodes = recall_for_prompt(memory, query=query, until=moment(until), **held)
    except Unavailable as error:
        faults.append(str(error))
    predictions = [one for one in memory.calibration() if one.count >= _ENOUGH_PREDICTIONS]
    offered = {
        "procedures": list(map(_procedure, memory.procedures([*situation(run.signal), *run.setbacks]))),
        "facts": list(map(_fact, facts)),
        "episodes": list(map(_episode, episodes)),
        "calibration": list(map(_calibration, predictions[:_SIMILAR])),
    }
    chosen = _within(budget * _BYTES_PER_TOKEN, offered)
    return Recollection(
        sections={HEADINGS[kind]: [line.text for line in lines] for kind, lines in chosen.items()},
        unavailable=" ".join(dict.fromkeys(faults)) or None,
        untrusted=any(line.untrusted for lines in chosen.values() for line in lines),
        trace={kind: [line.traced for line in lines] for kind, lines in chosen.items()},
    )


def situation(signal: Signal) -> list[str]:
    """The texts of a signal that a procedure's triggers are tried on."""
    messages = [signal, *signal.messages]
    return [signal.type, *(text for one in messages for text in (one.text, *leaves(one.data)) if text)]


def _blended(similar: list[Fact], recent: list[Fact]) -> list[Fact]:
    """Three by similarity to each by recency, so that a small budget gets some of both."""
    turns = zip_longest(similar[0::3], similar[1::3], similar[2::3], recent)
    scored = {(one.id, one.subject): one for one in (*recent, *similar)}
    order = dict.fromkeys((one.id, one.subject) for turn in turns for one in turn if one)
    return [scored[key] for key in order]


def _query(run: RunState) -> str:
    """What the run is about, the latest first, because only the start of a text is embedded."""
    signal = run.signal
    said = [message.text for message in reversed([signal, *signal.messages[-2:]])]
    data = " ".join(shortened(leaf, 100) for leaf in leaves(signal.data))
    parts = [*said, data, signal.subject, *run.setbacks[-1:], run.reasoning]
    return "\n".join(part[:600] for part in parts if part)


def _within(room: int, offered: dict[str, list[_Line]]) -> dict[str, list[_Line]]:
    """Each kind takes a line in turn, so that none crowds out the others and no room goes unused."""
    chosen: dict[str, list[_Line]] = {kind: [] for kind in offered}
    for turn in zip_longest(*offered.values()):
        for kind, line in zip(offered, turn, strict=True):
            if line and (size := len(line.text.encode()) + 1) <= room:
                chosen[kind].append(line)
                room -= size
    return {kind: lines for kind, lines in chosen.items() if lines}


def _procedure(procedure: Procedure) -> _Line:
    shown = procedure.model_dump(include={"name", "steps"}) | {"confidence": round(procedure.confidence, 1)}
    if procedure.status == "flagged":
        shown["flagged"] = f"not validated since {procedure.validated_at.date()}"
    return _line(shown, procedure.untrusted, id=procedure.id, score=procedure.confidence)


def _fact(fact: Fact) -> _Line:
    shown = {name: _brief(getattr(fact, name)) for name in ("entity", "predicate", "value")}
    shown |= {"confidence": round(fact.confidence, 2), "as_of": fact.at.date()}
    if fact.stale:
        shown["stale"] = True
    return _line(shown, fact.untrusted, id=fact.id, score=fact.score)


def _episode(episode: Episode) -> _Line:
    shown = {"id": _brief(episode.id), "at": f"{episode.at:%Y-%m-%d %H:%M}", "text": _brief(episode.text)}
    more = {"outcome": episode.outcome, "fields": episode.fields or None, "subject": episode.subject}
    shown |= {name: _brief(value) for name, value in more.items() if value is not None}
    if episode.count > 1:
        shown["times_seen"] = episode.count
    return _line(shown, episode.untrusted, id=episode.id, score=round(episode.score, 3))


def _calibration(one: Calibration) -> _Line:
    shown = {"for": one.strategy, "predictions": one.count, "stated": one.stated, "came_true": one.measured}
    if one.count >= _MANY_PREDICTIONS:
        unit = 10 ** (len(str(one.count)) - 1)
        shown["predictions"] = f"{one.count // unit * unit}+"
        shown |= {"stated": round(one.stated, 1), "came_true": round(one.measured, 1)}
    return _line(shown, False, id=one.strategy, score=one.measured)


def _line(shown: dict[str, Any], untrusted: bool, **traced: Any) -> _Line:
    text = as_json(shown | {"untrusted": True} if untrusted else shown)
    return _Line(text, traced | {"head": shortened(text, 160)}, untrusted)


def _brief(value: Any) -> Any:
    return value if len(as_text(value)) <= _LONGEST_TEXT else shortened(value, _LONGEST_TEXT)
