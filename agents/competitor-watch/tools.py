"""Settings: `competitors` (each name with its URLs), `ignore_text`, and those for fetching pages."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from prao import ToolContext, ToolError, tool
from prao.addresses import web_url
from prao.kit import Label, validation_message

from .digest import digest
from .watcher import Look, Watcher

Urls = Annotated[list[str], Field(max_length=20)]


@tool(effect="read", trusted=True)
def list_watched(ctx: ToolContext) -> list[dict[str, Any]]:
    """List the competitors to check, each with its `urls` or saved `files`: the job's, or else all."""
    data = ctx.signal.data
    try:
        known = TypeAdapter(dict[Label, Urls]).validate_python(ctx.settings.get("competitors") or {})
    except ValidationError as error:
        raise ToolError(
            f"`competitors` must give each name a list of URLs: {validation_message(error)}."
        ) from None
    name, urls, files = data.get("competitor"), data.get("urls", []), data.get("files", [])
    if urls or files:
        return [
            {
                "competitor": name or (web_url(urls[0]).host if urls else "Competitor"),
                "urls": urls,
                "files": files,
            }
        ]
    chosen = [one for one, pages in known.items() if pages and (name or one).casefold() == one.casefold()]
    if not chosen:
        raise ToolError(
            f"There are no pages to watch{f' for {name}' if name else ''}. List them in the setting "
            """`competitors`, or give --data '{"competitor": "NAME", "urls": ["https://…"]}'."""
        )
    return [{"competitor": one, "urls": known[one], "files": []} for one in chosen]


@tool(effect="read", timeout="12m")
def check_competitor(
    ctx: ToolContext, competitor: Label, urls: Urls, files: list[str] | None = None
) -> list[Look]:
    """Look at a competitor's pages and feeds, and say what has really changed since the last look.

    Dates, tokens and counters are no change. Prices and features are kept as facts, in place of the old ones.
    A change is reported only once. A page that cannot be read has an `error`, and does not stop the others.
    `files` are saved copies of one page that came with the job, the oldest first.
    """
    if not (urls or files):
        raise ToolError("Give the `urls` to look at. list_watched has those that are configured.")
    watcher = Watcher(ctx, competitor)
    looks = [watcher.look_at(url) for url in dict.fromkeys(urls)]
    return [*looks, *watcher.look_at_copies(files)] if files else looks


@tool(effect="read")
def digest_changes(ctx: ToolContext, checks: list[list[Look]]) -> dict[str, Any]:
    """Put results of check_competitor into words, and attach digest.txt. It fails if no page was read.

    `changed` has the data of a competitor.changed event for each page that changed.
    """
    looks = [look for check in checks for look in check]
    if all(look.error for look in looks):
        raise ToolError(" ".join(["No page could be read.", *(look.error or "" for look in looks)]))
    text = digest(looks)
    ctx.attach("digest.txt", f"{text}\n")
    return {
        "text": text,
        "changed": [
            look.model_dump(include={"competitor", "url", "changes"}) for look in looks if look.changes
        ],
        "pages": [look.model_dump(include={"competitor", "url", "status"}) for look in looks],
    }
