"""The report of a backtest: how past runs would have gone on a changed agent."""

from datetime import datetime
from typing import Literal

from prao.base.records import Record

Aspect = Literal["calls", "writes", "approvals", "status", "output", "cost"]


class Departure(Record):
    """The first point at which a replay goes otherwise than the real run."""

    run_id: str
    """The real run in which it is: the one that was replayed, or a child of it."""
    agent: str
    """That run's agent."""
    call: str | None = None
    """The id of the real run's call at that point, such as `c3`, if it made one there."""
    was: str
    """What the real run did there, in one line."""
    now: str
    """What the replay did in its place."""


class Comparison(Record):
    """One past run beside its replay."""

    run_id: str
    """The real run's id."""
    subject: str | None = None
    """Its subject."""
    created_at: datetime
    """When it began."""
    verdict: Literal["same", "different", "unjudged"]
    """`unjudged` means that the replay needed something that it could not get. `stopped` says what."""
    differences: list[Aspect] = []
    """What went otherwise. `approvals` covers questions and hand-overs too."""
    departure: Departure | None = None
    """Where it first did."""
    stopped: str | None = None
    """Why the replay did not reach its end, if it did not."""
    notes: list[str] = []
    """What else to know when reading this."""
    status_was: str
    """The real run's status."""
    status_now: str | None = None
    """The replay's, or None if it was stopped."""
    usd_was: float | None = None
    """What the real run cost, or None if that is unknown."""
    usd_now: float | None = None
    """What it would have cost, or None if that is unknown or the replay was stopped."""
    usd_spent: float = 0
    """What replaying it cost in new calls to a model."""


class Backtest(Record):
    """How an agent's past runs would have gone on the agent as it is now."""

    id: str
    """Names this report."""
    agent: str
    """The agent's name."""
    version: str
    """The version of the definition that was tried."""
    model: str | None = None
    """The model that was asked for in place of the agent's own, if one was."""
    created_at: datetime
    """When the backtest ended."""
    total: int
    """How many runs were chosen. The three counts add up to less if the backtest was interrupted."""
    same: int
    """How many went as before."""
    different: int
    """How many went otherwise."""
    unjudged: int
    """How many could not be judged."""
    usd_was: float | None
    """What the runs that were replayed to their ends really cost, or None if that is unknown."""
    usd_now: float | None
    """What those same runs would have cost."""
    usd_spent: float
    """What the backtest itself cost."""
    max_usd: float
    """Its cap on spending."""
    capped: bool = False
    """Whether the cap kept a model from being asked."""
    runs: list[Comparison] = []
    """Each run, oldest first. It is empty in a list of reports."""
