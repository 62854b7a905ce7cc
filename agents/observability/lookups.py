"""The tools with which a suspected cause is tested. They read the job's files, or else Prometheus."""

import json
import re
from bisect import bisect_left
from contextlib import suppress
from datetime import datetime
from statistics import median
from typing import Annotated, Any

from pydantic import Field, TypeAdapter, ValidationError

from prao import NothingFound, RetryLater, ToolContext, ToolError, tool
from prao.kit import in_utc, validation_message

from .diagnosis import Watch
from .estate import Deployment, Name, dependency_graph, known_deploys
from .prometheus import NoNumbers, query_range
from .scanning import series_in_files
from .series import Series, clock, figure, service_name
from .symptoms import MOST_LAG, shift_of

_DAY = 86_400
_MOST_SERIES, _MOST_NAMES, _MOST_DEPLOYS = 20, 150, 10
_BEFORE, _AFTER = 150, 600
"""In steps."""
_FEWEST_BEFORE = 10


@tool(effect="read", timeout=120, retries=2)
def describe_service(ctx: ToolContext, service: Name) -> dict[str, Any]:
    """What a service calls, what calls it, its deploys of the last day, and the names of all its metrics.

    `select_with` is the PromQL label that picks this service's series.
    """
    service, job = service_name(service), ctx.signal.data
    graph, now = dependency_graph(ctx, job.get("dependencies") or {}), ctx.now.timestamp()
    if job.get("files"):
        series = series_in_files(ctx, job["files"]).series
        now = max(one.times[-1] for one in series)
        metrics = {
            "metrics": [one.metric for one in series if one.service == service][:_MOST_NAMES],
            "all_services": sorted({one.service for one in series})[:_MOST_NAMES],
        }
    else:
        metrics = _in_prometheus(ctx, service)
    try:
        given = TypeAdapter(list[Deployment]).validate_python(job.get("deploys") or [])
    except ValidationError as error:
        raise ToolError(f"Correct the job's `deploys`: {validation_message(error)}.") from None
    deploys = {*known_deploys(ctx, now - _DAY), *(one.as_deploy() for one in given)}
    own = sorted((one for one in deploys if one.service == service), key=lambda one: -one.at)
    return {
        "calls": sorted(graph.get(service, ())),
        "called_by": sorted(caller for caller, needs in graph.items() if service in needs),
        "deploys": [{"version": one.version, "at": clock(one.at)} for one in own[:_MOST_DEPLOYS]],
        **metrics,
    }


def _in_prometheus(ctx: ToolContext, service: str) -> dict[str, Any]:
    step = Watch.of(ctx).step
    window: dict[str, Any] = {"end": ctx.now.timestamp(), "lookback": 60 * step, "step": step}
    for label in ctx.settings.get("service_labels") or ("service", "job"):
        selector = f"{label}=~{json.dumps(f'(?i){re.escape(service)}', ensure_ascii=False)}"
        with suppress(NoNumbers):
            found, _ = query_range(ctx.settings, f"count by (__name__) ({{{selector}}})", **window)
            # Every program has the metrics of its runtime, which seldom explain anything.
            names = sorted((one.metric for one in found), key=lambda name: (_is_generic(name), name))
            more = [f"and {len(names) - _MOST_NAMES} more"] if len(names) > _MOST_NAMES else []
            return {"metrics": names[:_MOST_NAMES] + more, "select_with": selector}
    return {"metrics": []}


def _is_generic(metric: str) -> bool:
    return metric.startswith(("go_", "python_", "jvm_", "nodejs_", "promhttp_", "scrape_"))


@tool(effect="read", timeout=120)
def compare_metric(
    ctx: ToolContext, query: Annotated[str, Field(pattern=r"\S", max_length=10_000)], at: datetime
) -> dict[str, Any]:
    """Say whether each series of a query `rose`, `fell` or was `steady` around the time `at`, and from when.

    `query` is PromQL: wrap counters in rate(). If the job came with files, `query` is instead words of the
    series' names, such as "payments" or "payments latency_ms". It gives at most 20 series.
    A change counts only if it lasts, and is over 10% and well beyond the series' usual scatter.
    """
    moment, notes = in_utc(at).timestamp(), list[str]()
    if ctx.signal.data.get("files"):
        words, everything = query.casefold().split(), series_in_files(ctx, ctx.signal.data["files"]).series
        series = [one for one in everything if all(word in one.name.casefold() for word in words)]
        if not series:
            raise NothingFound(
                "No series in the files has all these words. describe_service lists the names."
            )
    else:
        step = Watch.of(ctx).step
        end = min(ctx.now.timestamp(), moment + _AFTER * step)
        lookback = max(0, end - moment) + _BEFORE * step
        try:
            series, notes = query_range(ctx.settings, query, end=end, lookback=lookback, step=step)
        except NoNumbers as error:
            raise NothingFound(str(error)) from None
        except RetryLater as error:  # whoever is on call cannot wait for it
            raise ToolError(str(error)) from None
    compared = sorted((_compared(one, moment) for one in series), key=lambda it: it["change"] == "steady")
    if len(compared) > _MOST_SERIES:
        notes.append(f"These are {_MOST_SERIES} of {len(compared)} series. Narrow the query to see others.")
    return {"series": compared[:_MOST_SERIES], "notes": notes}


def _compared(series: Series, moment: float) -> dict[str, str]:
    # A cause moves before its effects, so the last few points before that moment are no part of the usual.
    first = bisect_left(series.times, moment) - MOST_LAG
    if first < _FEWEST_BEFORE or series.times[-1] < moment:
        change, text = "unknown", "has too few points before or after that time"
    elif shift := shift_of(series, first):
        change = "rose" if shift.now > shift.usual else "fell"
        text = f"{change} from {figure(shift.usual)} to {figure(shift.now)}, starting {clock(shift.began)}"
    else:
        since = series.values[first:]
        spread = f"between {figure(min(since))} and {figure(max(since))}"
        change, text = "steady", f"has no lasting change: about {figure(median(since))}, and {spread}"
    return {"series": series.name, "change": change, "text": text}
