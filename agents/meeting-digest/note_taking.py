"""A model takes a meeting whole if it fits. Otherwise it reads part by part, with its notes so far."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from prao import CallFailed, Flow

from .notes import NotedAction, NotedDecision, NotedEnd, Notes

Json = dict[str, Any]

_WHOLE = "Take the minutes of this meeting. Note each decision and action item once, as it stood at the end."
_PART = (
    "Take notes on part {number} of the {count} parts of this meeting. `noted_so_far` is what stands from "
    "the earlier parts. Do not note any of that again, even if it is repeated or summed up here. If this "
    "part takes one of those back, list it under `withdrawn`. If it changes one, such as its owner or date, "
    "withdraw it and note it anew."
)
_SEARCHING = " Where a remark points to something outside this part, search the transcript for it."
_MODEL_CALLS_A_PART = 5


class MeetingNotes(Notes):
    summary: str = Field(description="One paragraph: what was discussed, and what came of it.")
    decisions: list[NotedDecision]
    action_items: list[NotedAction]
    finished: list[NotedEnd] = Field([], description="The `open_items` that someone says are done.")


class PartNotes(MeetingNotes):
    summary: str = Field(description="Two to four sentences, on this part alone.")
    withdrawn: list[NotedEnd] = Field([], description="What no longer stands of `noted_so_far`.")


async def take_notes(run: Flow, meeting: Json, earlier: list[Json]) -> tuple[list[Json | None], str | None]:
    """Return the notes on each part, and a summary of them all. Rules will read a part that has None."""
    parts = meeting["parts"]
    background = {
        "held_on": f"{meeting['weekday']}, {meeting['date']}",
        "open_items": [
            {name: item[name] for name in ("id", "task", "owner")}
            for item in earlier
            if item["status"] == "open"
        ],
    }
    if len(parts) == 1:
        try:
            whole = await run.judge(_WHOLE, {"transcript": parts[0], **background}, output=MeetingNotes)
        except CallFailed:
            return [None], None
        return [whole.model_dump()], None

    tools = [name for name in ("search_transcript",) if name in run.tools]
    notes: list[Json | None] = []
    standing: Any = []
    for number, part in enumerate(parts, 1):
        try:
            noted = await run.solve(
                _PART.format(number=number, count=len(parts)) + (_SEARCHING if tools else ""),
                {**background, "summary_so_far": _summaries(notes), "noted_so_far": standing, "part": part},
                tools=tools,
                output=PartNotes,
                limits={"model_calls": _MODEL_CALLS_A_PART},
                memory=False,
            )
            notes.append(noted.model_dump())
        except CallFailed:
            notes.append(None)
        # Only what has passed the checks is carried along.
        standing = (await run.call("write_digest", notes=notes)).get("standing", [])
    return notes, await _summary_of_all(run, _summaries(notes), standing)


def _summaries(notes: list[Json | None]) -> list[str]:
    return [each["summary"] for each in notes if each]


async def _summary_of_all(run: Flow, summaries: list[str], standing: Any) -> str | None:
    if len(summaries) > 1:
        with suppress(CallFailed):
            return await run.judge(
                "These sum up the parts of one meeting, in order. Sum up the whole in one paragraph.",
                {"parts": summaries, "what_stood_at_the_end": standing},
                output=str,
                final=True,
            )
    return None
