"""HubSpot's CRM API, as far as the connector uses it. The SDK builds each request and parses each reply."""

from collections import defaultdict
from itertools import count

from tests.support.openapi_double import OpenApiDouble, Reply, serves

TOKEN = "pat-test-token"
_STAMPS = {"createdAt": "2026-01-05T09:00:00Z", "updatedAt": "2026-01-05T09:00:00Z", "archived": False}
_STAGES = {"demo": "Demo", "offer": "Offer", "won": "Closed won", "lost": "Closed lost"}
_PAGE = 2
"""Smaller than HubSpot's, so that a few records need paging."""


class HubSpotDouble(OpenApiDouble):
    document = "hubspot"

    def __init__(self):
        super().__init__()
        self.records, self.links, self.moves = defaultdict(dict), defaultdict(list), {}
        self._ids = count(101)
        self.settings = {"hubspot_token": TOKEN, "hubspot_url": self.url}

    def add(self, kind, **properties):
        id = str(next(self._ids))
        self.records[kind][id] = properties
        return id

    def turn_away(self, request):
        if request.headers.get("authorization") != f"Bearer {TOKEN}":
            return Reply(401, {"status": "error", "category": "INVALID_AUTHENTICATION"})
        return None

    @serves("GET /crm/v3/objects/{kind}/{id}")
    def get(self, request):
        id = self._by_email(request)
        return self._shown("contacts", id) if id else Reply(404, {})

    @serves("PATCH /crm/v3/objects/{kind}/{id}")
    def update(self, request):
        id = self._by_email(request)
        self.records["contacts"][id] |= request.body["properties"]
        return self._shown("contacts", id)

    @serves("POST /crm/v3/objects/{kind}")
    def create(self, request):
        kind, properties = request.path["kind"], request.body["properties"]
        if kind == "contacts" and any(
            one["email"] == properties["email"] for one in self.records[kind].values()
        ):
            return Reply(409, {"category": "CONFLICT"})
        id = self.add(kind, **properties)
        for link in request.body["associations"]:
            self.links[link["to"]["id"]].append((kind, id))
        return Reply(201, self._shown(kind, id))

    @serves("GET /crm/v3/objects/{kind}")
    def page(self, request):
        kind, start = request.path["kind"], int(request.query.get("after", 0))
        return self._paged(kind, [*self.records[kind]], start)

    @serves("POST /crm/v3/objects/{kind}/search")
    def search(self, request):
        kind, (equal, after) = request.path["kind"], request.body["filterGroups"][0]["filters"]
        ids = [
            id
            for id, one in self.records[kind].items()
            if one.get(equal["propertyName"]) == equal["value"] and int(id) > int(after["value"])
        ]
        return self._paged(kind, ids, 0) | {"total": len(ids)}

    @serves("POST /crm/v3/objects/{kind}/batch/read")
    def read(self, request):
        results = [self._shown(request.path["kind"], one["id"]) for one in request.body["inputs"]]
        times = dict.fromkeys(("startedAt", "completedAt"), _STAMPS["createdAt"])
        return {"status": "COMPLETE", "results": results, **times}

    @serves("GET /crm/v3/pipelines/deals")
    def pipelines(self, _):
        stages = [
            {"id": id, "label": label, "displayOrder": at, "metadata": {"isClosed": str(at > 1).lower()}}
            | _STAMPS
            for at, (id, label) in enumerate(_STAGES.items())
        ]
        pipeline = {"id": "default", "label": "Sales", "displayOrder": 0, "stages": stages[::-1]}
        return {"results": [pipeline | _STAMPS]}

    @serves("GET /crm/v3/owners/?")
    def owners(self, _):
        owner = {
            "id": "7",
            "firstName": "Sam",
            "lastName": "Lee",
            "email": "sam@ours.example",
            "type": "PERSON",
        }
        return {"results": [owner | _STAMPS]}

    def _by_email(self, request):
        assert request.query["idProperty"] == "email"
        return next(
            (id for id, one in self.records["contacts"].items() if one["email"] == request.path["id"]), None
        )

    def _paged(self, kind, ids, start):
        more = {"paging": {"next": {"after": str(start + _PAGE)}}} if ids[start + _PAGE :] else {}
        return {"results": [self._shown(kind, id) for id in ids[start : start + _PAGE]], **more}

    def _shown(self, kind, id):
        linked = defaultdict(lambda: {"results": []})
        for other, other_id in self.links[id]:
            linked[other]["results"].append({"id": other_id, "type": f"{kind}_to_{other}"})
        moves = [{"value": to, "timestamp": at, "sourceType": "CRM_UI"} for to, at in self.moves.get(id, [])]
        shown = {"id": id, "properties": self.records[kind][id], "associations": linked}
        return shown | {"propertiesWithHistory": {"dealstage": moves[::-1]}} | _STAMPS
