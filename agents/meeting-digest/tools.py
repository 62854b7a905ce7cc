"""Reading a meeting, and writing its digest."""

import re
from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import Field

from prao import NothingFound, ToolContext, ToolError, tool
from prao.connectors.documents import read_each
from prao.connectors.hours import zone_named
from prao.kit import suggest
from prao.tables import Spelling

from .action_items import ActionItem, recall_action_items, store, track_action_item
from .digest import Digest
from .formats import Reading, read_meeting
from .highlights import highlights
from .notes import CarriedNotes
from .rules import notes_by_rules
from .searching import passages
from .transcript import Transcript
from .transcription import is_recording, transcribe

__all__ = ["read_transcript", "recall_action_items", "search_transcript", "track_action_item", "write_digest"]

_STORED = "prao-transcript.json"
_DAY_IN_NAME = re.compile(r"(?<!\d)(20\d\d)([-_.]?)(\d\d)\2(\d\d)(?!\d)")
_BY_RULES = "rules found the items by their English wording, and the summary is sentences from the meeting."


@tool(effect="read", timeout=900)
def read_transcript(
    ctx: ToolContext, part_size: Annotated[int, Field(ge=1_000, le=80_000)] = 12_000
) -> dict[str, Any]:
    """Read the job's files in order as one meeting, or else its text. Recordings are transcribed.

    The result has the speakers, and the text in parts of `part_size` characters.
    """
    data, names = ctx.signal.data, ctx.signal.data.get("files") or []
    if not names and not ctx.signal.text.strip():
        raise ToolError("There is no transcript. Attach one with --file, or give it as the job's text.")
    readings, unread = read_each(ctx, names, partial(_read, ctx))
    parts = list(readings.values()) or [read_meeting(ctx.signal.text.encode(), "the text")]
    cues, front = [cue for part in parts for cue in part.cues], parts[0].front
    stated = _stated_day(data.get("date"), list(readings)) or front.day
    day = stated or ctx.now.astimezone(zone_named(ctx.settings.get("timezone"))).date()
    title = (
        data.get("title")
        or ctx.signal.subject
        or front.title
        or PurePath(next(iter(readings), "Meeting")).stem
    )
    caveats = [
        *(f"Left out: {why}" for why in unread.values()),
        *(note for part in parts for note in part.notes),
    ]
    if not stated:
        caveats.append(f"The meeting is taken to be on {day}. If it was not, give data.date.")
    transcript = Transcript(title=title, day=day, cues=cues, part_size=part_size)
    ctx.attach(_STORED, transcript.model_dump_json())
    return {
        "id": transcript.id,
        "title": title,
        "date": day,
        "weekday": f"{day:%A}",
        "speakers": transcript.speakers,
        "cues": len(cues),
        "caveats": caveats,
        "parts": transcript.parts(),
    }


def _read(ctx: ToolContext, raw: bytes, name: str) -> Reading:
    if is_recording(name):
        return Reading(transcribe(raw, name, ctx.settings))
    return read_meeting(
        raw, name, Spelling(columns=ctx.signal.data.get("columns", ctx.settings.get("columns")))
    )


def _stated_day(given: object, names: list[str]) -> date | None:
    """Zoom and Teams put the day in a file's name."""
    if given:
        try:
            return date.fromisoformat(str(given)[:10])
        except ValueError:
            raise ToolError(f"data.date is {given!r}. Write the meeting's day as YYYY-MM-DD.") from None
    for year, _, month, day in _DAY_IN_NAME.findall(" ".join(names)):
        with suppress(ValueError):
            return date(int(year), int(month), int(day))
    return None


@tool(effect="read", timeout=120)
def search_transcript(ctx: ToolContext, words: str) -> list[str]:
    """Find the five passages of the whole meeting that best match these words, the earliest first."""
    found = passages(Transcript.model_validate_json(ctx.read_file(_STORED)), words)
    if not found:
        raise NothingFound("None of these words was said in the meeting. Try others.")
    return found


@tool(effect="read", kind="analysis", timeout=120)
def write_digest(
    ctx: ToolContext,
    notes: list[CarriedNotes | None] | None = None,
    summary: str | None = None,
    earlier: list[ActionItem] | None = None,
    known: list[ActionItem] | None = None,
    caveats: list[str] | None = None,
) -> dict[str, Any]:
    """Check the notes on each part against the transcript, and write digest.md. Call read_transcript first.

    Whatever has no quotation in the transcript is refused. Rules take the notes that are missing.
    `earlier` and `known` are what recall_action_items gave. `standing` lists the ids that the notes on a
    further part may withdraw.
    """
    transcript = Transcript.model_validate_json(ctx.read_file(_STORED))
    digest, caveats = Digest(transcript, earlier or []), list(caveats or [])
    for part, each in enumerate(notes or [notes_by_rules(transcript)]):
        if each is None:
            caveats.append(f"The model's notes on part {part + 1} were unusable, so rules read that part.")
        digest.add(part, each or notes_by_rules(transcript).within(transcript.parts()[part]))
    caveats += digest.withdrawals
    for item_id in ctx.signal.data.get("done", []):
        if item_id in digest.earlier:
            digest.close(item_id, "Closed with the job.")
        else:
            caveats.append(f"No open item has the id {item_id}. {suggest(item_id, digest.earlier)}")
    store(ctx, list(digest.earlier.values()))

    if not notes:
        caveats.append(f"No model read this meeting: {_BY_RULES}")
    summary = summary or "\n".join([each.summary for each in notes or [] if each] or highlights(transcript))
    heading = f"{transcript.title}, {transcript.day}"
    ctx.attach("digest.md", digest.markdown(heading, summary, caveats))
    filed = {item.id: item.model_dump(include={"ticket", "in_calendar", "status"}) for item in known or []}
    return {
        "meeting": heading,
        "summary": summary,
        "decisions": digest.decisions,
        "action_items": digest.shown_items(),
        "follow_up": digest.follow_up(),
        "refused": digest.refused,
        "notes": caveats,
        "standing": digest.standing(),
        "message": digest.message(heading if notes else f"{heading} (picked out by rules)", summary),
        "to_track": [item.model_copy(update=filed.get(item.id)) for item in digest.action_items],
    }
