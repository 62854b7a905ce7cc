"""Cues from the files that Zoom, Teams and their kin export. The layout is told from the content."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

from prao.connectors.documents import document_text
from prao.tables import BadFile, Spelling, read_table

from .front_matter import FrontMatter, is_title, split_at_start
from .transcript import Cue
from .vocabulary import CLOCK, NAME, TIME, vocabulary

_TIMING = re.compile(rf"^{CLOCK}[.,]\d+ *--> *{CLOCK}", re.MULTILINE)
_LABEL = re.compile(rf"(?:>> ?|- )?\[?(?P<name>{NAME})\]? ?(?::(?:\s|$)|\uff1a)")
_STAMPS = [
    re.compile(rf"{TIME}\s+From\s+(?P<name>{NAME})(?:\s+[Tt]o\s+{NAME})?\s*:"),
    re.compile(rf"(?P<name>{NAME}) (?=[\[(]){TIME}:"),
    re.compile(rf"{TIME}(?:,{CLOCK}\.\d+|\s+-)?(?:\s+|$)"),
]
_NO_NAMES = {"action", "action item", "agenda", "attendees", "date", "decision", "note", "subject", "title"}
_NO_NAMES |= {"duration", "location", "meeting", "participants", "time", "topic"}
_WRAPPING = re.compile(r"^```\w*$|\x1b\[[\d;]*m|\x00", re.MULTILINE)
"""What a copy from a chat, a terminal or a database leaves around the text."""
_SPACER = re.compile(r"(-->.*\n)[^\S\n]+\n(?!(?:.*\n)?.*-->)")
"""YouTube begins a cue with a line of one space. Once trimmed, that line would end the cue."""
_MARKDOWN = re.compile(r"^#{1,6} +|\*\*|^\*(?=\w.*\*$)|(?<=\.)\*$| *\{#[^}]*\}$|\\(?=[-.!_#\[\]])")
_STYLE = re.compile(r"\{\\?\w+\}")
_WEBEX_VOICE = re.compile(r'\d+ "(.+)" \(\d+\)')


@dataclass
class Reading:
    cues: list[Cue]
    front: FrontMatter = field(default_factory=FrontMatter)
    notes: list[str] = field(default_factory=list)
    """What was left out, and for a table which columns were used."""


def read_meeting(raw: bytes, name: str, spelling: Spelling | None = None) -> Reading:
    """Raises BadFile."""
    pasted = _SPACER.sub(r"\1", _WRAPPING.sub("", document_text(raw, name)))
    lines = [line.strip() for line in pasted.replace("\xa0", " ").strip().split("\n")]
    text = "\n".join(lines)
    if text.startswith("WEBVTT") or len(_TIMING.findall(text)) > len(lines) / 20:
        reading = Reading(_from_captions(text, name))
    elif re.match(r'\{\s*["}]|\[\s*[{\]]', text):
        reading = Reading(cues_in_json(_parsed(text, name)))
    elif re.match(r"<(?:!doctype|html|\?xml)", text, re.IGNORECASE):
        raise BadFile(f"{name} is a web page or XML. Download the transcript itself, as VTT or DOCX.")
    elif name.lower().endswith((".csv", ".tsv")):
        reading = _from_table(pasted, name, spelling or Spelling())
    else:
        reading = _from_lines([plain for line in lines if (plain := _MARKDOWN.sub("", line).strip())])
    reading.cues = [cue for cue in reading.cues if any(map(str.isalnum, cue.text))]
    if not reading.cues:
        raise BadFile(f"{name} holds no speech. Export the transcript again, as VTT, SRT, DOCX or text.")
    if above := reading.front.lines:
        shown = " / ".join(line[:40] for line in above[:3]) + (" / …" if above[3:] else "")
        reading.notes.append(f"The lines above the speech in {name} were not read as speech: {shown}")
    return reading


def cues_in_json(data: Any, depth: int = 4) -> list[Cue]:
    """From the longest list of records that have a text, and perhaps a speaker and a start."""
    if isinstance(data, dict) and depth:
        return max((cues_in_json(value, depth - 1) for value in data.values()), key=len, default=[])
    return list(_from_records(data)) if isinstance(data, list) else []


def _parsed(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{name} is damaged JSON: {error}. Export it again.") from None


def _from_records(records: list[Any]) -> Iterator[Cue]:
    names = {
        key: [one.replace(" ", "") for one in [key, *more]] for key, more in vocabulary().columns.items()
    }
    for record in (record for record in records if isinstance(record, dict)):
        has = {key.lower().replace("_", ""): value for key, value in record.items()}
        text, speaker, start = (
            next((has[one] for one in names[key] if one in has), None) for key in ("text", "speaker", "start")
        )
        if isinstance(speaker, dict):
            speaker = speaker.get("name") or speaker.get("display_name")
        if isinstance(text, str):
            yield _cue([text], None if speaker is None else str(speaker), _start(start))


def _start(written: object) -> str | None:
    """Given in seconds, or as a time."""
    if isinstance(written, str) and (found := re.fullmatch(TIME, written)):
        return found["at"]
    with suppress(ValueError):
        seconds = float(str(written))
        return f"0:0:{seconds:.0f}" if 0 <= seconds < 1e6 else None
    return None


def _from_table(text: str, name: str, spelling: Spelling) -> Reading:
    spelling = spelling.model_copy(update={"encoding": "utf-8"})
    table = read_table(text.encode(), name, vocabulary(), required=["text"], spelling=spelling)
    rows = zip(*map(table.texts, ("text", "speaker", "start")), strict=True)
    report = table.column_report()
    used = ", ".join(f'"{header}" for the {column}' for column, header in report["used"].items())
    told = f"Columns of {name}: {used}. Ignored: {', '.join(report['ignored']) or 'none'}."
    cues = [_cue([said], speaker or None, _start(start)) for said, speaker, start in rows]
    return Reading(cues, notes=[told, *table.notes])


def _from_captions(text: str, name: str) -> list[Cue]:
    import webvtt
    from webvtt.errors import MalformedCaptionError, MalformedFileError

    numbered = bool(re.match(r"\d+\n.*-->", text))
    headless = not numbered and not text.startswith("WEBVTT")
    try:
        source = StringIO(f"WEBVTT\n\n{text}" if headless else text)
        captions = webvtt.from_buffer(source, format="srt" if numbered else "vtt").captions
    except (MalformedCaptionError, MalformedFileError) as error:
        raise BadFile(f"{name} has damaged captions: {error}. Export it again.") from None
    said = [html.unescape(caption.text).split("\n") for caption in captions]
    voices = [caption.voice and html.unescape(caption.voice) for caption in captions]
    if not any(voices):
        named = (_WEBEX_VOICE.fullmatch(caption.identifier or "") for caption in captions)
        voices = [found and found[1] for found in named]
    if headless and not any(voices) and sum(len(lines) > 1 for lines in said) > len(said) / 2:
        # Teams' older Word layout gives the speaker a line of their own.
        voices = [lines.pop(0) if len(lines) > 1 else None for lines in said]
    cues = [_cue(*each) for each in zip(said, voices, (caption.start for caption in captions), strict=True)]
    return cues if any(voices) else _labelled(cues)


def _from_lines(lines: list[str]) -> Reading:
    front, lines = split_at_start(list(filter(vocabulary().is_speech, lines)))
    headings = list(map(_heading, lines))
    labelled = sum(bool(_LABEL.match(line)) for line, one in zip(lines, headings, strict=True) if not one)
    if sum(map(bool, headings)) >= max(len(lines) / 10, labelled, 1):
        front.lines += lines[: headings.index(next(filter(None, headings)))]
        return Reading(list(_under_headings(lines, headings)), front)
    cues, at = [], None
    for line in lines:
        stamp = next(filter(None, (pattern.match(line) for pattern in _STAMPS)), None)
        at = stamp["at"] if stamp else at
        name = stamp and stamp.groupdict().get("name")
        label = f"{name}: " if name else ""
        cues.append(_cue([label, line[stamp.end() :] if stamp else line], None, at))
    cues = _labelled([cue for cue in cues if cue.text], carry_on=True)
    above = cues[: next((at for at, cue in enumerate(cues) if cue.speaker), 0)]
    titles = [cue for cue in above if is_title(cue.text) and not cue.at]
    front.lines += [cue.text for cue in titles]
    return Reading([cue for cue in above if cue not in titles] + cues[len(above) :], front)


def _heading(line: str) -> re.Match[str] | None:
    """A sentence can end in a time too, so the name must be set apart or capitalised."""
    for pattern in vocabulary().heading_patterns:
        found = pattern.fullmatch(line)
        if found and _is_name(found["name"]) and not re.search(r"\b20\d\d\b", found["name"]):
            return found if found["name"].istitle() or re.search(r"\] |  |\t| \| |^@", line) else None
    return None


def _under_headings(lines: list[str], headings: list[re.Match[str] | None]) -> Iterator[Cue]:
    """`Ann Lee  0:03` or `[Ann Lee] 10:03:12`, and then what she said."""
    starts = [(n, heading) for n, heading in enumerate(headings) if heading]
    for (start, heading), end in zip(starts, [*(n for n, _ in starts[1:]), len(lines)], strict=False):
        yield _cue(lines[start + 1 : end], heading["name"], heading["at"])


def _labelled(cues: list[Cue], *, carry_on: bool = False) -> list[Cue]:
    """Takes `Name:` off each cue. Where few cues begin so, only a capitalised label that recurs is a name."""
    labels = [
        found if (found := _LABEL.match(cue.text)) and _is_name(found["name"]) else None for cue in cues
    ]
    counts = Counter(label["name"] for label in labels if label)
    usual = counts.total() >= len(cues) / 2
    named, speaker = [], None
    for cue, label in zip(cues, labels, strict=True):
        if label and (usual or (counts[label["name"]] > 1 and not label["name"][0].islower())):
            speaker = label["name"]
            named.append(_cue([cue.text[label.end() :]], speaker, cue.at))
        else:
            named.append(_cue([cue.text], speaker if carry_on or not usual else None, cue.at))
    return named


def _is_name(label: str) -> bool:
    words = label.split()
    is_phrase = len(words) > 6 or sum(word.islower() for word in words) > 2
    return any(map(str.isalpha, label)) and not is_phrase and label.casefold() not in _NO_NAMES


def _cue(lines: Iterable[str], speaker: str | None, at: str | None) -> Cue:
    spoken = filter(vocabulary().is_speech, map(str.strip, lines))
    text = " ".join(word for line in spoken for word in _STYLE.sub("", line).split())
    return Cue(text=text, speaker=speaker and " ".join(speaker.split()), at=at and _clock(at))


def _clock(at: str) -> str:
    total = sum(int(part) * 60**place for place, part in enumerate(reversed(at.split(".")[0].split(":"))))
    return f"{total // 3600}:{total // 60 % 60:02}:{total % 60:02}"
