"""The reports of backtests. Making one needs the changed agent's code, so `prao backtest` does that."""

from fastapi import APIRouter

from prao.run.backtests import Backtest
from prao.surfaces.http.access import Reader
from prao.surfaces.http.lists import Page

routes = APIRouter(tags=["operations"])


@routes.get("/v1/backtests")
def backtests(caller: Reader, agent: str | None = None) -> Page[Backtest]:
    """Those of the last week, newest first, without their runs."""
    return Page(items=caller.client.backtests(agent=agent))


@routes.get("/v1/backtests/{id}")
def backtest_report(caller: Reader, id: str) -> Backtest:
    return caller.client.backtest_report(id)
