"""The web console: a thin layer over the client. docs/console.md is its manual."""

from fastapi import APIRouter

from prao.surfaces.console import agents, assets, backtests, bulk, fleet, inbox, login, memory, runs

PARTS = (login, inbox, runs, bulk, agents, backtests, memory, fleet, assets)

routes = APIRouter()
for part in PARTS:
    routes.include_router(part.routes)
