"""What agents know. Reading takes the right to read; changing it is for admins, as it steers later runs."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from prao.memory.records.episodes import Episode, Scalar
from prao.memory.records.facts import Fact
from prao.memory.records.procedures import Procedure, ReviewDecision
from prao.memory.records.writes import Entry
from prao.run.decisions import Decision
from prao.surfaces.http import bodies
from prao.surfaces.http.access import Admin, Reader
from prao.surfaces.http.jobs import Share
from prao.surfaces.http.lists import Limit, Page

routes = APIRouter(prefix="/v1", tags=["memory"])


class NewEpisode(bodies.Body):
    text: str
    subject: str | None = None
    at: str | None = None
    outcome: Scalar = None
    fields: dict[str, Any] | None = None
    id: str | None = None
    """An episode with the same id and subject is replaced."""


class NewFact(bodies.Body):
    entity: str
    predicate: str
    value: Any
    subject: str | None = None
    confidence: Share = 1
    at: str | None = None
    exclusive: bool = False
    """It supersedes the older values of this entity's predicate."""


class Review(bodies.Body):
    verdict: ReviewDecision


class Recorded(BaseModel):
    id: str


class Erased(BaseModel):
    runs: int


@routes.get("/memory/{agent}/episodes")
def recall(
    caller: Reader,
    agent: str,
    query: str,
    subject: str | None = None,
    since: Annotated[str | None, Query(description="A time, or a duration such as 30d.")] = None,
    limit: Limit = 10,
) -> Page[Episode]:
    """The episodes that best answer the query."""
    return Page(items=caller.client.memory(agent).recall(query, subject=subject, since=since, limit=limit))


@routes.post("/memory/{agent}/episodes", status_code=201, openapi_extra=bodies.documented(NewEpisode))
async def record(request: Request, caller: Admin, agent: str) -> Recorded:
    episode = dict(await bodies.read_as(NewEpisode, request))
    return Recorded(id=await run_in_threadpool(lambda: caller.client.memory(agent).record(**episode)))


@routes.get("/memory/{agent}/facts")
def facts(
    caller: Reader,
    agent: str,
    entity: str | None = None,
    query: str | None = None,
    subject: str | None = None,
    hops: Annotated[int, Query(ge=1, le=3)] = 1,
    as_of: str | None = None,
    limit: Limit = 100,
) -> Page[Fact]:
    """What holds within `hops` of an entity, or best answers a query, or else is newest."""
    memory = caller.client.memory(agent)
    return Page(items=memory.facts(entity, subject=subject, query=query, hops=hops, as_of=as_of, limit=limit))


@routes.post("/memory/{agent}/facts", status_code=204, openapi_extra=bodies.documented(NewFact))
async def assert_fact(request: Request, caller: Admin, agent: str) -> None:
    fact = dict(await bodies.read_as(NewFact, request))
    await run_in_threadpool(lambda: caller.client.memory(agent).assert_fact(**fact, source=caller.token.name))


@routes.get("/memory/{agent}/procedures")
def procedures(caller: Reader, agent: str, retired: bool = False) -> Page[Procedure]:
    """The most trusted first."""
    return Page(items=caller.client.memory(agent).procedures(retired=retired))


@routes.post("/memory/{agent}/procedures/{id}/review", openapi_extra=bodies.documented(Review))
async def review_procedure(request: Request, caller: Admin, agent: str, id: str) -> Procedure:
    review = await bodies.read_as(Review, request)
    return await run_in_threadpool(lambda: caller.client.memory(agent).review_procedure(id, review.verdict))


@routes.get("/memory/{agent}/lists/{name}")
def learned(caller: Reader, agent: str, name: str) -> Page[Entry]:
    """The entries of a learned list."""
    return Page(items=caller.client.memory(agent).learned(name).entries())


@routes.get("/memory/{agent}/decisions")
def decisions(caller: Reader, agent: str, subject: str) -> Page[Decision]:
    return Page(items=caller.client.memory(agent).decisions(subject))


@routes.delete("/memory/{agent}/runs/{id}", status_code=204)
def forget(caller: Admin, agent: str, id: str) -> None:
    """Take back all that a run has taught the agent."""
    caller.client.memory(agent).forget(id)


@routes.delete("/subjects")
def erase(caller: Admin, subject: str) -> Erased:
    """Remove a subject's runs, events, decisions and memory."""
    return Erased(runs=caller.client.erase(subject=subject))
