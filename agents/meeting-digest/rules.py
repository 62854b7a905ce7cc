"""Notes taken with no model: sentences that are worded as decisions or promises in English."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from prao.connectors.quotations import sentences

from .deadlines import deadline_in
from .notes import NotedAction, NotedDecision, Notes
from .transcript import Cue, Transcript

_WORK = (
    "add|arrange|ask|book|bring|build|call|cancel|chase|check|circulate|collect|confirm|contact|create|deploy"
    "|design|document|draft|e-?mail|file|find out|finish|fix|follow up|get back|handle|implement|investigate"
    "|look into|merge|message|migrate|open|order|organi[sz]e|own|ping|post|prepare|publish|reach out|release"
    "|remove|renew|report|review|rewrite|schedule|send|set up|share|ship|submit|take a look|take care|talk to"
    "|test|update|upload|work on|write"
)
_ASIDES = r"(?:(?:also|just|then|definitely|please|try (?:to|and)|go ahead and|make sure to|u[hm]) ?,? )*"
_NAME = r"(?P<name>(?-i:[^\W\d_a-z])[\w-]+(?: (?-i:[^\W\d_a-z])[\w-]+)?)"
_TASK = rf"{_ASIDES}(?P<task>\w.*)"
_OWN = re.compile(rf"\bI(?:'ll| will| can(?!')|(?:'m| am) (?:going to|gonna)) {_TASK}", re.I)
_OURS = re.compile(rf"\b(?:we(?:'ll| will| need to| have to| must)|some(?:one|body) needs to) {_TASK}", re.I)
_ASKED = re.compile(rf"(?:\b{_NAME} ?, )?\b(?:(?:can|could|would|will) you|please) {_TASK}", re.I)
_ASSIGNED = re.compile(rf"\b{_NAME} (?:will|is going to|needs to) {_TASK}", re.I)
_MARKED = re.compile(rf"\b(?:action(?: item)?|to-?do)(?: for {_NAME})? ?: {_TASK}", re.I)
_ACCEPTS = re.compile(r"(?:yes|yeah|yep|sure|ok(?:ay)?|will do|of course|on it|can do)\b", re.I)
_DECIDES = re.compile(
    r"\b(?:we(?:'ve| have)? (?:all )?(?:decided|agreed|settled on)|(?:the |our )?decision(?: is|:)"
    r"|(?:let's|we'll|we will|we're going to|we're gonna) (?:go|stick) (?:with|for)|we're going with"
    r"|(?:it's|that's) (?:decided|agreed|settled))",
    re.I,
)
_DOUBT = re.compile(r"\b(?:if|whether|unless|maybe|perhaps|might|not|never|once|don't|haven't)\b", re.I)
_OF_THE_CALL = re.compile(r"\b(?:screen|slides?|mic|mute|camera|the chat|right now|real quick|hear)\b", re.I)
_ENDED = re.compile(r"[.?!…]$")
_DANGLING = re.compile(r"\b(?:the|an?|to|by|on|for|with|of|and|our|before|until|next)$")
_FEWEST_WORDS, _MOST_WORDS = 3, 50
_MOST_INTERRUPTIONS, _LONGEST_INTERRUPTION = 3, 6


@dataclass(frozen=True)
class Sentence:
    text: str
    speaker: str | None


def spoken_sentences(transcript: Transcript) -> Iterator[Sentence]:
    """Captions cut sentences up, so a cue that ends in mid-sentence is joined to its speaker's next."""
    text = ""
    cues = _uninterrupted(transcript.cues)
    for cue, following in zip(cues, [*cues[1:], None], strict=True):
        text = f"{text} {cue.text}"
        goes_on = following and following.speaker == cue.speaker and not _ENDED.search(text)
        if not goes_on or len(sentences(text)[-1].split()) > _MOST_WORDS / 2:
            yield from (Sentence(each, cue.speaker) for each in sentences(text))
            text = ""


def _uninterrupted(cues: list[Cue]) -> list[Cue]:
    """Where another's "Mhm" falls in the middle of a sentence, the sentence's rest moves in front of it."""
    cues = list(cues)
    if sum(bool(_ENDED.search(cue.text)) for cue in cues) < len(cues) / 4:
        return cues  # with no punctuation, every cue looks unfinished
    for at, cue in enumerate(cues):
        if _ENDED.search(cue.text):
            continue
        for ahead, later in enumerate(cues[at + 1 : at + 2 + _MOST_INTERRUPTIONS], at + 1):
            if later.speaker == cue.speaker:
                if later.text[0].islower() or _DANGLING.search(cue.text):
                    cues.insert(at + 1, cues.pop(ahead))
                break
            if len(later.text.split()) > _LONGEST_INTERRUPTION:
                break
    return cues


def notes_by_rules(transcript: Transcript) -> Notes:
    decisions, actions = [], []
    for sentence, reply in pairwise([*spoken_sentences(transcript), Sentence("", None)]):
        said = sentence.text.replace("\u2019", "'")
        if (found := _DECIDES.search(said)) and _is_firm(said, found) and not said.endswith("?"):
            if len(said[found.end() :].split()) >= _FEWEST_WORDS:
                decisions.append(NotedDecision(decision=sentence.text, quote=said))
        elif action := _action(said, sentence.speaker, reply, transcript):
            actions.append(action)
    return Notes(decisions=decisions, action_items=actions)


def _action(said: str, speaker: str | None, reply: Sentence, transcript: Transcript) -> NotedAction | None:
    for pattern in (_MARKED, _OWN, _ASKED, _ASSIGNED, _OURS):
        if not (found := pattern.search(said)) or not _is_firm(said, found):
            continue
        task, name = found["task"].rstrip(" .?!…,"), found.groupdict().get("name") or ""
        due = deadline_in(said, transcript.day)
        owner = speaker if pattern is _OWN else transcript.person(name)
        # Notes have no speakers to check a name against, so there it takes a full name.
        in_notes = (
            pattern is _ASSIGNED and not transcript.speakers and " " in name and not name.startswith("The ")
        )
        if pattern is not _MARKED and owner not in transcript.speakers and not in_notes:
            accepted = pattern is _ASKED and reply.speaker != speaker and _ACCEPTS.match(reply.text)
            owner = reply.speaker if accepted else None
        is_work = re.match(rf"(?:{_WORK})\b", task, re.I)
        # Anyone says "we need to" and "I'll see". It takes two signs of three to make that a promise.
        signs = sum(
            map(
                bool,
                (
                    is_work,
                    due and due > transcript.day,
                    owner or (pattern is _OWN and not transcript.speakers),
                ),
            )
        )
        is_task = not (_OF_THE_CALL.search(task) or re.match(r"(?:not|never|be)\b", task))
        asks = said.endswith("?") and pattern is not _ASKED
        if pattern is _MARKED or (signs > 1 and is_task and not asks and len(task.split()) >= _FEWEST_WORDS):
            task = task[0].upper() + task[1:]
            return NotedAction(task=task, quote=said, owner=owner, due=due and due.isoformat())
    return None


def _is_firm(said: str, found: re.Match[str]) -> bool:
    return not _DOUBT.search(said[: found.start()]) and len(said.split()) <= _MOST_WORDS
