"""The limits on calls, tokens, money and time. Each function returns why the run must stop, or None."""

from prao.agent.config import Limits
from prao.base.durations import format_duration
from prao.models.prices import is_priced
from prao.run.spending import Spending
from prao.store import stats
from prao.store.runs import budgets
from prao.store.runs.budgets import CallKind
from prao.store.runs.workspace import Workspace


def used(space: Workspace) -> Spending:
    return space.run.spent - space.run.spent_before_renewal


def time_left(space: Workspace) -> float:
    return (
        space.agent.limits.time
        - (space.run.spent.seconds - space.run.spent_before_renewal.seconds)
        - space.worked
    )


def out_of_time(space: Workspace) -> str | None:
    limit = space.agent.limits.time
    return (
        f"The run has used up its working time (limits.time is {format_duration(limit)})."
        if time_left(space) <= 0
        else None
    )


def has_model_call(space: Workspace) -> bool:
    return not _over(used(space), space.agent.limits, "model_calls", 1, True)


def before_calls(space: Workspace, kind: CallKind, count: int = 1, *, paid: bool = True) -> str | None:
    """For a child, this also takes the calls from its root's budget."""
    limits, root = space.agent.limits, space.run.root
    if why := _over(used(space), limits, kind, count, paid):
        return f"The run has used up {why}."
    if paid and limits.usd_per_day is not None:
        today = stats.usd_today(space.store.connection, space.keys, space.run.agent, space.now)
        if today >= limits.usd_per_day:
            return f"The agent has spent ${today:.4f} today (limits.usd_per_day is {limits.usd_per_day:g})."
    if root:
        family = budgets.draw(
            space.store.connection, space.keys, root.id, kind, count, getattr(root.limits, kind)
        )
        if why := _over(family, root.limits, kind, count, paid):
            return f"The root run {root.id} and its children have used up {why}."
    return None


def unpriced(space: Workspace, model: str, prices: dict[str, dict[str, float]]) -> str | None:
    """A limit in dollars cannot hold on a model whose price is unknown, so that model is not called."""
    limits = [space.agent.limits, *([space.run.root.limits] if space.run.root else [])]
    if any(each.usd is not None or each.usd_per_day is not None for each in limits) and not is_priced(
        model, prices
    ):
        return (
            f"The price of {model} is unknown, so a limit in dollars cannot be kept. Set it in PRAO_PRICES."
        )
    return None


def _over(spent: Spending, limits: Limits, kind: CallKind, count: int, paid: bool) -> str | None:
    if getattr(spent, kind) + count > (limit := getattr(limits, kind)):
        return f"its {kind.replace('_', ' ')} (limits.{kind} is {limit})"
    if kind == "model_calls" and spent.tokens >= limits.token_limit:
        return f"its tokens ({spent.tokens:,} used; limits.tokens is {limits.token_limit:,})"
    if paid and limits.usd is not None and spent.usd >= limits.usd:
        return f"its money (${spent.usd:.4f} spent; limits.usd is {limits.usd:g})"
    if spent.seconds >= limits.time:
        return f"its working time (limits.time is {format_duration(limits.time)})"
    return None
