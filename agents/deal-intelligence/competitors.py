"""What a competitor's move means for our open deals."""

from collections import defaultdict
from typing import Annotated, Any

from pydantic import BaseModel, Field

from prao import ToolContext, tool
from prao.connectors.crm import Deal, open_crm
from prao.connectors.crm.records import NoDeals, plain_name
from prao.kit import as_text, shortened

from .notices import notices_to_owners
from .rates import strategies, win_rate
from .view import View

_SHOWN = 20


class Change(BaseModel):
    what: str = "page"
    before: Any = None
    after: Any = None

    def __str__(self) -> str:
        before, after = (shortened(as_text(value), 300) for value in (self.before, self.after))
        if self.after is None:
            return f"{self.what} is gone" + ("" if self.before is None else f" (it was {before})")
        return f"{self.what} is now {after}" + ("" if self.before is None else f" (it was {before})")


def against(deals: list[Deal], competitor: str) -> list[Deal]:
    name = plain_name(competitor)
    return [deal for deal in deals if name in map(plain_name, deal.competitors)]


def record_against(deals: list[Deal], competitor: str) -> str:
    fought = against(deals, competitor)
    if not (record := win_rate(fought)).of:
        return f"No deal against {competitor} has closed yet."
    ways = ", ".join(f"{name} {share.hits} of {share.of}" for name, share in strategies(fought).items())
    return f"Against {competitor} we have won {record}." + (
        f" By strategy: {shortened(ways, 300)}." if ways else ""
    )


@tool(effect="reversible", idempotent=True, targets=[], timeout=600)
def assess_competitor_change(
    ctx: ToolContext, competitor: Annotated[str, Field(pattern=r"\w", max_length=200)], changes: list[Change]
) -> dict[str, Any]:
    """Find the open deals against a competitor, and write a notice for each of their owners. Sends nothing.

    The changes are kept, for later briefs.
    """
    what = [str(change) for change in changes[:_SHOWN]]
    if what:
        ctx.memory.assert_fact(competitor, "latest change", "; ".join(what), subject=None, exclusive=True)
    try:
        view = View.of(ctx, open_crm(ctx).pipeline())
    except NoDeals as none:
        report = {"competitor": competitor, "changes": what, "open_deals": 0, "note": str(none)}
        return {"report": report, "message": "", "notices": []}
    exposed, record = against(view.open, competitor), record_against(view.pipeline.deals, competitor)

    def told(deals: list[Deal]) -> str:
        lines = [f"{competitor} has changed:", *(f"- {line}" for line in what), "", record, ""]
        listed = [f"- {view.line(deal)}" for deal in deals[:_SHOWN]]
        return "\n".join([*lines, f"Open deals against them: {len(deals):,}", *listed])

    by_owner = defaultdict(list)
    for deal in exposed:
        by_owner[deal.owner_email].append(deal)
    subject = f"{competitor} has changed, and you have deals against them"
    return {
        "report": {
            "competitor": competitor,
            "changes": what,
            "record": record,
            "open_deals": len(exposed),
            "deals": [view.line(deal) for deal in exposed[:_SHOWN]],
        },
        "message": told(exposed) if exposed else "",
        "notices": [
            notice for deals in by_owner.values() for notice in notices_to_owners(deals, subject, told(deals))
        ],
    }
