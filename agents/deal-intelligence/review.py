"""The review of a whole pipeline."""

from collections import Counter
from typing import Any

from prao import ToolContext, tool
from prao.connectors.crm import Deal, Pipeline, open_crm
from prao.connectors.crm.files import pipeline_in
from prao.connectors.crm.local import LocalCrm
from prao.tables import write_csv

from . import forecast
from .rates import Funnel, Share, strategies, win_rate, win_rates
from .view import View, figure, is_single_threaded, money

_SHOWN = 20


@tool(effect="reversible", idempotent=True, targets=[], subprocess=True, timeout=600)
def review_pipeline(ctx: ToolContext, file: str | None = None, keep: bool = True) -> dict[str, Any]:
    """Conversion, deals at risk, win rates and a forecast, from the CRM or from a job's file (CSV or XLSX).

    Rates are from 0 to 1, between a `low` and a `high` at 95%. With `keep`, the forecast is kept to be scored
    later, and a file replaces the local CRM's deals. Attaches at-risk.csv.
    """
    pipeline = pipeline_in(ctx, file) if file else open_crm(ctx).pipeline()
    view = View.of(ctx, pipeline)
    # A file beside HubSpot is only looked at: its forecast would be scored against other deals.
    keep = keep and not (file and ctx.settings.get("hubspot_token"))
    if file and keep:
        LocalCrm(ctx.data_folder).load_pipeline(pipeline)
    funnel, deals, live = Funnel(pipeline), pipeline.deals, view.open
    bets, weighing = forecast.bets_on(view, funnel)
    months, scored = forecast.by_month(bets), forecast.scores(ctx.memory, view) if keep else []
    if keep:
        forecast.keep(ctx.memory, view.today, bets)
    at_risk = [deal for deal in live if view.risks(deal)]
    ctx.attach("at-risk.csv", _listing(view, at_risk))
    stalled, thin = list(filter(view.stalled, live)), list(filter(is_single_threaded, live))

    summary = [
        f"On {view.today}: {len(live):,} open, {len(stalled):,} stalled, {len(thin):,} single-threaded."
    ]
    totals = [money(row["weighted"], row.get("currency", "")) for row in months if row["month"] == "total"]
    summary += [f"Weighted forecast: {' and '.join(totals)}."] if totals else []
    summary += [f"Won {funnel.overall}."] if funnel.overall.of else []
    report = {
        "summary": "\n".join(summary),
        "win_rate": funnel.overall.row("won"),
        "stages": _stages(funnel, live),
        "stalled": [_row(deal) | {"why": ", ".join(view.stalled(deal))} for deal in stalled[:_SHOWN]],
        "single_threaded": [_row(deal) for deal in thin[:_SHOWN]],
        "competitors": _competitors(deals),
        "strategies": _rows("strategy", strategies(deals)),
        "forecast": months,
        "earlier_forecasts": scored,
        "columns": pipeline.columns,
        "notes": [*pipeline.notes, weighing, *_gaps(pipeline, funnel, live, len(at_risk))],
    }
    message = "\n".join([*summary, *(f"- {view.line(deal)}" for deal in at_risk[:10])])
    return {"report": report, "message": message, "notices": []}


def _stages(funnel: Funnel, live: list[Deal]) -> list[dict[str, Any]]:
    counts = Counter(deal.stage for deal in live)
    known = [] if funnel.blind_spot else funnel.stages
    return [
        {"stage": stage, "open": counts[stage]}
        | (funnel.conversion(stage).row("advanced") if stage in known else {})
        for stage in dict.fromkeys([*funnel.stages, *sorted(counts)])
    ][:100]


def _competitors(deals: list[Deal]) -> list[dict[str, Any]]:
    shares = win_rates(deals, lambda deal: deal.competitors)
    rows = _rows("competitor", shares)
    for row in rows:
        against = strategies(deal for deal in deals if row["competitor"] in deal.competitors)
        best = next(((name, share) for name, share in against.items() if share.hits), None)
        row["best_strategy"] = best and f"{best[0]} ({best[1].hits} of {best[1].of})"
    alone = win_rate(deal for deal in deals if not deal.competitors)
    return rows + (_rows("competitor", {"(none named)": alone}) if rows and alone.of else [])


def _rows(column: str, shares: dict[str, Share]) -> list[dict[str, Any]]:
    """The commonest, in the order that they came."""
    commonest = set(sorted(shares, key=lambda name: -shares[name].of)[:_SHOWN])
    return [{column: name} | share.row("won") for name, share in shares.items() if name in commonest]


def _row(deal: Deal) -> dict[str, Any]:
    row = {"deal": deal.name, "owner": deal.owner, "stage": deal.stage, "amount": figure(deal.amount)}
    return row | ({"currency": deal.currency} if deal.currency else {})


def _listing(view: View, deals: list[Deal]) -> bytes:
    rows = ([d.id, d.name, d.owner, d.stage, d.amount, d.currency, ", ".join(view.risks(d))] for d in deals)
    return write_csv(["id", "deal", "owner", "stage", "amount", "currency", "risks"], rows)


def _gaps(pipeline: Pipeline, funnel: Funnel, live: list[Deal], at_risk: int) -> list[str]:
    """What an empty list in the report does not mean."""
    gaps = [f"Stage conversion is left out: {funnel.blind_spot}."] if funnel.blind_spot else []
    if live and not any(deal.last_activity or deal.stage_entered for deal in live):
        gaps.append('Only overdue deals count as stalled. Add a column "Last activity" or "Stage entered".')
    if live and not any(deal.close_date for deal in live):
        gaps.append('Overdue deals cannot be told. Add a column "Close date".')
    if live and all(deal.contact_count is None for deal in live):
        gaps.append('Single-threaded deals cannot be told. Add a column "Contacts": a count, or addresses.')
    if not all(deal.id for deal in live):
        gaps.append('Deals with no name of their own cannot be scored later. Add a column "Deal ID".')
    if any("Add a column" in gap for gap in gaps) and any(one["ignored"] for one in pipeline.columns):
        gaps.append('If an ignored column holds that, name it as in `columns: {close date: "Due"}`.')
    if at_risk > _SHOWN:
        gaps.append(f"Lists show the largest {_SHOWN}. All {at_risk:,} deals at risk are in at-risk.csv.")
    return gaps
