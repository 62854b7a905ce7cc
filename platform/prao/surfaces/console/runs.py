"""Runs: the list, one run as it unfolds, and changing its course."""

from contextlib import suppress
from itertools import zip_longest
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import Query, Response
from pydantic_core import to_json

from prao.base.errors import ArchiveUnavailable, InvalidInput, NotFound
from prao.base.values import fingerprint
from prao.client.client import Client
from prao.run.undo import stops_retry
from prao.run.views import ENDED, Run
from prao.surfaces.console.conversation import Turn, news_in, turns_in
from prao.surfaces.console.listing import Listing
from prao.surfaces.console.routing import UNCHANGED, by_htmx, new_router
from prao.surfaces.console.urls import url
from prao.surfaces.console.values import Place
from prao.surfaces.console.visits import Admin, Reader, Steerer, Visit
from prao.surfaces.http.access import Caller
from prao.surfaces.http.runs import download

routes = new_router()

FILTERS = ("search", "agent", "status", "subject", "since", "until")
_PAGE, _ENTRIES, _CHILDREN = 30, 300, 50
_Seq = Annotated[int, Query(ge=0, le=10**9)]
_Path = Annotated[str, Query(pattern=r"^([0-9]{1,9}\.)*[0-9]{0,9}$")]
_Form = Literal["", "whole", "written", "json"]


@routes.get("/runs")
def runs(visit: Reader) -> Response:
    listing, fault = Listing.of(visit, *FILTERS), None
    try:
        found, older = visit.lister.runs_page(listing.cursor, _PAGE, **listing.filters)
    except (InvalidInput, ArchiveUnavailable) as error:
        found, older, fault = [], None, str(error)
    agents = [each.name for each in visit.client.agents()]
    return visit.page("runs.html", runs=found, listing=listing, agents=agents, older=older, fault=fault)


@routes.get("/runs/{run_id}")
def run(visit: Reader, run_id: str) -> Response:
    return visit.page("run.html", **_state(visit, run_id, after=0))


@routes.get("/runs/{run_id}/changes")
def changes(visit: Reader, run_id: str, after: _Seq = 0, seen: str = "") -> Response:
    """Only the parts that have changed are drawn again, so that what has been opened stays open."""
    state = _state(visit, run_id, after)
    changed = [now != before for now, before in zip_longest(state["version"].split("."), seen.split("."))]
    if not (any(changed) or state["entries"]):
        return Response(status_code=UNCHANGED)
    return visit.page("run_changes.html", **state, new_standing=changed[0], new_results=changed[1])


@routes.get("/runs/{run_id}/prompts/{seq}")
def prompt(visit: Reader, run_id: str, seq: int) -> Response:
    """`seq` is that of the model call's entry in the trace."""
    turns = _turns(visit.client, run_id)
    turn = next((each for each in turns if each.call.seq == seq), None)
    if turn is None:
        raise NotFound(f"Step {seq} of this run did not call a model.")
    sent = visit.client.prompts(run_id)[turn.number - 1]
    if by_htmx(visit.request):
        return visit.page("prompt_news.html", run_id=run_id, seq=seq, messages=news_in(sent))
    return visit.page("prompt.html", run_id=run_id, prompt=sent, turn=turn, turns=turns)


@routes.get("/runs/{run_id}/values/{source}")
def value(
    visit: Reader, run_id: str, source: str, path: _Path = "", page: _Seq = 0, form: _Form = ""
) -> Response:
    """One page of a value. With `form`, a text `whole` or as it was `written`, or a download as `json`."""
    place = Place(run_id, source, tuple(map(int, filter(None, path.split(".")))))
    found = place.find_in(_source(visit.client, run_id, source))
    if form == "json":
        saved = {"Content-Disposition": 'attachment; filename="value.json"'}
        return Response(to_json(found, indent=2), headers=saved, media_type="application/json")
    return visit.page("value.html", it=found, at=place, page=page, form=form)


@routes.get("/runs/{run_id}/files/{name}")
def attachment(visit: Reader, run_id: str, name: str) -> Response:
    return download(Caller(visit.token, visit.client), run_id, name)


@routes.post("/runs/{run_id}/cancel")
def cancel(visit: Steerer, run_id: str) -> Response:
    return visit.redirect(url("runs", visit.client.cancel(run_id, by=visit.token.name).id))


@routes.post("/runs/{run_id}/retry")
def retry(visit: Steerer, run_id: str) -> Response:
    return visit.redirect(url("runs", visit.client.retry(run_id, latest=bool(visit.text("latest"))).id))


@routes.post("/runs/{run_id}/undo")
def undo(visit: Admin, run_id: str) -> Response:
    return visit.redirect(url("runs", visit.client.undo(run_id, timeout=0).id))


def _state(visit: Visit, run_id: str, after: int) -> dict[str, Any]:
    # The run is read first: if it has ended, the trace that follows is whole.
    client = visit.client
    run = client.get(run_id)
    trace = list(client.trace(run.id, after=after))
    entries, more = trace[:_ENTRIES], len(trace) > _ENTRIES
    until = after + len(entries)
    spoke = any(entry.type == "model_call" for entry in entries)
    writing = client.unfinished_text(run.id, until) if run.status == "running" and not more else ""
    children, undo = _children(client, run), _gotten(client, run.undone_by)
    archived = run.status in ENDED and client.is_archived(run.id)
    drafts = [call.id for call in run.calls if call.status == "drafted"]
    standing = (run.status, run.waiting_for, run.cancelling, run.escalation_id, undo and undo.status)
    results = (run.ended_at, run.reply, run.files, drafts, run.decisions, [each.status for each in children])
    parts = (standing, (*results, len(run.signal.messages)), writing)
    return {
        "run": run,
        "entries": entries,
        "more": more,
        "after": until,
        "turns": [each for each in _turns(client, run.id) if after < each.call.seq <= until] if spoke else [],
        "writing": writing,
        "children": children,
        "undo": undo,
        "ending": trace[-1].data.get("message") if trace and trace[-1].type == "ended" else None,
        "may_undo": run.status in ENDED and _has_writes_left(client, run, undo),
        "archived": archived,
        **_retries(client, run, undo, archived),
        "version": ".".join(fingerprint(repr(part))[:12] for part in parts),
        "flower_link": not archived and visit.flower_url and _in_flower(visit.flower_url, run.id),
    }


def _turns(client: Client, run_id: str) -> list[Turn]:
    return turns_in(list(client.trace(run_id)), client.replies(run_id))


def _source(client: Client, run_id: str, source: str) -> Any:
    kind, _, name = source.partition(".")
    run = client.get(run_id)
    match kind:
        case "output":
            return run.output
        case "request":
            return [{"text": each.text, "data": each.data} for each in (run.signal, *run.signal.messages)]
        case "call" if call := next((each for each in run.calls if each.id == name), None):
            return {"arguments": call.args} | (
                {"error": call.error} if call.error else {"result": call.result}
            )
        case "step" if entry := next((each for each in client.trace(run.id) if str(each.seq) == name), None):
            return entry.data
        case "reply" if turn := next(
            (each for each in _turns(client, run.id) if str(each.number) == name), None
        ):
            return [turn.reply.text, *(each.malformed or each.args for each in turn.reply.requests)]
        case "file" if name in run.files:
            return client.files(run.id)[name].decode(errors="replace")
    raise NotFound("The run has no such value yet.")


def _has_writes_left(client: Client, run: Run, undo: Run | None) -> bool:
    if run.undo_of or (undo and undo.status not in ENDED):
        return False
    tools = (tool for each in client.agents() if each.name == run.agent for tool in each.tools)
    undoable = {tool.name for tool in tools if tool.undoable}
    undone = {each["call"] for each in undo.output["undone"]} if undo and undo.output else set()
    return any(
        each.status == "done" and each.tool in undoable and each.id not in undone for each in run.calls
    )


def _retries(client: Client, run: Run, undo: Run | None, archived: bool) -> dict[str, bool]:
    """Which kinds of retry could work."""
    reversed_some = undo and (stops_retry(undo) or (undo.output and undo.output["undone"]))
    if run.status not in ("failed", "escalated") or reversed_some or archived:
        return {"may_retry": False, "may_start_over": False}
    hopeless = run.failure and run.failure.reason in ("invalid_input", "unknown_agent", "not_undone")
    today = next((each.version for each in client.agents() if each.name == run.agent), None)
    return {
        "may_retry": run.status == "failed" and not hopeless,
        "may_start_over": bool(today and run.agent_version) and not run.undo_of,
    }


def _gotten(client: Client, run_id: str | None) -> Run | None:
    with suppress(NotFound, ArchiveUnavailable):  # runs expire one by one
        return client.get(run_id) if run_id else None
    return None


def _children(client: Client, run: Run) -> list[Run]:
    return list(filter(None, (_gotten(client, child_id) for child_id in run.children[:_CHILDREN])))


def _in_flower(flower_url: str, run_id: str) -> str:
    # Flower's address has no place for a search by argument, but it puts `name` into its search as it is.
    return f"{flower_url.rstrip('/')}/tasks?name={quote(f'{run_id} OR args:{run_id}', safe='')}"
