"""The pipeline on one day, and what is wrong with each open deal."""

from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Self

from pydantic import BaseModel, PositiveInt, ValidationError

from prao import ToolContext, ToolError
from prao.connectors.crm import Deal, Pipeline
from prao.connectors.hours import zone_named
from prao.kit import validation_message


class Bounds(BaseModel):
    as_of: date | None = None
    quiet_days: PositiveInt = 21
    stage_days: PositiveInt = 45


@dataclass(frozen=True)
class View:
    pipeline: Pipeline
    today: date
    bounds: Bounds

    @classmethod
    def of(cls, ctx: ToolContext, pipeline: Pipeline) -> Self:
        try:
            bounds = Bounds.model_validate({**ctx.settings, **ctx.signal.data})
        except ValidationError as error:
            raise ToolError(
                f"Correct this in the settings or in the job's data: {validation_message(error)}"
            ) from None
        today = bounds.as_of or ctx.now.astimezone(zone_named(ctx.settings.get("timezone"))).date()
        return cls(pipeline, today, bounds)

    @property
    def open(self) -> list[Deal]:
        """The largest first."""
        deals = (deal for deal in self.pipeline.deals if deal.status == "open")
        return sorted(deals, key=lambda deal: (-(deal.amount or 0), deal.name, deal.id))

    def stalled(self, deal: Deal) -> list[str]:
        signs = (
            (deal.last_activity, self.bounds.quiet_days, "quiet for {} days"),
            (deal.stage_entered, self.bounds.stage_days, "{} days in its stage"),
            (deal.close_date, 0, "overdue by {} days"),
        )
        ages = (((self.today - since).days, most, words) for since, most, words in signs if since)
        return [words.format(days) for days, most, words in ages if days > most]

    def risks(self, deal: Deal) -> list[str]:
        return self.stalled(deal) + (["single-threaded"] if is_single_threaded(deal) else [])

    def line(self, deal: Deal) -> str:
        closing = f"to close on {deal.close_date}" if deal.close_date else ""
        told = ", ".join(filter(None, (deal.stage, money(deal.amount, deal.currency), closing)))
        return f"{deal.name}: {told}." + (
            f" Risks: {', '.join(risks)}." if (risks := self.risks(deal)) else ""
        )


def is_single_threaded(deal: Deal) -> bool:
    return deal.contact_count is not None and deal.contact_count <= 1


def money(amount: Decimal | None, currency: str) -> str:
    return "" if amount is None else f"{amount:,.0f} {currency}".strip()


def figure(amount: Decimal | None) -> int | float | None:
    """For an output, to the cent."""
    if amount is None:
        return None
    cents = round(amount, 2)
    return int(cents) if cents == int(cents) else float(cents)
