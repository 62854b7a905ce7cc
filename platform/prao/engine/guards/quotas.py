"""Quotas across all runs and workers. The share is worked out here, and taken atomically by the ledger."""

import sys
from collections.abc import Iterator
from decimal import Decimal
from itertools import permutations
from typing import Any

from prao.agent.arguments import whole_numbers
from prao.agent.config import Quota
from prao.agent.expressions import ExpressionError
from prao.base.durations import format_duration
from prao.base.results import DecimalText
from prao.base.values import as_text, fingerprint, shortened
from prao.engine.guards.rules import RuleReader
from prao.engine.guards.verdicts import Verdict
from prao.run.calls import Reservation


def share(quota: Quota, agent: str, tool: str, reader: RuleReader) -> Reservation | Verdict:
    try:
        amount = reader.value(quota.sum) if quota.sum else 1
        owner = reader.value(quota.by) if quota.by else None
        spelt = reader.value(quota.by, canonical=False) if isinstance(quota.by, str) else owner
    except ExpressionError as error:
        return Verdict("quota", "deny", f"The call is denied because its quota cannot be checked: {error}.")
    # A negative amount would make room for a larger one.
    if (
        isinstance(amount, bool)
        or not isinstance(amount, int | float)
        or not 0 <= amount <= sys.float_info.max
    ):
        return Verdict(
            "quota", "deny", f"The quota counts `{quota.sum}`, and {shortened(amount, 40)} is no amount."
        )

    terms = [each and str(each) for each in (quota.sum, quota.by)]  # a function by its name, and not its code

    def bucket(owner: Any) -> str:
        # "A-1", " a-1" and "A-1 " are one order to most services, so they share one quota.
        return fingerprint(agent, tool, *terms, as_text(owner).strip().casefold())

    own = bucket(whole_numbers(owner))
    others = {bucket(each) for each in (spelt, *_spellings(owner))} - {own}
    return Reservation(bucket=own, also=sorted(others), amount=amount, limit=quota.max, per=quota.per)


def _spellings(owner: Any) -> Iterator[Any]:
    """The likely ways in which release 0.1, which had no canonical form, wrote an owner."""
    if isinstance(owner, DecimalText):
        yield from (
            format(Decimal(owner), f".{places}f") for places in range(len(owner.partition(".")[2]), 5)
        )
    elif isinstance(owner, int | float) and not isinstance(owner, bool) and abs(owner) < 2**53:
        yield float(owner)
    elif isinstance(owner, list) and len(owner) <= 4:  # a set came in any order
        yield from map(list, permutations(owner))


def overrun(quota: Quota, reservation: Reservation, used: float) -> Verdict:
    unit = f"in `{quota.sum}`" if quota.sum else "calls"
    terms = (f" per {format_duration(quota.per)}" if quota.per else "") + (
        f" for each `{quota.by}`" if quota.by else ""
    )
    standing = f"{used:.12g} is used, and this call needs {reservation.amount:.12g}"
    return Verdict("quota", quota.over, f"The quota is {quota.max:.12g} {unit}{terms}: {standing}.")
