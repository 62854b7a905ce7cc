"""A weighted forecast, and how the earlier ones have fared."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter

from prao.connectors.crm import Deal
from prao.kit import Memory

from .rates import Funnel
from .view import View, figure

_ENOUGH = 10
"""Closed deals, before their record is trusted over the CRM's own probability."""
_MOST_KEPT, _MOST_SCORED = 5_000, 13
_ENTITY, _FORMAT = "pipeline forecast", 1


@dataclass(frozen=True)
class Bet:
    id: str
    chance: float
    amount: Decimal
    currency: str
    month: str

    @property
    def weighted(self) -> Decimal:
        return self.amount * Decimal(str(self.chance))


_BETS = TypeAdapter(list[Bet])


def bets_on(view: View, funnel: Funnel) -> tuple[list[Bet], str]:
    """One for each open deal that can be weighed, and a sentence on how."""
    bets, bases = [], Counter[str]()
    records = {stage: funnel.wins_from(stage) for stage in funnel.stages}
    for deal in view.open:
        record = records.get(deal.stage)
        if deal.amount is None:
            chance, basis = None, "left out, with no amount"
        elif record and record.of >= _ENOUGH:
            chance, basis = record.rate, "weighted by the win rate from their stage"
        elif deal.probability is not None:
            chance, basis = deal.probability, "weighted by the CRM's probability"
        elif funnel.overall.of:
            chance, basis = funnel.overall.rate, "weighted by the overall win rate"
        else:
            chance, basis = None, "left out, with no probability and no closed deals to learn from"
        bases[basis] += 1
        if chance is not None and deal.amount is not None:
            bets.append(Bet(deal.id, round(chance, 4), deal.amount, deal.currency, _month(deal, view.today)))
    told = "; ".join(f"{count:,} {basis}" for basis, count in bases.most_common())
    return bets, f"Open deals in the forecast: {told or 'none'}."


def _month(deal: Deal, today: date) -> str:
    if not deal.close_date:
        return "undated"
    return "overdue" if deal.close_date < today else f"{deal.close_date:%Y-%m}"


def by_month(bets: list[Bet]) -> list[dict[str, Any]]:
    """With a total for each currency. Currencies are never added up."""
    groups = defaultdict(list)
    for bet in bets:
        groups[bet.currency, 0, bet.month].append(bet)
        groups[bet.currency, 1, "total"].append(bet)
    return [
        {
            "month": month,
            "deals": len(group),
            "amount": figure(sum((bet.amount for bet in group), Decimal())),
            "weighted": figure(sum((bet.weighted for bet in group), Decimal())),
        }
        | ({"currency": currency} if currency else {})
        for (currency, _, month), group in sorted(groups.items())
    ]


def keep(memory: Memory, today: date, bets: list[Bet]) -> None:
    """The day's last forecast stands. A fact, because episodes are folded away before deals close."""
    stated = {"format": _FORMAT, "bets": _BETS.dump_python(bets[:_MOST_KEPT], mode="json")}
    memory.assert_fact(_ENTITY, f"made on {today}", stated, subject=_ENTITY, exclusive=True)


def scores(memory: Memory, view: View) -> list[dict[str, Any]]:
    """Each month's first forecast against its deals that have closed since. A lower `brier` is better."""
    closed = {deal.id: deal for deal in view.pipeline.deals if deal.id and deal.status != "open"}
    firsts: dict[str, tuple[str, list[Bet]]] = {}
    for made, bets in sorted(_kept(memory), key=lambda pair: pair[0]):
        if made < view.today.isoformat():
            firsts.setdefault(made[:7], (made, bets))
    rows = []
    for made, bets in list(firsts.values())[-_MOST_SCORED:]:
        for currency in sorted({bet.currency for bet in bets if bet.id in closed}):
            placed = [bet for bet in bets if bet.currency == currency]
            settled = [(bet, closed[bet.id]) for bet in placed if bet.id in closed]
            won = (deal.amount or Decimal() for _, deal in settled if deal.status == "won")
            row = {
                "made_on": made,
                "closed": len(settled),
                "of": len(placed),
                "forecast": figure(sum((bet.weighted for bet, _ in settled), Decimal())),
                "won": figure(sum(won, Decimal())),
                "brier": round(fmean((bet.chance - (deal.status == "won")) ** 2 for bet, deal in settled), 3),
            }
            rows.append(row | ({"currency": currency} if currency else {}))
    return rows


def _kept(memory: Memory) -> Iterator[tuple[str, list[Bet]]]:
    for fact in memory.facts(_ENTITY, subject=_ENTITY, limit=400):
        if isinstance(fact.value, dict) and fact.value.get("format") == _FORMAT:
            yield fact.predicate.removeprefix("made on "), _BETS.validate_python(fact.value["bets"])
