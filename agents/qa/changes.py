"""The change under test, and the procedures that it calls for."""

from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from prao import NothingFound, ToolContext, ToolError, tool
from prao.connectors.diffs import Diff, parse_patch, read_diff
from prao.connectors.github import Pull
from prao.connectors.scanners.browsing import is_private, masked_line
from prao.kit import Config, fingerprint, shortened, validation_message

from .options import Options
from .repertoire import Repertoire, first_match
from .screenshots import Baselines
from .sites import attached_pages
from .steps import Words, Written

ATTACHED_SITE = "attached-site"
"""The subject of what is learned from a job's own pages, which says nothing of the app."""

_SOURCES = ("files", "pull", "pull_request", "after", "range", "repository")


class Change(Config):
    name: str = "the app as it is"
    paths: list[str] | None = None
    """None if no change is named. Everything is then checked, and nothing is learned."""
    pull: Pull | None = None
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")] | None = None


def options_and_repertoire(ctx: ToolContext) -> tuple[Options, Repertoire]:
    attached = bool(attached_pages(ctx))
    options = Options.of(ctx).for_attached_site() if attached else Options.of(ctx)
    try:
        own = TypeAdapter(dict[Words, Written]).validate_python(ctx.signal.data.get("procedures", {}))
    except ValidationError as error:
        raise ToolError(f"Mend the job's `procedures`. {validation_message(error)}") from None
    return options, Repertoire(options.procedures | own, ctx.memory, ATTACHED_SITE if attached else None)


def baselines_for(ctx: ToolContext, options: Options, *, accepting: bool = False) -> Baselines:
    folder = ctx.data_folder / "baselines" / ctx.agent
    if pages := attached_pages(ctx):
        folder = folder / ATTACHED_SITE / fingerprint(sorted(pages))
    elif options.baselines:
        folder = ctx.locate(options.baselines) / (fingerprint(ctx.tenant) if ctx.tenant else "")
    return Baselines(folder, options.viewport, accepting=accepting)


@tool(effect="read", timeout=120)
def read_change(ctx: ToolContext) -> Change:
    """List the paths that the job's pull request, push, git range or patch file changes.

    Paths that the settings ignore are left out. `paths` is null if the job names no change.
    """
    data, ignored = ctx.signal.data, Options.of(ctx).ignore_paths
    if "paths" in data:
        change = Change(name="the given paths", paths=data["paths"])
    elif diff := _diff(ctx):
        touched = dict.fromkeys(path for file in diff.files for path in (file.path, file.old_path))
        change = Change(name=diff.name, paths=list(touched), pull=diff.pull, commit=diff.head)
    else:
        return Change()
    kept = [path for path in change.paths or [] if not first_match(ignored, [path])]
    return change.model_copy(update={"paths": kept})


@tool(effect="read", timeout=120)
def read_changed_lines(ctx: ToolContext, paths: str = "*") -> str:
    """Read the description and the diff of the job's change. `paths` is one file's path, or a pattern."""
    diff = None if "paths" in ctx.signal.data else _diff(ctx)
    if not diff:
        raise NothingFound("The job brings no diff. Go by the changed paths.")
    rows = [shortened(diff.description().strip(), 2_000)]
    for file in diff.files:
        if (file.path == paths or first_match([paths], [file.path])) and not is_private(file.path):
            rows.append(f"FILE {file.path} ({file.status})")
            for line in file.lines:
                sign = "+" if not line.old else "-" if not line.new else " "
                rows.append(sign + shortened(masked_line(file.path, line.text), 200))
    if len(rows) == 1:
        raise NothingFound(f"No changed file that may be shown matches {paths}.")
    return shortened("\n".join(rows).strip(), 100_000)


def _diff(ctx: ToolContext) -> Diff | None:
    if not (pages := attached_pages(ctx)):
        return read_diff(ctx) if any(source in ctx.signal.data for source in _SOURCES) else None
    patches = [name for name in pages if name.endswith((".patch", ".diff"))]
    files = [file for name in patches for file in parse_patch(ctx.read_file(name), name)]
    return Diff(", ".join(patches), "", files) if patches else None


@tool(effect="read")
def choose_procedures(ctx: ToolContext, paths: list[str] | None = None) -> dict[str, Any]:
    """Find the written and the remembered procedures that changed paths trigger; with no paths, all.

    `explore` is true if some path has no written procedure. `by_hand` holds those that are in words.
    """
    _, repertoire = options_and_repertoire(ctx)
    checks = [check for check in repertoire.checks() if check.triggers]
    reasons = (
        (check, "no change is named" if paths is None else first_match(check.triggers, paths))
        for check in checks
    )
    return {
        "procedures": [
            {"id": check.procedure_id or check.name, "name": check.name, "because": because}
            for check, because in reasons
            if because
        ],
        "explore": paths is None or bool(repertoire.uncovered(paths)),
        "by_hand": repertoire.in_words(paths or []),
    }
