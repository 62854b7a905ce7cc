"""The inbox: a list that keeps itself current, beside one escalation that holds still."""

from contextlib import suppress
from itertools import islice
from typing import Any

from fastapi import Response

from prao.base.errors import InvalidInput, NotFound
from prao.base.values import fingerprint
from prao.client.client import Client
from prao.run.escalations import Escalation
from prao.surfaces.console.forms import ABSENT, Field, fields_for
from prao.surfaces.console.rendering import url
from prao.surfaces.console.routing import UNCHANGED, new_router
from prao.surfaces.console.visits import Approver, Reader, Visit

routes = new_router()

_LISTED = 50


@routes.get("/")
def inbox(visit: Reader, agent: str = "", answered: str = "") -> Response:
    queue = _queue(visit.client, agent)
    shown = _details(visit.client, queue["waiting"][0]) if queue["waiting"] else {"escalation": None}
    receipt = visit.client.escalation(answered) if answered else None
    return _page(visit, **queue, **shown, receipt=receipt, opened=False)


@routes.get("/inbox/changes")
def changes(visit: Reader, seen: str = "", agent: str = "", current: str = "") -> Response:
    """Never redraws an open escalation, which someone may be typing into or about to approve."""
    queue = _queue(visit.client, agent)
    if queue["version"] == seen:
        return Response(status_code=UNCHANGED)
    if not current:
        return Response(status_code=UNCHANGED, headers={"HX-Refresh": "true"})
    return visit.page("inbox_changes.html", **queue, escalation=visit.client.escalation(current))


@routes.get("/inbox/count")
def count(visit: Reader) -> Response:
    return visit.page("inbox_count.html", count=len(_queue(visit.client, "")["waiting"]), most=_LISTED)


@routes.get("/inbox/{escalation_id}")
def one(visit: Reader, escalation_id: str, agent: str = "") -> Response:
    shown = _details(visit.client, visit.client.escalation(escalation_id))
    return _page(visit, **_queue(visit.client, agent), **shown, receipt=None, opened=True)


@routes.post("/inbox/{escalation_id}")
def resolve(visit: Approver, escalation_id: str, agent: str = "") -> Response:
    escalation, action = visit.client.escalation(escalation_id), visit.text("action")
    answer: dict[str, Any] = {"note": visit.text("note") or None}
    if action == "approve" and escalation.call:
        answer["args"] = _edits(escalation.call.args, _fields(escalation).read(visit.form))
    elif action in ("answer", "finish", "happened"):
        value = _fields(escalation).read(visit.form)
        answer["value"] = None if value is ABSENT else value
    visit.client.resolve(escalation.id, action, by=visit.token.name, **answer)
    return visit.redirect(url(agent=agent, answered=escalation.id))


def _page(visit: Visit, **context: Any) -> Response:
    return visit.page("inbox.html", agents=[each.name for each in visit.client.agents()], **context)


def _queue(client: Client, agent: str) -> dict[str, Any]:
    found = list(islice(client.escalations(agent=agent or None), _LISTED + 1))
    version = fingerprint([each.id for each in found])
    return {"waiting": found[:_LISTED], "more": len(found) > _LISTED, "agent": agent, "version": version}


def _details(client: Client, escalation: Escalation) -> dict[str, Any]:
    details: dict[str, Any] = {"escalation": escalation, "fields": _fields(escalation)}
    details |= {"run": None, "concerns": [], "reasoning": None, "tool": None}
    with suppress(NotFound):  # a closed escalation may outlast its run
        details["run"] = client.get(escalation.run_id)
        if call := escalation.call:
            trace = list(client.trace(escalation.run_id))
            verdicts = [e.data for e in trace if e.type == "guard" and e.data.get("call") == call.id]
            plans = [e.data for e in trace if e.type == "planned"]
            tools = (tool for each in client.agents() if each.name == escalation.agent for tool in each.tools)
            details["concerns"] = list(dict.fromkeys(v["why"] for v in verdicts if v["verdict"] == "ask"))
            details["reasoning"] = plans[-1].get("reasoning") if plans else None
            details["tool"] = next((tool for tool in tools if tool.name == call.tool), None)
    return details


def _fields(escalation: Escalation) -> Field:
    if escalation.reason == "approval" and escalation.call:
        return fields_for(escalation.schema, "Arguments", escalation.call.args)
    label = "Answer" if escalation.reason == "question" else "Result"
    return fields_for({"enum": escalation.choices} if escalation.choices else escalation.schema, label)


def _edits(proposed: dict[str, Any], entered: Any) -> dict[str, Any] | None:
    if not isinstance(entered, dict):
        raise InvalidInput('The arguments must be a JSON object, such as {"name": "value"}.')
    changed = {name: value for name, value in entered.items() if value != proposed.get(name, ABSENT)}
    return changed or None
