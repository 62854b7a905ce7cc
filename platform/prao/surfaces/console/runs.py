"""Runs: the list, one run as it unfolds, and changing its course."""

from contextlib import suppress
from itertools import islice
from typing import Annotated, Any
from urllib.parse import quote

from fastapi import Query, Response

from prao.base.errors import NotFound
from prao.base.values import fingerprint
from prao.client.client import Client
from prao.run.views import Run
from prao.surfaces.console.rendering import url
from prao.surfaces.console.routing import UNCHANGED, new_router
from prao.surfaces.console.visits import Admin, Reader, Steerer, Visit
from prao.surfaces.http.access import Caller
from prao.surfaces.http.runs import download

routes = new_router()

_PAGE, _ENTRIES, _CHILDREN = 30, 300, 50
_Seq = Annotated[int, Query(ge=0, le=10**9)]


@routes.get("/runs")
def runs(visit: Reader, agent: str = "", status: str = "", subject: str = "", cursor: str = "") -> Response:
    chosen = {"agent": agent, "status": status, "subject": subject.strip()}
    wanted = {name: value or None for name, value in chosen.items()}
    found, older = visit.client.runs_page(cursor or None, _PAGE, **wanted)
    agents = [each.name for each in visit.client.agents()]
    return visit.page("runs.html", runs=found, chosen=chosen, agents=agents, cursor=cursor, older=older)


@routes.get("/runs/{run_id}")
def run(visit: Reader, run_id: str) -> Response:
    return visit.page("run.html", **_state(visit, run_id, after=0))


@routes.get("/runs/{run_id}/changes")
def changes(visit: Reader, run_id: str, after: _Seq = 0, seen: str = "") -> Response:
    state = _state(visit, run_id, after)
    if state["version"] == seen and not state["entries"]:
        return Response(status_code=UNCHANGED)
    return visit.page("run_changes.html", **state)


@routes.get("/runs/{run_id}/prompts/{seq}")
def prompt(visit: Reader, run_id: str, seq: int) -> Response:
    """`seq` is that of the model call's entry in the trace."""
    calls = [entry.seq for entry in visit.client.trace(run_id) if entry.type == "model_call"]
    if seq not in calls:
        raise NotFound(f"Step {seq} of this run did not call a model.")
    sent = visit.client.prompts(run_id)[calls.index(seq)]
    return visit.page("prompt.html", run_id=run_id, prompt=sent, number=calls.index(seq) + 1, of=len(calls))


@routes.get("/runs/{run_id}/files/{name}")
def attachment(visit: Reader, run_id: str, name: str) -> Response:
    return download(Caller(visit.token, visit.client), run_id, name)


@routes.post("/runs/{run_id}/cancel")
def cancel(visit: Steerer, run_id: str) -> Response:
    return visit.redirect(url("runs", visit.client.cancel(run_id, by=visit.token.name).id))


@routes.post("/runs/{run_id}/retry")
def retry(visit: Steerer, run_id: str) -> Response:
    return visit.redirect(url("runs", visit.client.retry(run_id).id))


@routes.post("/runs/{run_id}/undo")
def undo(visit: Admin, run_id: str) -> Response:
    return visit.redirect(url("runs", visit.client.undo(run_id, timeout=0).id))


def _state(visit: Visit, run_id: str, after: int) -> dict[str, Any]:
    # The run is read first: if it has ended, the trace that follows is whole.
    run = visit.client.get(run_id)
    entries = list(islice(visit.client.trace(run.id, after=after), _ENTRIES + 1))
    children = _children(visit.client, run)
    return {
        "run": run,
        "entries": entries[:_ENTRIES],
        "more": len(entries) > _ENTRIES,
        "after": after + len(entries[:_ENTRIES]),
        "children": children,
        "version": fingerprint(run.status, run.waiting_for, [child.status for child in children]),
        "flower_link": visit.flower_url and _in_flower(visit.flower_url, run.id),
    }


def _children(client: Client, run: Run) -> list[Run]:
    children = []
    for child_id in run.children[:_CHILDREN]:
        with suppress(NotFound):  # it ended first, so it expires first
            children.append(client.get(child_id))
    return children


def _in_flower(flower_url: str, run_id: str) -> str:
    # Flower's address has no place for a search by argument, but it puts `name` into its search as it is.
    return f"{flower_url.rstrip('/')}/tasks?name={quote(f'{run_id} OR args:{run_id}', safe='')}"
