"""Agents, their figures, and the fleet's metrics."""

from fastapi import APIRouter, HTTPException
from fastapi.responses import PlainTextResponse

from prao.agent.definitions import AgentInfo
from prao.client.controls import AgentState
from prao.store.stats import AgentStats
from prao.surfaces.http.access import Admin, Reader
from prao.surfaces.http.lists import Page
from prao.surfaces.metrics import exposition

routes = APIRouter(tags=["operations"])


@routes.get("/v1/agents")
def agents(caller: Reader) -> Page[AgentInfo]:
    return Page(items=caller.client.agents())


@routes.get("/v1/agents/{agent}/state")
def agent_state(caller: Reader, agent: str) -> AgentState:
    """Whether it is paused or retired, and how many of its runs are live.

    Other tenants show only to an admin.
    """
    if caller.client.tenant is None and not caller.token.may("admin"):
        raise HTTPException(403, "With no tenant, this covers every tenant. Use a token with the role admin.")
    return caller.client.agent_state(agent)


@routes.post("/v1/agents/{agent}/pause")
def pause(caller: Admin, agent: str) -> AgentState:
    """Stop the agent's runs: those of the caller's tenant or, with no tenant, of all."""
    return caller.client.pause(agent, by=caller.token.name)


@routes.post("/v1/agents/{agent}/resume")
def resume(caller: Admin, agent: str) -> AgentState:
    """Lift the pause. With no tenant, also bring a retired agent back."""
    return caller.client.resume(agent)


@routes.post("/v1/agents/{agent}/retire")
def retire(caller: Admin, agent: str) -> AgentState:
    """Stop the agent's triggers, and refuse new jobs for it."""
    return caller.client.retire(agent)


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
