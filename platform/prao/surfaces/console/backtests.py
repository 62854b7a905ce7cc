"""A backtest's report: which past runs would have gone otherwise, and where."""

from collections import Counter
from typing import Annotated, Literal

from fastapi import Query, Response

from prao.surfaces.console.routing import new_router
from prao.surfaces.console.visits import Reader

routes = new_router()

_PAGE = 50


@routes.get("/backtests/{report_id}")
def report(
    visit: Reader,
    report_id: str,
    verdict: Literal["", "different", "unjudged", "same"] = "",
    page: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    found = visit.client.backtest_report(report_id)
    chosen = verdict or ("different" if found.different else "unjudged" if found.unjudged else "same")
    runs = [each for each in found.runs if each.verdict == chosen]
    # Those that would write something else matter most.
    runs.sort(key=lambda each: ("writes" not in each.differences, "approvals" not in each.differences))
    return visit.page(
        "backtest.html",
        report=found,
        verdict=chosen,
        runs=runs[page * _PAGE : (page + 1) * _PAGE],
        page=page,
        more=len(runs) > (page + 1) * _PAGE,
        aspects=Counter(aspect for each in runs for aspect in each.differences).most_common(),
    )
