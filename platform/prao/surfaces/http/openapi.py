"""/openapi.json: FastAPI's document, with the errors as prao gives them."""

from typing import Any

from fastapi import APIRouter, Request

from prao.surfaces.http.access import TENANT_HEADER, Follower
from prao.surfaces.http.problems import MEDIA_TYPE, Problem

routes = APIRouter(tags=["operations"])

_OPEN = ("/healthz", "/readyz")
_ALWAYS = {
    "401": "The token or signature is missing or wrong.",
    "403": "The token may not do this.",
    "404": "There is no such agent or record, in this tenant.",
    "422": "The input was refused, and nothing was changed.",
    "503": "A service that prao needs did not answer, or Redis is nearly full.",
}
_IN_WRITES = {"409": "It contradicts what has already happened."}
_WITH_A_BODY = {"400": "The body is malformed.", "413": "The body is too large."}
_TENANT = {
    "name": TENANT_HEADER,
    "in": "header",
    "description": "Lets an admin token with no tenant act within this one. In a list, * is all.",
    "schema": {"type": "string", "maxLength": 512},
}


@routes.get("/openapi.json")
async def openapi(request: Request, _: Follower) -> dict[str, Any]:
    """This document."""
    document: dict[str, Any] = request.app.openapi()  # made once, and then kept
    schemas = document["components"]["schemas"]
    if "Problem" not in schemas:
        schemas["Problem"] = Problem.model_json_schema()
        del schemas["HTTPValidationError"], schemas["ValidationError"]
        for path in document["paths"].keys() - _OPEN:
            for method, operation in document["paths"][path].items():
                _complete(method, operation)
    return document


def _complete(method: str, operation: dict[str, Any]) -> None:
    errors = _ALWAYS | ({} if method == "get" else _IN_WRITES)
    errors |= _WITH_A_BODY if "requestBody" in operation else {}
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for status, meaning in sorted(errors.items()):
        operation["responses"][status] = {"description": meaning, "content": content}
    if "security" in operation:
        operation.setdefault("parameters", []).append(_TENANT)
