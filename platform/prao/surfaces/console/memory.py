"""Memory: looking through what an agent has learned, and taking it back."""

from typing import Any, cast

from fastapi import Response

from prao.agent.definitions import AgentInfo
from prao.memory.records.procedures import ReviewDecision
from prao.surfaces.console.graph import graph_around
from prao.surfaces.console.rendering import url
from prao.surfaces.console.routing import new_router
from prao.surfaces.console.visits import Admin, Reader, Visit

routes = new_router()

_EPISODES, _FACTS, _ENTRIES = 30, 60, 200


@routes.get("/memory")
def choose(visit: Reader) -> Response:
    return visit.page("memory.html", agents=_remembering(visit))


@routes.get("/memory/{agent}")
def episodes(visit: Reader, agent: str, query: str = "", subject: str = "", forgot: bool = False) -> Response:
    memory, about = visit.client.memory(agent), subject.strip()
    found = memory.recall(query, subject=about or None, limit=_EPISODES)
    decisions = memory.decisions(about) if about else []
    shown = {"episodes": found, "decisions": decisions, "forgot": forgot}
    return _page(visit, agent, "episodes", query=query, subject=about, **shown)


@routes.get("/memory/{agent}/facts")
def facts(visit: Reader, agent: str, entity: str = "", query: str = "") -> Response:
    memory, entity = visit.client.memory(agent), entity.strip()
    if entity:
        found = memory.facts(entity, hops=2, limit=_FACTS)
    else:
        found = memory.facts(query=query.strip() or None, limit=_FACTS)
    graph = graph_around(entity, found) if entity else None
    return _page(visit, agent, "facts", facts=found, graph=graph, entity=entity, query=query)


@routes.get("/memory/{agent}/procedures")
def procedures(visit: Reader, agent: str) -> Response:
    found = visit.client.memory(agent).procedures(retired=True)
    order = ["proposed", "flagged", "active", "retired"]
    return _page(visit, agent, "procedures", procedures=sorted(found, key=lambda p: order.index(p.status)))


@routes.post("/memory/{agent}/procedures/{procedure_id}")
def review(visit: Admin, agent: str, procedure_id: str) -> Response:
    visit.client.memory(agent).review_procedure(procedure_id, cast(ReviewDecision, visit.text("verdict")))
    return visit.redirect(url("memory", agent, "procedures"))


@routes.get("/memory/{agent}/lists")
def lists(visit: Reader, agent: str, query: str = "") -> Response:
    memory, wanted = visit.client.memory(agent), query.strip().casefold()
    found = {
        name: [entry for entry in memory.learned(name).entries() if wanted in entry.value]
        for name in memory.learned_lists()
    }
    return _page(visit, agent, "lists", lists=found, query=query, most=_ENTRIES)


@routes.post("/memory/{agent}/lists")
def unlearn(visit: Admin, agent: str) -> Response:
    visit.client.memory(agent).learned(visit.text("list")).remove(visit.text("remove"))
    return visit.redirect(url("memory", agent, "lists"))


@routes.post("/memory/{agent}/forget")
def forget(visit: Admin, agent: str) -> Response:
    visit.client.memory(agent).forget(run_id=visit.text("run_id"))
    return visit.redirect(url("memory", agent, forgot=1))


def _page(visit: Visit, agent: str, tab: str, **context: Any) -> Response:
    return visit.page(f"memory_{tab}.html", agent=agent, tab=tab, **context)


def _remembering(visit: Visit) -> list[AgentInfo]:
    return [each for each in visit.client.agents() if each.config.get("memory", True) not in (None, False)]
