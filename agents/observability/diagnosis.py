"""The tool that goes from metrics and alerts to ranked causes. `Watch` lists its settings."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

from pydantic import ValidationError

from prao import RetryLater, ToolContext, ToolError, tool
from prao.kit import Duration, Record, validation_message

from . import reports
from .alerts import alerts_in
from .causes import Cause, Graph, Trouble, rank_causes, reach, troubles_of
from .estate import Deployment, dependency_graph, known_deploys
from .files import Reading
from .incidents import PROPOSALS, Incident, Proposals, latest_incidents
from .plot import Panel, plot
from .prometheus import query_range
from .scanning import series_in_files, too_short
from .series import Series, clock, stamp
from .symptoms import symptom_of

_MOST_CAUSES = 10
_DAY = 86_400


class Watch(Record):
    queries: dict[str, str | None] = {}
    """PromQL, by what to call the metric. None turns off one that was inherited."""
    lookback: Duration = 2 * _DAY
    step: Duration = 60
    recent: Duration = 3_600
    """Only trouble that began this lately counts."""
    same_incident_for: Duration = 4 * 3_600

    @classmethod
    def of(cls, ctx: ToolContext) -> Self:
        try:
            return cls.model_validate(ctx.settings)
        except ValidationError as error:
            raise ToolError(
                f"A setting is wrong: {validation_message(error)}. Correct it in agent.yaml."
            ) from None


@tool(effect="read", kind="analysis", timeout=600, retries=2)
def diagnose(
    ctx: ToolContext,
    files: list[str] | None = None,
    dependencies: dict[str, list[str]] | None = None,
    deploys: list[Deployment] | None = None,
) -> dict[str, Any]:
    """Find what is wrong now and rank the likely causes, each with evidence and an attached plot.

    Reads the job's alerts, and the watched Prometheus queries or else `files` (tables of timestamp, service,
    metric and value). `dependencies` (what each service calls) and `deploys` add to those in memory.
    """
    watch, now = Watch.of(ctx), ctx.now.timestamp()
    alerts = [alert for alert in alerts_in(ctx.signal.data, ctx.settings, now) if alert.firing]
    reading = series_in_files(ctx, files) if files else Reading(*_watched(ctx, watch, alerted=bool(alerts)))
    series, notes, columns = reading.series, reading.notes, {"columns": reading.columns} if files else {}
    if files:
        now = max(one.times[-1] for one in series)
    symptoms = [found for one in series if (found := symptom_of(one, now - watch.recent))]

    notes += too_short(series)
    if not (symptoms or alerts):
        summary = f"No lasting anomaly in {len(series):,} series, as of {clock(now)}."
        return {"summary": summary, "causes": [], "notes": notes, **columns}

    history = [*known_deploys(ctx, now - _DAY), *(one.as_deploy() for one in deploys or [])]
    troubles, graph = troubles_of(symptoms, alerts, history), dependency_graph(ctx, dependencies or {})
    if len(troubles) > 1 and not graph:
        notes.append("No dependencies are known, so only timing ranks these. Load depends_on facts.")
    causes = rank_causes(troubles, graph)
    if len(causes) > _MOST_CAUSES:
        notes.append(f"These are {_MOST_CAUSES} of {len(causes)} causes. A later run takes up the rest.")
    others = f" There are {len(causes)} separate causes." if len(causes) > 1 else ""
    summary = f"Likely cause: {reports.title(causes[0])}.{others}"
    return {
        "summary": summary,
        "causes": _describe(ctx, causes, graph, watch, now),
        "notes": notes,
        **columns,
    }


def _watched(ctx: ToolContext, watch: Watch, *, alerted: bool) -> tuple[list[Series], list[str]]:
    """One failed query does not blind the others, and an alert is acted on even with no metrics."""
    found: list[Series] = []
    notes: list[str] = []
    window = {"end": ctx.now.timestamp(), "lookback": watch.lookback, "step": watch.step}
    for name, query in watch.queries.items():
        try:
            series, warnings = query_range(ctx.settings, query, name=name, **window) if query else ([], [])
        except ToolError as error:
            series, warnings = [], [str(error)]
        except RetryLater as error:
            if not alerted:
                raise
            return found, [*notes, str(error)]
        found += series
        notes += [warning for warning in warnings if warning not in notes]
    if not (found or alerted):
        raise ToolError(" ".join(notes) or "Nothing is watched. Set `queries` to PromQL by name.")
    return found, notes


def _describe(
    ctx: ToolContext, causes: Sequence[Cause], graph: Graph, watch: Watch, now: float
) -> list[dict[str, Any]]:
    """Also attaches the plots, and the incidents that may be opened."""
    latest = latest_incidents(ctx)
    known = [_covering(cause.root, latest, graph) for cause in causes]
    # Where there are too many, those that have an incident give way.
    ranks = sorted(sorted(range(len(causes)), key=lambda rank: bool(known[rank]))[:_MOST_CAUSES])
    described, proposals = [], []
    for rank in ranks:
        cause, incident = causes[rank], known[rank]
        root, affected = cause.root, [trouble.service for trouble in cause.affected]
        evidence, picture = reports.evidence(cause), _attach_plot(ctx, cause, rank + 1, now)
        if incident is None:
            incident = Incident(
                service=root.service,
                number=latest[root.service].number + 1 if root.service in latest else 1,
                title=reports.title(cause),
                report=reports.report(cause, evidence, picture, ctx),
                affected=affected,
                seen=now,
                earliest=min(trouble.began for trouble in (root, *cause.affected)) - watch.recent,
                latest=now + watch.same_incident_for,
            )
            proposals.append(incident)
        facts = {
            "service": root.service,
            "began": stamp(root.began),
            "affected": affected,
            "evidence": evidence,
        }
        described.append(facts | {"plot": picture, "incident": incident.id, "new": not known[rank]})
    if proposals:
        ctx.attach(PROPOSALS, Proposals(incidents=proposals).model_dump_json(indent=2))
    return described


def _covering(root: Trouble, latest: Mapping[str, Incident], graph: Graph) -> Incident | None:
    needs = reach(graph, root.service)
    own_first = sorted(latest.values(), key=lambda incident: incident.service != root.service)
    return next((one for one in own_first if one.covers(root.service, root.began, needs)), None)


def _attach_plot(ctx: ToolContext, cause: Cause, rank: int, now: float) -> str | None:
    panels = [
        Panel(symptom.series, [symptom.start], trouble.deploy)
        for trouble in (cause.root, *cause.affected)
        for symptom in trouble.symptoms[: 3 if trouble is cause.root else 1]
    ]
    if not panels:
        return None
    name = f"{rank}-{re.sub(r'[^a-z0-9]+', '-', cause.root.service).strip('-') or 'cause'}.png"
    began = min(panel.series.times[panel.marks[0]] for panel in panels)
    step = max(symptom.step for trouble in (cause.root, *cause.affected) for symptom in trouble.symptoms)
    ctx.attach(name, plot(panels, since=began - max(3 * (now - began), 60 * step)))
    return name
