"""What a calling model is told of a run. It gets the outcome, and nothing of the agent's own reading."""

from base64 import b64encode
from mimetypes import guess_type
from typing import Any
from urllib.parse import quote

from mcp_types import BlobResourceContents, CallToolResult, EmbeddedResource, ImageContent, TextContent
from pydantic import Field

from prao.base.errors import InvalidInput
from prao.base.records import Record
from prao.base.values import MIB, as_json, encodable
from prao.run.views import Run, TraceEntry

_PAGE = 50_000
_LARGEST_BINARY = 4 * MIB
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_STILL_GOING = "The run goes on. Do not submit the job again: call get_run with this run_id."
_NOTES = {
    "queued": _STILL_GOING,
    "running": _STILL_GOING,
    "waiting": _STILL_GOING,
    "escalated": (
        "A person has been asked, and only a person can answer. That may take hours. Tell the user, do not "
        "submit the job again, and call get_run with this run_id later."
    ),
}


class RunReport(Record):
    """A run of an agent, as it is now."""

    run_id: str
    status: str = Field(description="queued, running, waiting, escalated, succeeded, failed or cancelled.")
    output: Any = Field(default=None, description="The result, once it has succeeded.")
    note: str = Field(default="", description="What you should know, or do next.")
    waiting_for: str = Field(default="", description="What holds it up.")
    reply: str = Field(default="", description="What the agent says meanwhile, if a person has the job.")
    error: str = Field(default="", description="Why it failed.")
    drafted: list[str] = Field(default=[], description="Tools whose calls were only drafted, and not made.")
    uncertain: list[str] = Field(default=[], description="Tools whose calls may or may not have happened.")
    files: list[str] = Field(default=[], description="Names for read_run_file.")


def report(run: Run, family: list[Run], *, is_error: bool) -> CallToolResult:
    """`family` is the run and all that it has delegated to."""
    calls = [call for each in family for call in each.calls]
    drafted, uncertain = (
        sorted({call.tool for call in calls if call.status == status}) for status in ("drafted", "uncertain")
    )
    needs_a_person = run.status in _NOTES and any(each.status == "escalated" for each in family)
    notes = [_NOTES.get("escalated" if needs_a_person else run.status, "")]
    if drafted:
        notes.append(
            "The calls under `drafted` were not carried out, because their service is not connected."
        )
    told = RunReport(
        run_id=run.id,
        status=run.status,
        output=run.output,
        note=" ".join(notes).strip(),
        waiting_for=run.waiting_for or "",
        reply=run.reply or "",
        error=run.failure.message if run.failure else "",
        drafted=drafted,
        uncertain=uncertain,
        files=run.files,
    ).model_dump(mode="json", exclude_defaults=True)
    return CallToolResult(
        content=[TextContent(text=as_json(told))], structured_content=told, is_error=is_error
    )


def refusal(why: str) -> CallToolResult:
    return CallToolResult(content=[TextContent(text=encodable(why))], is_error=True)


def progress_words(entry: TraceEntry) -> str | None:
    """With no arguments or results, which may hold what the agent read about other people."""
    match entry.type:
        case "planned":
            return "Made a plan."
        case "called":
            return f"{entry.data.get('tool')}: {entry.data.get('status')}."
        case "waiting":
            return "Waiting."
        case "retry" | "replan":
            return "Trying again."
    return None


def file_result(run_id: str, name: str, content: bytes, offset: int) -> CallToolResult:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return CallToolResult(content=[_binary(run_id, name, content)])
    page = TextContent(text=text[offset : offset + _PAGE])
    if offset + _PAGE >= len(text):
        return CallToolResult(content=[page])
    more = f"The file has {len(text)} characters. For more, call again with offset {offset + _PAGE}."
    return CallToolResult(content=[page, TextContent(text=more)])


def _binary(run_id: str, name: str, content: bytes) -> ImageContent | EmbeddedResource:
    if len(content) > _LARGEST_BINARY:
        raise InvalidInput(
            f"{name} is not text, and is over {_LARGEST_BINARY // MIB} MiB. Fetch it in the console."
        )
    kind, encoded = guess_type(name)[0] or "application/octet-stream", b64encode(content).decode()
    if kind in _IMAGES:
        return ImageContent(data=encoded, mime_type=kind)
    uri = f"prao://runs/{run_id}/files/{quote(name, safe='')}"
    return EmbeddedResource(resource=BlobResourceContents(uri=uri, mime_type=kind, blob=encoded))
