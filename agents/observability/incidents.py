"""Incidents: one for each cause, however many runs and alerts come upon it."""

from collections.abc import Collection
from typing import Any

from prao import ToolContext, ToolError, tool
from prao.kit import Record

from .alerts import alerts_in
from .causes import SPREAD
from .series import moment

PROPOSALS = "incidents.json"
"""The file in which a diagnosis leaves the incidents that may be opened, so that none can be made up."""
_PREDICATE = "latest_incident"
_MOST_FACTS = 10_000


class Incident(Record):
    """Times are Unix seconds. Trouble that begins between `earliest` and `latest` is this same trouble."""

    format: int = 1
    service: str
    number: int
    title: str
    report: str
    affected: list[str]
    seen: float
    earliest: float
    latest: float
    closed: bool = False

    @property
    def id(self) -> str:
        return f"{self.service}#{self.number}"

    def covers(self, service: str, began: float, needs: Collection[str] = ()) -> bool:
        """`needs` is all that the service depends on. What a caller suffers much later is its own matter."""
        follows = (service in self.affected or self.service in needs) and began <= self.seen + SPREAD
        return (service == self.service or follows) and self.earliest <= began <= self.latest


class Proposals(Record):
    format: int = 1
    incidents: list[Incident]


def latest_incidents(ctx: ToolContext) -> dict[str, Incident]:
    """By service."""
    facts = [fact for fact in ctx.memory.facts(limit=_MOST_FACTS) if fact.predicate == _PREDICATE]
    return {one.service: one for one in (Incident.model_validate(fact.value) for fact in reversed(facts))}


@tool(effect="reversible", idempotent=True, targets=[])
def open_incident(ctx: ToolContext, incident: str) -> dict[str, str]:
    """Open an incident that `diagnose` has just marked as new, by its id, such as orders-db#1.

    It is kept in memory, so that later diagnoses know it. This tells nobody: post and file its `report`.
    """
    proposed = _proposed(ctx, incident)
    known = latest_incidents(ctx).get(proposed.service)
    if known and known.number >= proposed.number and known != proposed:
        raise ToolError(f"{known.id} has been opened meanwhile. Do not report it again.")
    _keep(ctx, proposed)
    return {"incident": incident, "title": proposed.title, "report": proposed.report}


@open_incident.undo
def _withdraw(ctx: ToolContext, incident: str, result: Any) -> None:
    for known in latest_incidents(ctx).values():
        if known.id == incident:
            _close(ctx, known)


@tool(effect="read", kind="meta")
def close_incidents(ctx: ToolContext) -> dict[str, list[str]]:
    """Note in memory that the incidents behind this job's resolved alerts are over."""
    now = ctx.now.timestamp()
    alerts = alerts_in(ctx.signal.data, ctx.settings, now)
    firing = {alert.service for alert in alerts if alert.firing}
    closed = []
    for incident in latest_incidents(ctx).values():
        its_own = any(incident.covers(alert.service, alert.began) for alert in alerts)
        if its_own and not incident.closed and firing.isdisjoint([incident.service, *incident.affected]):
            _close(ctx, incident)
            closed.append(incident.id)
    return {"closed": closed}


def _proposed(ctx: ToolContext, incident: str) -> Incident:
    stored = ctx.stored_files().get(PROPOSALS)
    # A file that came with the job is no diagnosis.
    if stored and PROPOSALS not in ctx.signal.data.get("files", []):
        for proposed in Proposals.model_validate_json(stored).incidents:
            if proposed.id == incident:
                return proposed
    raise ToolError(f"No diagnosis in this run has marked {incident} as new. Call diagnose first.")


def _close(ctx: ToolContext, incident: Incident) -> None:
    latest = min(incident.latest, ctx.now.timestamp())
    _keep(ctx, incident.model_copy(update={"closed": True, "latest": latest}))


def _keep(ctx: ToolContext, incident: Incident) -> None:
    """Under no subject, since each group of alerts is a subject of its own and all must see it."""
    ctx.memory.assert_fact(incident.service, _PREDICATE, incident.model_dump(), subject=None, exclusive=True)
    ctx.memory.record(
        incident.report,
        subject=None,
        at=moment(incident.seen),
        outcome="closed" if incident.closed else "opened",
        fields={"kind": "incident", "service": incident.service},
        id=incident.id,
    )
