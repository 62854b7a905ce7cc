"""The inbox: a list that keeps itself current, beside one escalation that holds still."""

import json
from contextlib import suppress
from typing import Any

from fastapi import Response

from prao.base.errors import ArchiveUnavailable, Conflict, InvalidInput, NotFound
from prao.base.values import fingerprint, parse_json
from prao.client.client import Client
from prao.run.escalations import REASONS, Escalation
from prao.surfaces.console.forms import ABSENT, Field, fields_for
from prao.surfaces.console.listing import Listing
from prao.surfaces.console.questions import is_about_many
from prao.surfaces.console.routing import UNCHANGED, new_router
from prao.surfaces.console.urls import url
from prao.surfaces.console.visits import Approver, Reader, Visit

routes = new_router()

FILTERS = ("search", "agent", "reason", "status", "since", "until")
_LISTED = 50


@routes.get("/")
def inbox(visit: Reader, at: str = "", answered: str = "") -> Response:
    """`at` is the escalation to show, if it is still listed. `answered` is the one that gets a receipt."""
    queue, receipt = _queue(visit), None
    with suppress(NotFound):
        receipt = _receipt(visit.client, answered) if answered else None
    first = next((each for each in queue["listed"] if each.id == at), None) or next(
        iter(queue["listed"]), None
    )
    if first:
        visit.turn_to(first.tenant)
    shown = _details(visit.client, first) if first else {"escalation": None}
    return _page(visit, **queue, **shown, receipt=receipt, opened=False)


@routes.get("/inbox/changes")
def changes(visit: Reader, listed: str = "", current: str = "", seen: str = "") -> Response:
    """Never redraws an open escalation, which someone may be typing into or about to approve."""
    queue = _queue(visit)
    escalation = visit.client.escalation(current) if current else None
    if _version(queue, escalation) == listed:
        return Response(status_code=UNCHANGED)
    if not escalation:
        return Response(status_code=UNCHANGED, headers={"HX-Refresh": "true"})
    receipt = _receipt(visit.client, current)
    stale = seen != _arguments_seen(escalation)
    shown = {"escalation": escalation, "version": _version(queue, escalation), "seen": seen, "stale": stale}
    return visit.page("inbox_changes.html", **queue, **shown, outcome=receipt)


@routes.get("/inbox/count")
def count(visit: Reader) -> Response:
    return visit.page("inbox_count.html", count=visit.lister.count_escalations(all_tenants=visit.all_tenants))


@routes.get("/inbox/{escalation_id}")
def one(visit: Reader, escalation_id: str) -> Response:
    shown = _details(visit.client, visit.client.escalation(escalation_id))
    return _page(visit, **_queue(visit), **shown, receipt=None, opened=True)


@routes.post("/inbox/{escalation_id}")
def resolve(visit: Approver, escalation_id: str, seen: str = "") -> Response:
    """`seen` stands for the arguments that the page showed."""
    escalation, action = visit.client.escalation(escalation_id), visit.text("action")
    listing = Listing.of(visit, *FILTERS)
    if escalation.status != "open":
        raise Conflict("This has just been closed, so your answer was not sent.")
    if action in ("review", "approve") and seen != _arguments_seen(escalation):
        raise Conflict("The arguments have changed since this page was drawn. Reload it to see them.")
    answer: dict[str, Any] = {"note": visit.text("note").strip() or None}
    if action == "review" and escalation.call:
        return _review(visit, escalation, url("inbox", escalation.id, seen=seen, **listing.view))
    if action == "approve":
        answer |= {"args": _reviewed_edits(visit), "revision": escalation.revision}
    elif action in ("answer", "finish", "happened"):
        value = _fields(escalation).read(visit.form)
        answer["value"] = None if value is ABSENT else value
    following = _following(visit, listing, escalation.id)
    visit.client.resolve(escalation.id, action, by=visit.token.name, **answer)
    return visit.redirect(
        url(**listing.view, at=following, answered=escalation.id, of=visit.of(escalation.tenant))
    )


def _review(visit: Visit, escalation: Escalation, to: str) -> Response:
    proposed, entered = escalation.call.args if escalation.call else {}, _fields(escalation).read(visit.form)
    if not isinstance(entered, dict):
        raise InvalidInput('The arguments must be names with values, such as {"name": "value"}.')
    if removed := [name for name in proposed if name not in entered]:
        raise InvalidInput(f"An edit cannot take an argument away. Give a value for: {', '.join(removed)}.")
    edits = {name: value for name, value in entered.items() if value != proposed.get(name, ABSENT)}
    if not edits:
        raise InvalidInput("Nothing has been changed. To approve the call as it is, close this panel.")
    shown = {"proposed": proposed, "edits": edits, "encoded": json.dumps(edits)}
    return visit.fragment("#review", "review.html", to=to, restarts=bool(escalation.approvals), **shown)


def _reviewed_edits(visit: Visit) -> Any:
    """Only what a review has shown is sent. Fields that come without one are refused, and not passed over."""
    if any(name.startswith("value") for name in visit.form):
        raise InvalidInput("Review the changes before you approve them.")
    try:
        return parse_json(visit.text("edits") or "null")
    except ValueError:
        raise InvalidInput("The changes cannot be read. Review them again.") from None


def _following(visit: Visit, listing: Listing, escalation_id: str) -> str | None:
    """The one that will take this one's place in the list."""
    ids = [
        each.id for each in visit.lister.escalations_page(listing.cursor, _LISTED + 1, **listing.filters)[0]
    ]
    if escalation_id not in ids:
        return None
    place = ids.index(escalation_id)
    return next(iter(ids[place + 1 :] or ids[:place][-1:]), None)


def _page(visit: Visit, **context: Any) -> Response:
    agents = [each.name for each in visit.client.agents()]
    version = _version(context, context["escalation"])
    return visit.page("inbox.html", agents=agents, reasons=REASONS, version=version, **context)


def _queue(visit: Visit) -> dict[str, Any]:
    listing, client = Listing.of(visit, *FILTERS), visit.lister
    queue = {
        "listing": listing,
        "view": listing.view,
        "listed": [],
        "onward": None,
        "total": 0,
        "fault": None,
    }
    try:
        listed, onward = client.escalations_page(listing.cursor, _LISTED, **listing.filters)
    except (InvalidInput, ArchiveUnavailable) as error:
        return queue | {"fault": str(error), "signals": {}}
    total = 0  # which is not shown
    with suppress(ArchiveUnavailable):
        total = client.count_escalations(**listing.filters) if onward or listing.cursor else len(listed)
    return queue | {"listed": listed, "onward": onward, "total": total, "signals": client.signals_of(listed)}


def _version(queue: dict[str, Any], current: Escalation | None) -> str:
    shown = [each.model_dump_json(exclude={"notified"}) for each in (*queue["listed"], current) if each]
    return fingerprint(shown, queue["total"])[:16]


def _arguments_seen(escalation: Escalation) -> str:
    return fingerprint(escalation.call.args)[:16] if escalation.call else ""


def _receipt(client: Client, escalation_id: str) -> dict[str, Any]:
    escalation, subject, why = client.escalation(escalation_id), None, None
    with suppress(NotFound):  # a closed escalation may outlast its run
        run = client.get(escalation.run_id)
        subject = run.signal.subject
        if escalation.status == "withdrawn":
            ending = list(client.trace(run.id))[-1].data.get("message") if run.status == "cancelled" else None
            why = run.cancelling or ending
    return {"it": escalation, "subject": subject, "why": why}


def _details(client: Client, escalation: Escalation) -> dict[str, Any]:
    details: dict[str, Any] = {"escalation": escalation, "fields": _fields(escalation)}
    details |= {"seen": _arguments_seen(escalation), "outcome": _receipt(client, escalation.id)}
    details |= {"run": None, "concerns": [], "reasoning": None, "tool": None}
    if is_about_many(escalation):
        return details
    with suppress(NotFound):
        details["run"] = client.get(escalation.run_id)
        if call := escalation.call:
            trace = list(client.trace(escalation.run_id))
            opened = next((e.seq for e in trace if e.data.get("id") == escalation.id), len(trace))
            verdicts = [e.data for e in trace if e.type == "guard" and e.data.get("call") == call.id]
            plans = [e.data for e in trace[:opened] if e.type == "planned"]
            tools = (tool for each in client.agents() if each.name == escalation.agent for tool in each.tools)
            details["concerns"] = list(dict.fromkeys(v["why"] for v in verdicts if v["verdict"] == "ask"))
            details["reasoning"] = plans[-1].get("reasoning") if plans else None
            details["tool"] = next((tool for tool in tools if tool.name == call.tool), None)
    return details


def _fields(escalation: Escalation) -> Field:
    schema = {"enum": escalation.choices} if escalation.choices else escalation.schema
    if escalation.reason == "approval" and escalation.call:
        return fields_for(schema, "Arguments", escalation.call.args)
    if escalation.reason == "question":
        return fields_for(schema, "Answer")
    needed = bool((schema or {}).get("required") if escalation.reason == "uncertain" else schema)
    return fields_for(schema, "Result", required=needed)
