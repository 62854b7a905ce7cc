"""Memory: looking through what an agent has learned, and taking it back."""

from typing import Annotated, Any, cast

from fastapi import Query, Response

from prao.agent.definitions import AgentInfo
from prao.base.values import as_json, as_text
from prao.memory.records.procedures import ReviewDecision
from prao.memory.records.questions import MOST_RESULTS
from prao.surfaces.console.graph import graph_around
from prao.surfaces.console.routing import new_router
from prao.surfaces.console.urls import url
from prao.surfaces.console.visits import Admin, Reader, Visit

routes = new_router()

_LISTED, _ENTRIES, _NEAREST, _RANKED = 50, 200, 10, 500
_Page = Annotated[int, Query(ge=0, le=MOST_RESULTS // _LISTED - 1)]


@routes.get("/memory")
def choose(visit: Reader) -> Response:
    return visit.page("memory.html", agents=_remembering(visit))


@routes.get("/memory/{agent}")
def episodes(
    visit: Reader, agent: str, query: str = "", subject: str = "", forgot: bool = False, page: _Page = 0
) -> Response:
    memory, about = visit.client.memory(agent), subject.strip()
    found = memory.recall(query, subject=about or None, limit=_wanted(page, query))
    texts = [
        f"{each.text} {each.subject or ''} {each.outcome or ''} {as_json(each.fields)}" for each in found
    ]
    shown = {"decisions": memory.decisions(about) if about else [], "forgot": forgot, "subject": about}
    return _page(visit, agent, "episodes", query=query, **shown, **_sorted_out(found, texts, query, page))


@routes.get("/memory/{agent}/facts")
def facts(visit: Reader, agent: str, entity: str = "", query: str = "", page: _Page = 0) -> Response:
    memory, entity = visit.client.memory(agent), entity.strip()
    if entity:
        found, query = memory.facts(entity, hops=2, limit=_wanted(page, "")), ""
    else:
        found = memory.facts(query=query.strip() or None, limit=_wanted(page, query))
    texts = [f"{each.entity} {each.predicate.replace('_', ' ')} {as_text(each.value)}" for each in found]
    shown = _sorted_out(found, texts, query, page)
    graph = graph_around(entity, found[:_LISTED]) if entity and not page else None
    return _page(visit, agent, "facts", graph=graph, entity=entity, query=query, **shown)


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


def _wanted(page: int, query: str) -> int:
    """One more than is shown, to learn whether there are more. A search looks among its best few hundred."""
    return min(MOST_RESULTS, (page + 1) * _LISTED + (_RANKED if query.strip() else 1))


def _sorted_out(found: list[Any], texts: list[str], query: str, page: int) -> dict[str, Any]:
    """Memory ranks all that it has, however far off. Only what has a word of the query is called a match."""
    from prao.memory.episodes.words import words_in

    asked, typed = words_in(query), query.strip().casefold()
    matches: list[Any] = []
    others: list[Any] = []
    for each, text in zip(found, texts, strict=True):
        has_a_word = typed in text.casefold() or not asked.isdisjoint(words_in(text[:100_000]))
        (matches if has_a_word else others).append(each)
    first, end = page * _LISTED, (page + 1) * _LISTED
    more = len(matches) > end
    nearest = [] if more else others[:_NEAREST]
    shown = {"found": matches[first:end], "nearest": nearest, "first": first, "page": page}
    return shown | {"more": more, "at_the_limit": len(found) == MOST_RESULTS and not more}


def _page(visit: Visit, agent: str, tab: str, **context: Any) -> Response:
    return visit.page(f"memory_{tab}.html", agent=agent, tab=tab, **context)


def _remembering(visit: Visit) -> list[AgentInfo]:
    return [each for each in visit.client.agents() if each.config.get("memory", True) not in (None, False)]
