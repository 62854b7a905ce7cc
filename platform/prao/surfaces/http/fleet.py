"""Agents, their figures, and the fleet's metrics."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse

from prao.agent.definitions import AgentInfo
from prao.store.stats import AgentStats
from prao.surfaces.http.access import Reader
from prao.surfaces.http.lists import Page
from prao.surfaces.metrics import exposition

routes = APIRouter(tags=["operations"])


@routes.get("/v1/agents")
def agents(caller: Reader) -> Page[AgentInfo]:
    return Page(items=caller.client.agents())


@routes.get("/v1/stats")
def stats(caller: Reader) -> Page[AgentStats]:
    """For each agent, over the retention period."""
    return Page(items=caller.client.stats())


@routes.get("/metrics", response_class=PlainTextResponse)
def metrics(caller: Reader) -> PlainTextResponse:
    """For Prometheus."""
    if caller.token.tenant:
        raise HTTPException(403, "Metrics cover every tenant. Use a token that has none.")
    return PlainTextResponse(exposition(caller.client.fleet()), media_type="text/plain; version=0.0.4")
