"""The tools that look for anomalies, in files and in Prometheus. Points never leave them in bulk."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field, ValidationError

from prao import ToolContext, ToolError, tool
from prao.connectors.documents import read_each
from prao.kit import Duration, validation_message
from prao.tables import Spelling

from .detector import WARM_UP, Anomaly, detect
from .files import Reading, read_series
from .plot import Panel, plot
from .prometheus import query_range
from .series import Series, stamp

_MOST_SHOWN = 20


def series_in_files(ctx: ToolContext, files: Sequence[str]) -> Reading:
    """A file that cannot be read is a note, as long as another can."""
    try:
        spelling = Spelling.model_validate({**ctx.settings, **ctx.signal.data})
    except ValidationError as error:
        raise ToolError(f"The file cannot be read as asked: {validation_message(error)}.") from None
    several = len(files) > 1
    read, unread = read_each(ctx, files, partial(read_series, spelling=spelling, one_of_several=several))
    whole = Reading(notes=[f"Left out: {why}" for why in unread.values()])
    for name, reading in read.items():
        whole.series += [
            replace(one, metric=f"{one.metric} ({name})") if several else one for one in reading.series
        ]
        whole.notes += reading.notes
        whole.columns += reading.columns
    return whole


def too_short(series: Sequence[Series]) -> list[str]:
    names = [one.name for one in series if len(one.values) <= WARM_UP]
    listed = ", ".join(names[:5]) + (f" and {len(names) - 5:,} more" if len(names) > 5 else "")
    return [f"Too short to judge, as the first {WARM_UP} points only teach: {listed}."] if names else []


@tool(effect="read", kind="analysis", timeout=600)
def find_anomalies(ctx: ToolContext, files: Annotated[list[str], Field(min_length=1)]) -> dict[str, Any]:
    """Find the anomalies in tables of timestamp and value that came with the job, and attach a plot.

    Each is judged from earlier points only. Scores run from 0.5 to 1.
    """
    reading = series_in_files(ctx, files)
    series = reading.series
    found = [(one, detect(one.times, one.values)) for one in series]
    rows = [
        (one.times[anomaly.index], _row(one, anomaly) | ({"series": one.name} if len(series) > 1 else {}))
        for one, anomalies in found
        for anomaly in anomalies
    ]
    found.sort(key=lambda pair: not pair[1])
    ctx.attach("anomalies.png", plot([Panel(one, [each.index for each in its]) for one, its in found]))
    return {
        "anomalies": [row for _, row in sorted(rows, key=lambda pair: pair[0])],
        "points": sum(len(one.values) for one in series),
        "services": len({one.service for one in series if one.service}),
        "columns": reading.columns,
        "notes": reading.notes + too_short(series),
    }


@tool(effect="read", timeout=120, retries=2)
def query_metrics(
    ctx: ToolContext,
    query: Annotated[str, Field(pattern=r"\S", max_length=10_000)],
    lookback: Duration = 21_600,
    step: Duration = 60,
) -> dict[str, Any]:
    """Run a PromQL query over the last `lookback` (such as 6h), with a point each `step` (such as 1m).

    Gives each series' lowest, highest and latest value and its latest anomalies, for at most 20 series.
    Wrap counters in rate().
    """
    series, notes = query_range(ctx.settings, query, end=ctx.now.timestamp(), lookback=lookback, step=step)
    summaries = [
        {
            "series": one.name,
            "lowest": min(one.values),
            "highest": max(one.values),
            "latest": one.values[-1],
            "anomalies": [_row(one, anomaly) for anomaly in detect(one.times, one.values)[-3:]],
        }
        for one in series[:_MOST_SHOWN]
    ]
    if len(series) > _MOST_SHOWN:
        notes.append(f"These are {_MOST_SHOWN} of {len(series)} series. Narrow the query to see others.")
    return {"series": summaries, "notes": notes + too_short(series[:_MOST_SHOWN])}


def _row(series: Series, anomaly: Anomaly) -> dict[str, Any]:
    at, value = series.times[anomaly.index], series.values[anomaly.index]
    return {"at": stamp(at), "value": value, "score": round(anomaly.score, 3)}
