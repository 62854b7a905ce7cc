"""What holds for every console route: its headers, and errors that a person can read."""

from collections.abc import Callable, Coroutine
from http import HTTPStatus
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse, RedirectResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from prao.base.errors import PraoError
from prao.base.values import shortened
from prao.surfaces.console.field_errors import FormErrors
from prao.surfaces.console.rendering import render
from prao.surfaces.console.urls import url
from prao.surfaces.http.problems import status_of
from prao.surfaces.wording import for_a_page, harmless

UNCHANGED = 204
"""The status on which htmx leaves the page as it is."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class NotLoggedIn(Exception):
    pass


def new_router() -> APIRouter:
    return APIRouter(route_class=_ConsoleRoute, include_in_schema=False)


def redirect(request: Request, to: str) -> Response:
    if by_htmx(request):
        return Response(status_code=UNCHANGED, headers={"HX-Redirect": to})
    return RedirectResponse(to, 303)


class _ConsoleRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def answer(request: Request) -> Response:
            try:
                response = await handle(request)
            except NotLoggedIn:
                response = _to_login(request)
            except PraoError as error:
                if isinstance(error, FormErrors) and by_htmx(request):
                    response = JSONResponse(error.by_field, 422)
                else:
                    response = _problem(request, status_of(error), str(error))
            except HTTPException as error:
                response = _problem(request, error.status_code, error.detail)
            except RequestValidationError:
                response = _problem(request, 422, "This address is not one of the console's. Check the link.")
            for name, value in _HEADERS.items():
                response.headers.setdefault(name, value)
            return response

        return answer


def by_htmx(request: Request) -> bool:
    return "hx-request" in request.headers


def _to_login(request: Request) -> Response:
    if by_htmx(request):
        # The page itself asks again, and so is the one that a login leads back to.
        return PlainTextResponse("Log in again.", 401, {"HX-Refresh": "true"})
    here = f"{request.url.path}?{request.url.query}".removesuffix("?")
    return RedirectResponse(url("login", next=request.method == "GET" and here != "/" and here), 303)


def _problem(request: Request, status: int, detail: str) -> Response:
    detail = harmless(for_a_page(shortened(detail, 2_000)))
    if by_htmx(request):
        return PlainTextResponse(detail, status)
    visit = getattr(request.state, "visit", None)
    title = HTTPStatus(status).phrase.capitalize()
    return HTMLResponse(render("problem.html", visit=visit, title=title, detail=detail), status)
