"""Every error is a problem document (RFC 9457)."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from prao.base.errors import Conflict, InvalidInput, NotFound, PraoError, Unavailable, UnknownAgent
from prao.base.values import encodable, shortened

MEDIA_TYPE = "application/problem+json"

_STATUSES = {UnknownAgent: 404, NotFound: 404, InvalidInput: 422, Conflict: 409, Unavailable: 503}


class Problem(BaseModel):
    type: str
    """`urn:prao:` and the name of the error in the Python client, or else `about:blank`."""
    title: str
    status: int
    detail: str


def problem(
    status: int, detail: str, *, kind: str = "about:blank", headers: Mapping[str, str] | None = None
) -> Response:
    printable = shortened(encodable(detail), 2_000)
    document = Problem(type=kind, title=HTTPStatus(status).phrase, status=status, detail=printable)
    return Response(document.model_dump_json(), status, headers, MEDIA_TYPE)


def status_of(error: PraoError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 500)


def answer_with_problems(app: FastAPI) -> None:
    for kind in (PraoError, HTTPException, RequestValidationError, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _answer)


async def _answer(request: Request, error: Exception) -> Response:
    match error:
        case PraoError():
            patience = {"Retry-After": "5"} if isinstance(error, Unavailable) else None
            public = next((each for each in _STATUSES if isinstance(error, each)), type(error))
            kind = f"urn:prao:{public.__name__}"
            return problem(status_of(error), str(error), kind=kind, headers=patience)
        case HTTPException() if error.detail == HTTPStatus(error.status_code).phrase:
            detail = f"There is no {request.method} {request.scope['path']}. /openapi.json lists the routes."
            return problem(error.status_code, detail, headers=error.headers)
        case HTTPException():
            return problem(error.status_code, error.detail, headers=error.headers)
        case RequestValidationError():
            detail = "; ".join(map(_fault, error.errors()[:5]))
            return problem(422, f"The request was refused. {detail}", kind="urn:prao:InvalidInput")
        case ClientDisconnect():
            return problem(400, "The connection closed before the whole body had come.")
    return problem(500, "prao failed on this request. The server's log says why.")


def _fault(fault: Mapping[str, Any]) -> str:
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
