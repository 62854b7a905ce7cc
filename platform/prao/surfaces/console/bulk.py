"""Acting on many runs or escalations: first a list of what would be done, and then only that."""

from contextlib import suppress
from typing import Any

from fastapi import Response

from prao.base.errors import InvalidInput
from prao.base.values import parse_json
from prao.run.bulk import BulkPreview
from prao.surfaces.console import inbox, runs
from prao.surfaces.console.listing import Listing
from prao.surfaces.console.routing import new_router
from prao.surfaces.console.urls import url
from prao.surfaces.console.visits import Approver, Visit

routes = new_router()


@routes.post("/bulk/inbox")
def preview_answers(visit: Approver) -> Response:
    listing, action = Listing.of(visit, *inbox.FILTERS), visit.text("action")
    if not action:
        raise InvalidInput("Choose an answer.")
    answer: dict[str, Any] = {
        "note": visit.text("note").strip() or None,
        "value": _value(visit) if action == "answer" else None,
    }
    if visit.text("which") == "all":
        filters = {name: value for name, value in listing.filters.items() if name != "status"}
        preview = visit.lister.preview_resolve(action, **answer, **filters)
    else:
        preview = _of_the_ticked(visit, "resolve", action=action, **answer)
    return _page(visit, preview, url(**listing.view), **answer)


@routes.post("/bulk/runs")
def preview_steering(visit: Approver) -> Response:
    listing, action = Listing.of(visit, *runs.FILTERS), visit.text("action")
    if action not in ("retry", "latest", "cancel"):
        raise InvalidInput("Choose what to do with them.")
    options: dict[str, Any] = {} if action == "cancel" else {"latest": action == "latest"}
    if visit.text("which") != "all":
        preview = _of_the_ticked(visit, "cancel" if action == "cancel" else "retry", **options)
    elif action == "cancel":
        preview = visit.lister.preview_cancel(**listing.filters)
    else:
        preview = visit.lister.preview_retry(**listing.filters, **options)
    return _page(visit, preview, url("runs", **listing.view), note=None, value=None, **options)


@routes.post("/bulk/plans/{plan_id}")
def confirm(visit: Approver, plan_id: str) -> Response:
    result = visit.lister.confirm(plan_id, by=visit.token.name, all_tenants=visit.all_tenants)
    return visit.fragment("#bulk-body", "bulk_result.html", result=result)


def _of_the_ticked(visit: Visit, kind: str, **options: Any) -> BulkPreview:
    ticked = [str(each).rpartition("/") for each in visit.form.getlist("ticked")]
    if not ticked:
        raise InvalidInput("None is ticked. Tick some in the list, or choose all that match.")
    chosen = [(tenant or None, id) for tenant, _, id in ticked]
    return visit.lister.preview_chosen(kind, chosen, visit.all_tenants, **options)


def _value(visit: Visit) -> Any:
    entered = visit.text("value").strip()
    with suppress(ValueError):
        return parse_json(entered)
    return entered or None


def _page(visit: Visit, preview: BulkPreview, back: str, **answer: Any) -> Response:
    return visit.fragment("#main", "bulk_preview.html", preview=preview, back=back, **answer)
