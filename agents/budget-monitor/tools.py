"""Settings: `budget_files`, and those of `Terms`, which a job's data may also give."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from prao import ToolContext, ToolError, tool
from prao.kit import MIB, as_json, suggest
from prao.tables import write_csv

from . import wording
from .alerts import Crossings, explanations, keep_explanation
from .figures import Figures, read_figures
from .overruns import Outlook, costs
from .periods import period_of
from .terms import Terms
from .vocabulary import category_key

_REPORT = "variances.csv"
_MOST_OVERRUNS = 100
_ROOM_FOR_LINES = 9.5 * MIB

Said = Annotated[str, Field(pattern=r"\S", max_length=1_000)]


@tool(effect="read", timeout=300)
def review_budget(ctx: ToolContext) -> dict[str, Any]:
    """Compare budget with actuals, in the job's CSV or XLSX files or else the configured ones.

    Amounts are in the file's currency. `variance` is actual minus budget, `run_rate` is a month's spending,
    and `impact` is what a category needs beyond its budget by the period's end. `alerts` are the overruns
    that nobody has been told of, and `message` holds them as one text. Attaches variances.csv.
    """
    terms = Terms.of(ctx)
    figures = read_figures(_files(ctx), terms)
    period = period_of(terms, figures.days, figures.spent_on, ctx.now.astimezone(terms.timezone).date())
    if not period:
        figures.notes.append("For a run rate and a projection, give period_start, period_end and as_of.")
    spending = list(costs(figures.lines, period))
    states = [(cost, cost.state(terms.tolerance_percent)) for cost in spending]
    judged = zip(states, Crossings(ctx.memory).untold(states), strict=True)
    overruns = [(cost, state, crossing) for (cost, state), crossing in judged if state]
    overruns.sort(key=lambda each: -each[0].impact)
    listed, new = overruns[:_MOST_OVERRUNS], [each for each in overruns if each[2]][:_MOST_OVERRUNS]
    if len(overruns) > _MOST_OVERRUNS:
        figures.notes.append(f"A run lists and alerts on {_MOST_OVERRUNS} overruns. {_REPORT} has them all.")
    explained = explanations(ctx.memory, {cost.category for cost, _, _ in listed + new}, figures.notes)
    _attach_report(ctx, figures, spending)
    alerts = [
        wording.alert(cost, state, figures.currency, explained.get(cost.category)) for cost, state, _ in new
    ]
    summary = wording.summary(spending, [cost for cost, _, _ in overruns], period, figures.currency)
    if figures.unread:
        summary += f"\nThis leaves out {', '.join(figures.unread)}, which could not be read."
    return {
        "summary": summary,
        "has_alerts": bool(alerts),
        "alerts": alerts,
        "message": "\n".join(alerts),
        "crossings": [crossing for _, _, crossing in new],
        "overruns": [
            wording.overrun_record(cost, state) | {"explanation": explained.get(cost.category)}
            for cost, state, _ in listed
        ],
        "lines": _lines(figures),
        "columns": figures.columns,
        "notes": figures.notes,
    }


@tool(effect="read")
def mark_alerted(
    ctx: ToolContext, crossings: list[Annotated[str, Field(min_length=1, max_length=512)]]
) -> int:
    """Note that people have been told of these `crossings` from review_budget, so that none is told again."""
    Crossings(ctx.memory).mark(crossings)
    return len(crossings)


@tool(effect="read")
def explain_variance(ctx: ToolContext, category: Said, explanation: Said) -> dict[str, str]:
    """Keep a person's explanation of why a category is off its budget. It replaces any earlier one.

    Later reviews show it beside the overrun. Spell the category as the budget does, and never make one up.
    """
    if ctx.signal.data.get("files") or ctx.settings.get("budget_files"):
        lines = read_figures(_files(ctx), Terms.of(ctx)).lines
        if category_key(category) not in lines:
            nearest = suggest(category, [line.category for line in lines.values()][:1_000])
            raise ToolError(f'The budget has no category "{category}". {nearest}')
    keep_explanation(ctx.memory, category, explanation.strip().rstrip("."))
    return {"category": category, "explanation": explanation}


def _files(ctx: ToolContext) -> dict[str, bytes | str]:
    if sent := ctx.signal.data.get("files"):
        return {name: ctx.read_file(name) for name in sent}
    if not (paths := ctx.settings.get("budget_files")):
        raise ToolError(
            "There is no budget to read. Send a CSV or XLSX file with category, budget and actual columns "
            "(--file), or list files in the setting budget_files."
        )
    files: dict[str, bytes | str] = {}
    for path in [paths] if isinstance(paths, str) else paths:
        try:
            files[path] = ctx.locate(path).read_bytes()
        except OSError as error:
            files[path] = f"Cannot read {error.filename}: {error.strerror}. Check budget_files."
    return files


def _lines(figures: Figures) -> list[dict[str, Any]]:
    """All of them, unless they are more than a result may hold."""
    records = [wording.line_record(line) for line in figures.lines.values()]
    while (size := len(as_json(records).encode())) > _ROOM_FOR_LINES:
        records.sort(key=lambda record: -abs(float(record["variance"])))
        del records[int(len(records) * 0.95 * _ROOM_FOR_LINES / size) :]
    if len(records) < len(figures.lines):
        figures.notes.append(f"`lines` has only the {len(records):,} largest variances. {_REPORT} has all.")
    return records


def _attach_report(ctx: ToolContext, figures: Figures, spending: Sequence[Outlook]) -> None:
    outlooks = {cost.category: (cost.run_rate, cost.projected, max(cost.impact, 0)) for cost in spending}
    rows = (
        (line.category, line.budget, line.actual, line.variance, *outlooks.get(line.category, [None] * 3))
        for line in figures.lines.values()
    )
    header = ["category", "budget", "actual", "variance", "run_rate", "projected", "impact"]
    ctx.attach(_REPORT, write_csv(header, rows))
