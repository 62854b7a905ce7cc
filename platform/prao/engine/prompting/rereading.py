"""`read_result`: reading again, page by page, what the transcript has cut."""

from typing import Any

from prao.base.errors import ToolError
from prao.base.values import as_json
from prao.engine.prompting.media import file_content
from prao.engine.prompting.references import resolve
from prao.models.media import pdf_text, recognise
from prao.store.runs.workspace import HEAD, Workspace


def read_again(space: Workspace, written: str, offset: int) -> tuple[dict[str, Any], list[str]]:
    """A page of text, and the files to show with it. Raises ToolError."""
    owner, name = resolve(space, written)
    number = name.removeprefix("c")
    calls = owner.run_data.calls([int(number)]) if number.isdecimal() and len(number) < 10 else []
    if name == "signal":
        text = as_json(owner.run.signal.for_expressions())
    elif name == "input" and owner.run.solving:
        text = as_json(owner.solve_arguments().get("input"))
    elif calls:
        text = as_json(calls[0].error or owner.fetch([calls[0].result])[0])
    else:
        # Only media: a job's other files are for its tools, and may hold what its sender must not see.
        content = file_content(space, written) or b""
        media = recognise(name, content)
        if media is None:
            raise ToolError(
                f'There is no call, image or PDF "{written[:80]}". Name one as you were shown it.'
            )
        space.run.tainted = True
        text = pdf_text(content) if media.media_type == "application/pdf" else ""
        if not text:
            return {"text": "", "next_offset": None}, [written]
    text, end = space.settings.mask(text), offset + HEAD
    return {"text": text[offset:end], "next_offset": end if end < len(text) else None}, []
