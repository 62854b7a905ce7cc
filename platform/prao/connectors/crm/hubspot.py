"""HubSpot, through its own SDK. Settings: `hubspot_token`, `hubspot_pipeline` and `hubspot_properties`."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, NoReturn

from prao import RetryLater, ToolError
from prao.connectors.crm.records import Activity, Contact, Deal, Pipeline, Status, updated
from prao.connectors.statuses import raise_if_temporary
from prao.kit import extra, suggest

_TIMEOUT, _PAGE, _PAGE_WITH_HISTORY = 20, 100, 50
_CUSTOM = {"campaign": "prao_campaign", "competitor": "competitor", "strategy": "strategy"}
_PLAIN = {"title": "jobtitle", "company": "company", "industry": "industry", "country": "country"}
_STATUSES: dict[Status | None, str] = {
    "contacted": "ATTEMPTED_TO_CONTACT",
    "interested": "CONNECTED",
    "meeting": "IN_PROGRESS",
    "not_interested": "UNQUALIFIED",
}
_OURS = {theirs: ours for ours, theirs in _STATUSES.items()} | {"OPEN_DEAL": "meeting"}
_TO_CONTACT = {"note": 202, "task": 204}
"""HubSpot's numbers for these associations."""
_MARK = re.compile(r"\n\(prao [\w-]+\)$")
_OF_CONTACTS = ("firstname", "lastname", "numemployees", "hs_email_optout", "hs_lead_status")
_OF_DEALS = (
    *("dealname", "dealstage", "pipeline", "amount_in_home_currency", "closedate", "hubspot_owner_id"),
    *("hs_is_closed", "hs_is_closed_won", "hs_deal_stage_probability", "notes_last_updated"),
)


class _Missing(ToolError):
    pass


class HubSpot:
    name = "HubSpot"

    def __init__(self, settings: Mapping[str, Any]) -> None:
        with extra("hubspot"):
            import hubspot
        token = str(settings["hubspot_token"]).strip()
        crm = hubspot.Client(access_token=token, host=settings.get("hubspot_url"), retry=False).crm
        self._crm, self._basic, self._batch = crm, crm.objects.basic_api, crm.objects.batch_api
        self._custom = _CUSTOM | (settings.get("hubspot_properties") or {})
        self._plain = _PLAIN | {"campaign": self._custom["campaign"]}
        self._pipeline = str(settings.get("hubspot_pipeline") or "default")

    def contact(self, email: str) -> Contact | None:
        if not (found := self._find(email)):
            return None
        held = found.properties
        return Contact(
            email=email,
            name=" ".join(filter(None, map(held.get, ("firstname", "lastname")))) or None,
            status=_OURS.get(held.get("hs_lead_status")),
            employees=int(size[0]) if (size := re.search(r"\d+", held.get("numemployees") or "")) else None,
            opted_out=held.get("hs_email_optout") == "true",
            **{ours: held.get(theirs) or None for ours, theirs in self._plain.items()},
        )

    def leads(self, campaign: str) -> list[str]:
        """A search stops at 10,000 results, so each page is a new search from the last id on."""
        search, last, addresses = self._crm.objects.search_api.do_search, "0", list[str]()
        while True:
            filters = [
                {"propertyName": self._custom["campaign"], "operator": "EQ", "value": campaign},
                {"propertyName": "hs_object_id", "operator": "GT", "value": last},
            ]
            asked = {"filterGroups": [{"filters": filters}], "sorts": ["hs_object_id"], "limit": 2 * _PAGE}
            page = _call(search, "contacts", asked | {"properties": ["email"]})
            addresses += filter(None, (each.properties.get("email") for each in page.results))
            if not page.paging:
                return addresses
            last = page.results[-1].id

    def save(self, contact: Contact) -> None:
        known = self.contact(contact.email)
        before, after = self._properties(known), self._properties(updated(known, contact))
        changed = {name: value for name, value in after.items() if before.get(name) != value}
        if not known:
            _call(self._basic.create, "contacts", {"properties": changed, "associations": []})
        elif changed:
            _call(self._basic.update, "contacts", contact.email, {"properties": changed}, id_property="email")

    def log(self, email: str, kind: Activity, text: str, key: str) -> None:
        """HubSpot takes no idempotency key, so the key goes into the text, where a repeat finds it."""
        mark = f"(prao {key})"
        if not (found := self._find(email)):
            raise ToolError(f"HubSpot has no contact {email}. Push the contact first.")
        if any(mark in body for body in self._bodies(email, kind)):
            return
        body = html.escape(f"{text[:10_000]}\n{mark}").replace("\n", "<br>")
        properties = {"hs_timestamp": datetime.now(UTC).isoformat(), f"hs_{kind}_body": body}
        if kind == "task":
            properties["hs_task_subject"] = text.partition("\n")[0][:200]
        link = {"associationCategory": "HUBSPOT_DEFINED", "associationTypeId": _TO_CONTACT[kind]}
        links = [{"to": {"id": found.id}, "types": [link]}]
        _call(self._basic.create, f"{kind}s", {"properties": properties, "associations": links})

    def activities(self, email: str, kind: Activity) -> list[str]:
        from prao.connectors.html_text import html_as_text

        return [_MARK.sub("", html_as_text(body)) for body in self._bodies(email, kind)]

    def _bodies(self, email: str, kind: Activity) -> list[str]:
        found = self._find(email, associations=[f"{kind}s"])
        return list(self._read(f"{kind}s", _linked(found, f"{kind}s"), f"hs_{kind}_body").values())

    def pipeline(self) -> Pipeline:
        every = _call(self._crm.pipelines.pipelines_api.get_all, "deals").results
        chosen = next((one for one in every if self._pipeline in (one.id, one.label)), None)
        if not chosen:
            nearest = suggest(self._pipeline, [one.label for one in every])
            raise ToolError(f'HubSpot has no pipeline "{self._pipeline}". Set hubspot_pipeline. {nearest}')
        ordered = sorted(chosen.stages, key=lambda stage: stage.display_order)
        stages = {one.id: one.label for one in ordered if str(one.metadata.get("isClosed")).lower() != "true"}
        owners = {one.id: one for one in _pages(self._crm.owners.owners_api.get_page, limit=_PAGE)}
        listed = _pages(
            self._basic.get_page,
            "deals",
            limit=_PAGE_WITH_HISTORY,
            properties=[*_OF_DEALS, self._custom["competitor"], self._custom["strategy"]],
            properties_with_history=["dealstage"],
            associations=["contacts", "companies"],
        )
        found = [one for one in listed if one.properties.get("pipeline") == chosen.id]
        live = [one for one in found if one.properties.get("hs_is_closed") != "true"]
        people = self._read("contacts", (id for one in live for id in _linked(one, "contacts")), "email")
        firms = self._read("companies", (id for one in found for id in _linked(one, "companies")), "name")
        return Pipeline([self._deal(one, stages, owners, people, firms) for one in found], [*stages.values()])

    def _deal(
        self,
        found: Any,
        stages: dict[str, str],
        owners: dict[str, Any],
        people: dict[str, str],
        firms: dict[str, str],
    ) -> Deal:
        held = {name: value for name, value in found.properties.items() if value}
        moves = sorted((found.properties_with_history or {}).get("dealstage", []), key=lambda m: m.timestamp)
        visited = [
            stages[id] for id in (*(move.value for move in moves), held.get("dealstage")) if id in stages
        ]
        owner, contacts = owners.get(held.get("hubspot_owner_id", "")), _linked(found, "contacts")
        won, closed = (held.get(name) == "true" for name in ("hs_is_closed_won", "hs_is_closed"))
        amount, chance = held.get("amount_in_home_currency"), held.get("hs_deal_stage_probability")
        return Deal(
            id=found.id,
            name=held.get("dealname", found.id),
            stage=visited[-1] if visited else "",
            status="won" if won else "lost" if closed else "open",
            company=next((firms[id] for id in _linked(found, "companies") if id in firms), ""),
            owner=" ".join(filter(None, (owner.first_name, owner.last_name))) if owner else "",
            owner_email=(owner and owner.email) or "",
            amount=Decimal(amount) if amount else None,
            probability=float(chance) if chance else None,
            close_date=_day(held.get("closedate")),
            last_activity=_day(held.get("notes_last_updated")),
            stage_entered=moves[-1].timestamp.date() if moves else None,
            contacts=tuple(people[id] for id in contacts if id in people),
            contact_count=len(contacts),
            competitors=tuple(filter(None, held.get(self._custom["competitor"], "").split(";"))),
            strategy=held.get(self._custom["strategy"], ""),
        )

    def _find(self, email: str, **more: Any) -> Any:
        wanted = [*_OF_CONTACTS, *self._plain.values()]
        try:
            return _call(
                self._basic.get_by_id, "contacts", email, id_property="email", properties=wanted, **more
            )
        except _Missing:
            return None

    def _read(self, kind: str, ids: Iterable[str], name: str) -> dict[str, str]:
        """One property of each, by id."""
        inputs, values = [{"id": id} for id in dict.fromkeys(ids)], dict[str, str | None]()
        for start in range(0, len(inputs), _PAGE):
            asked = {
                "inputs": inputs[start : start + _PAGE],
                "properties": [name],
                "propertiesWithHistory": [],
            }
            values |= {
                one.id: one.properties.get(name) for one in _call(self._batch.read, kind, asked).results
            }
        return {id: value for id, value in values.items() if value}

    def _properties(self, contact: Contact | None) -> dict[str, str]:
        if not contact:
            return {}
        first, _, last = (contact.name or "").partition(" ")
        named = {"email": contact.email, "firstname": first, "lastname": last}
        named["hs_lead_status"] = _STATUSES.get(contact.status, "")
        named |= {theirs: getattr(contact, ours) for ours, theirs in self._plain.items()}
        return {name: value for name, value in named.items() if value}


def _day(text: str | None) -> date | None:
    return datetime.fromisoformat(text).date() if text else None


def _linked(found: Any, kind: str) -> list[str]:
    """A record is listed once for each label that its link has."""
    links = ((found and found.associations) or {}).get(kind)
    return list(dict.fromkeys(one.id for one in links.results)) if links else []


def _pages(method: Callable[..., Any], *arguments: Any, **options: Any) -> Iterator[Any]:
    while True:
        page = _call(method, *arguments, **options)
        yield from page.results
        if not (page.paging and page.paging.next):
            return
        options["after"] = page.paging.next.after


def _call(method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Every write here may be repeated, so one whose outcome is unknown is simply tried again."""
    from urllib3.exceptions import HTTPError

    try:
        return method(*arguments, **options, _request_timeout=_TIMEOUT)
    except HTTPError as error:
        raise RetryLater(f"HubSpot did not answer ({type(error).__name__}). Check the network.") from None
    except Exception as error:  # each part of the SDK has an ApiException of its own
        if not hasattr(error, "status"):
            raise
        _refuse(error)


def _refuse(error: Any) -> NoReturn:
    status, body = error.status, error.body or ""
    said = (body.decode(errors="replace") if isinstance(body, bytes) else body)[:400]
    if status == 429 and "DAILY" in said:
        raise RetryLater("HubSpot's daily limit of calls is used up. It resets at midnight.", after="5h")
    raise_if_temporary("HubSpot", status, error.headers, advice="See status.hubspot.com.", wait=10)
    if status in (0, 409, 423):
        raise RetryLater(f"HubSpot could not take the request ({status}). See status.hubspot.com.")
    if status == 401:
        raise ToolError("HubSpot refused the token. Set hubspot_token to a private app's current token.")
    if status == 403:
        raise ToolError(f"The HubSpot app lacks a scope. Grant the one that this names: {said}")
    if status == 404:
        raise _Missing("HubSpot has no such record. It may have been deleted or merged.")
    raise ToolError(
        f"HubSpot refused the request. Check that the properties in hubspot_properties exist: {said}"
    )
