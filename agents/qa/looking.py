"""A model's look at the pages that a change touches, and the check of what it says that it saw."""

from contextlib import ExitStack, suppress
from typing import Annotated, Any

from pydantic import Field

from prao import NothingFound, ToolContext, ToolError, tool
from prao.connectors.diffs import pull_named
from prao.kit import Record, fingerprint, shortened

from .bench import Bench, Visit
from .changes import baselines_for, options_and_repertoire
from .exploring import may_open
from .outcomes import Bug, Outcome
from .reports import Report
from .screenshots import slug
from .sites import site_for
from .steps import Open, Run, Step, UrlPath, spelled_out

_TEXT_SHOWN, _LINKS_SHOWN = 1_500, 25
_TALLEST = 2_000


class Look(Record):
    """What one page showed. The run keeps it, so that a claim can be checked against it."""

    path: str
    steps: list[str]
    fault: str = ""
    """What code has found wrong with it."""
    text: str = ""
    screenshot: str | None = None

    @staticmethod
    def file(path: str, signed_in: bool) -> str:
        return f"look-{slug(path)}-{fingerprint(path, signed_in)[:4]}"


class Problem(Record):
    path: str
    problem: str
    signed_in: bool | None = None
    quote: str | None = None


@tool(effect="read", subprocess=True, timeout="5m")
def look_at_pages(
    ctx: ToolContext,
    paths: Annotated[list[UrlPath], Field(min_length=1, max_length=4)],
    signed_in: bool = False,
) -> list[dict[str, Any]]:
    """Open pages of the app, such as /cart, in a browser. Gives each one's text, links and a screenshot.

    It clicks nothing. With `signed_in`, the team's sign-in procedure is run first, if there is one.
    """
    options, repertoire = options_and_repertoire(ctx)
    if signed_in and not options.explore.after:
        raise NothingFound("No sign-in is set up (`explore.after`), so pages can be seen only as a guest.")
    if barred := [path for path in paths if not may_open(path, options.explore.skip)]:
        raise ToolError(f"{barred[0]} is not opened, since that may change something. Leave it unchecked.")
    first: list[Step] = [Run(run=options.explore.after)] if signed_in and options.explore.after else []
    with ExitStack() as stack:
        site = stack.enter_context(site_for(ctx, options, pull_named(ctx.signal.data)))
        baselines = baselines_for(ctx, options)
        bench = stack.enter_context(Bench(site, options, repertoire.written, baselines, float("inf")))
        seen = []
        for path in paths:
            with bench.visit() as visit:
                stop = visit.take(spelled_out(first, bench.written))
                if stop:
                    raise ToolError(bench.mask(f'"{options.explore.after}" did not pass. {stop}'))
                seen.append(_look(ctx, bench, visit, path, signed_in))
    return seen


def _look(ctx: ToolContext, bench: Bench, visit: Visit, path: str, signed_in: bool) -> dict[str, Any]:
    stop, tab, file = visit.take([Open(open=path)]), visit.tab, Look.file(path, signed_in)
    if not tab or (stop and not isinstance(stop, Bug)):
        return {"path": path, "not_seen": bench.mask(str(stop))}
    picture = stop.evidence.get("page.png") if stop else tab.evidence(_TALLEST).get("page.png")
    look = Look(
        path=path,
        steps=list(map(str, visit.taken)),
        fault=bench.mask(str(stop or "")),
        text="" if tab.stuck else bench.mask(tab.text()),
        screenshot=f"{file}.png" if picture else None,
    )
    ctx.attach(f"{file}.json", look.model_dump_json())
    if picture:
        ctx.attach(f"{file}.png", picture)
    links = [] if tab.stuck else list(dict.fromkeys(map(bench.site.named, map(bench.site.url, tab.links()))))
    shown = {
        "arrived_at": tab.place,
        "text": shortened(look.text, _TEXT_SHOWN),
        "links": links[:_LINKS_SHOWN],
    }
    return look.model_dump(include={"path", "fault", "screenshot"}, exclude_defaults=True) | shown


@tool(effect="read", kind="analysis")
def report_looks(
    ctx: ToolContext,
    findings: dict[str, Any],
    change: str,
    opened: list[str],
    problems: list[Problem],
    unchecked: list[str],
) -> dict[str, Any]:
    """Add what look_at_pages showed to the `findings` of run_procedures, and write the report again.

    A problem is a bug if its page has a fault or shows its `quote`. One that is only seen is suspected.
    """
    report = Report.of(findings, change)
    bugs, suspected, notes = [], [], list(report.notes)
    seen = [path for path in dict.fromkeys(opened) if _kept_look(ctx, path)]
    notes.append(f"A model looked at {', '.join(seen) or 'no page'}.")
    for each in problems:
        look, said = _kept_look(ctx, each.path, each.signed_in), shortened(each.problem, 500)
        quote = " ".join((each.quote or "").split())
        if not look:
            notes.append(f"Left out, since the model never saw {each.path}: {said}")
        elif quote not in " ".join(look.text.split()):
            notes.append(f'Left out, since {each.path} does not show "{shortened(quote, 100)}": {said}')
        elif quote or look.fault:
            shown = look.fault or f'{each.path} shows "{shortened(quote, 200)}".'
            evidence = [look.screenshot] if look.screenshot else []
            check, problem = f"a model's look at {each.path}", f"{shown} {said}"
            bugs.append(
                Outcome(check=check, result="failed", problem=problem, steps=look.steps, evidence=evidence)
            )
        else:
            suspected.append(f"{each.path}: {said} See {look.screenshot}.")
    notes += [f"Not checked: {shortened(each, 500)}" for each in unchecked]
    report = Report(report.file, change, [*report.outcomes, *bugs], report.learned, notes, suspected)
    ctx.attach(report.file, report.markdown())
    return report.result(ctx.run_id)


def _kept_look(ctx: ToolContext, path: str, signed_in: bool | None = None) -> Look | None:
    for way in (False, True) if signed_in is None else (signed_in,):
        with suppress(ToolError):
            return Look.model_validate_json(ctx.read_file(f"{Look.file(path, way)}.json"))
    return None
