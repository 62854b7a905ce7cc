"""Cues from the files that Zoom, Teams and their kin export. The layout is told from the content."""

import html
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any

from prao.connectors.documents import document_text
from prao.tables import BadFile

from .transcript import Cue

_CLOCK = r"\d{1,3}:\d{1,2}(?::\d{1,2})?"
_TIME = rf"[\[(]?(?:\d{{4}}-\d\d-\d\d )?(?P<at>{_CLOCK})(?:[.,]\d+)?(?: ?[AP]M)?[\])]?"
_TIMING = re.compile(rf"^{_CLOCK}[.,]\d+ *--> *{_CLOCK}", re.MULTILINE)
_NAME = r"[^\s:?!#][^:?!\t]{0,59}?"
_LABEL = re.compile(rf"(?:>> ?|- |\*\*)?(?P<name>{_NAME})(?:\*\*)? ?(?::(?:\*\*)?(?:\s|$)|\uff1a)")
_HEADING = re.compile(rf"\[?(?P<name>{_NAME})\]?\s+{_TIME}")
_STAMPS = [
    re.compile(rf"{_TIME}\s+From\s+(?P<name>{_NAME})(?:\s+[Tt]o\s+{_NAME})?\s*:"),
    re.compile(rf"(?P<name>{_NAME}) (?=[\[(]){_TIME}:"),
    re.compile(rf"{_TIME}(?:\s+-)?(?:\s+|$)"),
]
_NO_NAMES = {"action", "action item", "agenda", "attendees", "date", "decision", "note", "subject", "title"}
_WRAPPING = re.compile(r"^```\w*$|\x1b\[[\d;]*m|\x00", re.MULTILINE)
"""What a copy from a chat, a terminal or a database leaves around the text."""
_SPACER = re.compile(r"(-->.*\n)[^\S\n]+\n(?!(?:.*\n)?.*-->)")
"""YouTube begins a cue with a line of one space. Once trimmed, that line would end the cue."""
_NOT_SPEECH = re.compile(
    r"\{\\?\w+\}|^Replying to \".*\"$|^(?:Reacted to \"|Removed an? \S+ reaction).*"
    r"|^.{1,60} (?:started|stopped) transcription$"
)


def read_cues(raw: bytes, name: str) -> list[Cue]:
    """Raises BadFile."""
    pasted = _SPACER.sub(r"\1", _WRAPPING.sub("", document_text(raw, name)))
    lines = [line.strip() for line in pasted.replace("\xa0", " ").strip().split("\n")]
    text = "\n".join(lines)
    if text.startswith("WEBVTT") or len(_TIMING.findall(text)) > len(lines) / 20:
        cues = _from_captions(text, name)
    elif re.match(r'\{\s*["}]|\[\s*[{\]]', text):
        cues = cues_in_json(_parsed(text, name))
    elif re.match(r"<(?:!doctype|html|\?xml)", text, re.IGNORECASE):
        raise BadFile(f"{name} is a web page or XML. Download the transcript itself, as VTT or DOCX.")
    else:
        cues = _from_lines(list(filter(None, lines)))
    if not (spoken := [cue for cue in cues if any(map(str.isalnum, cue.text))]):
        raise BadFile(f"{name} holds no speech. Export the transcript again, as VTT, SRT, DOCX or text.")
    return spoken


def cues_in_json(data: Any) -> list[Cue]:
    """From the longest list of records that have `text` or `content`, and perhaps `speaker` and `start`."""
    lists = [each for each in (data.values() if isinstance(data, dict) else [data]) if isinstance(each, list)]
    return max((list(_from_records(records)) for records in lists), key=len, default=[])


def _parsed(text: str, name: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadFile(f"{name} is damaged JSON: {error}. Export it again.") from None


def _from_records(records: list[Any]) -> Iterator[Cue]:
    for record in records:
        if isinstance(record, dict) and isinstance(text := record.get("text", record.get("content")), str):
            start, speaker = record.get("start"), record.get("speaker")
            at = f"0:0:{start:.0f}" if isinstance(start, int | float) and 0 <= start < 1e6 else None
            yield _cue([text], None if speaker is None else str(speaker), at)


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
    if headless and not any(voices) and sum(len(lines) > 1 for lines in said) > len(said) / 2:
        # Teams' older Word layout gives the speaker a line of their own.
        voices = [lines.pop(0) if len(lines) > 1 else None for lines in said]
    cues = [_cue(*each) for each in zip(said, voices, (caption.start for caption in captions), strict=True)]
    return cues if any(voices) else _labelled(cues)


def _from_lines(lines: list[str]) -> list[Cue]:
    headings = list(map(_heading, lines))
    if sum(map(bool, headings)) >= max(len(lines) / 10, sum(bool(_LABEL.match(line)) for line in lines), 1):
        return list(_under_headings(lines, headings))
    cues, at = [], None
    for line in lines:
        stamp = next(filter(None, (pattern.match(line) for pattern in _STAMPS)), None)
        at = stamp["at"] if stamp else at
        name = stamp and stamp.groupdict().get("name")
        label = f"{name}: " if name else ""
        cues.append(_cue([label, line[stamp.end() :] if stamp else line], None, at))
    return _labelled([cue for cue in cues if cue.text], carry_on=True)


def _heading(line: str) -> re.Match[str] | None:
    """A sentence can end in a time too, so the name must be set apart or capitalised."""
    found = _HEADING.fullmatch(line)
    is_name = found and _is_name(found["name"]) and (found["name"].istitle() or re.search(r"\] |  |\t", line))
    return found if is_name else None


def _under_headings(lines: list[str], headings: list[re.Match[str] | None]) -> Iterator[Cue]:
    """`Ann Lee  0:03` or `[Ann Lee] 10:03:12`, and then what she said. A title above them is left out."""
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
    text = " ".join(word for line in lines for word in _NOT_SPEECH.sub("", line.strip()).split())
    return Cue(text=text, speaker=speaker and " ".join(speaker.split()), at=at and _clock(at))


def _clock(at: str) -> str:
    total = sum(int(part) * 60**place for place, part in enumerate(reversed(at.split(".")[0].split(":"))))
    return f"{total // 3600}:{total // 60 % 60:02}:{total % 60:02}"
