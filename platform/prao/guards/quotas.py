"""Quotas across all runs and workers. The share is worked out here, and taken atomically by the ledger."""

import sys

from prao.domain.agents import Quota
from prao.domain.calls import Reservation
from prao.domain.durations import spoken
from prao.domain.expressions import ExpressionError, Scope, condition
from prao.domain.values import as_text, fingerprint, shortened
from prao.guards.verdicts import Verdict


def share(quota: Quota, agent: str, tool: str, scope: Scope) -> Reservation | Verdict:
    try:
        amount = condition(quota.sum).value(scope) if quota.sum else 1
        owner = condition(quota.by).value(scope) if quota.by else None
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
    # "A-1", " a-1" and "A-1 " are one order to most services, so they share one quota.
    bucket = fingerprint(agent, tool, quota.sum, quota.by, as_text(owner).strip().casefold())
    return Reservation(bucket=bucket, amount=amount, limit=quota.max, per=quota.per)


def overrun(quota: Quota, reservation: Reservation, used: float) -> Verdict:
    unit = f"in `{quota.sum}`" if quota.sum else "calls"
    terms = (f" per {spoken(quota.per)}" if quota.per else "") + (
        f" for each `{quota.by}`" if quota.by else ""
    )
    standing = f"{used:.12g} is used, and this call needs {reservation.amount:.12g}"
    return Verdict("quota", quota.over, f"The quota is {quota.max:.12g} {unit}{terms}: {standing}.")
